import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

COMMAND = [os.environ["LAOZHEN_BINARY"]] if "LAOZHEN_BINARY" in os.environ else [sys.executable, "-m", "laozhen"]


def run(*arguments, stdin=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


@dataclass
class Server:
    url: str
    keys: dict
    index: Path
    key_file: Path
    log: Path
    process: subprocess.Popen


@pytest.fixture
def serve(tmp_path):
    """Starts the real server on an index named kb. `keys` maps a name to the flags of `laozhen keys add`."""
    processes = []

    def start(documents, keys=None, flags=()):
        folder = tmp_path / f"server{len(processes)}"
        index, key_file, log = folder / "kb", folder / "keys.json", folder / "log"
        run("index", "-", "--index", index, "--model", "none", stdin="\n".join(map(json.dumps, documents)))
        secrets = {
            name: run("keys", "add", name, "--keys", key_file, *rights).strip() for name, rights in (keys or {}).items()
        }
        command = [*COMMAND, "serve", "--index", index, "--keys", key_file, "--addr", "127.0.0.1:0", *flags]
        with log.open("w") as sink:
            processes.append(subprocess.Popen(command, stderr=sink))
        while not log.read_text().endswith("\n"):
            with pytest.raises(subprocess.TimeoutExpired):
                processes[-1].wait(0.02)
        url = json.loads(log.read_text().splitlines()[0])["url"]
        return Server(url, secrets, index, key_file, log, processes[-1])

    yield start
    for process in processes:
        process.terminate()
        process.wait(40)
