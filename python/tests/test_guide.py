"""The guide in docs/facts.md prints what it says that it prints."""

import re
import subprocess
import sys
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "facts.md"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE.read_text(encoding="utf-8"), re.M | re.S)


def test_each_example_prints_the_output_below_it(tmp_path):
    examples = blocks("python")
    assert examples, "the guide has no Python example"
    command = [sys.executable, "-X", "utf8", "-c", "print('---')\n".join(examples)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    assert result.stdout.split("---\n") == blocks("text")
