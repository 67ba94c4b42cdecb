"""What the scripts share of their command lines and their output."""

import argparse
import sys
from collections.abc import Iterable, Sequence

MISSING = "–"


def make_parser(description: str | None, *, runs_binary: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if runs_binary:
        parser.add_argument("--binary", default="laozhen", metavar="PATH", help="the laozhen program")
    return parser


def number(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def progress(*words: object) -> None:
    print(*words, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A Markdown table whose first column is text and whose others are figures."""
    print()
    for cells in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print("|", " | ".join(cells), "|", flush=True)
