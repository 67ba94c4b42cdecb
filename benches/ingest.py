"""Times `laozhen index --model none` on large files, a repeated sync, and the time normalizer.

    python benches/ingest.py --folder eval/sample

The large files are seeded mixtures of the sentences of eval/names. Their sizes count UTF-8 text, not bytes on disk.
Memory is the peak of the process's anonymous pages. Every time includes the start of the process.
"""

import csv
import itertools
import random
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import openpyxl
from console import make_parser, number, print_table, progress
from corpus import EVAL, Corpus, Json, read_lines, sentences, to_json
from measure import Run, run

HEADER = ["编号", "标题", "内容"]
LINE_MEGABYTES = 20
SHORT_TEXTS = 500_000
LONG_TEXTS = (100_000, 1_000_000)

Rows = Iterable[list[str]]


def mixed_rows(megabytes: float) -> Iterator[list[str]]:
    pool = [sentence.strip() for text in Corpus.read(EVAL / "names").passages for sentence in sentences(text)]
    chooser, size = random.Random(0), 0
    for serial in itertools.count():
        if size >= megabytes * 1e6:
            return
        row = [f"R{serial}", chooser.choice(pool), "".join(chooser.choices(pool, k=4))]
        size += len("".join(row).encode())
        yield row


def write_text(path: Path, rows: Rows) -> None:
    path.write_text("\n\n".join(map(" ".join, rows)), encoding="utf-8")


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as sink:
        csv.writer(sink).writerows(itertools.chain([HEADER], rows))


def write_xlsx(path: Path, rows: Rows) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in itertools.chain([HEADER], rows):
        sheet.append(row)
    workbook.save(path)


def write_line(path: Path, megabytes: float) -> None:
    """Han characters only, of three bytes each."""
    letters = "".join(re.sub(r"[^\u4e00-\u9fff]", "", "".join(row)) for row in mixed_rows(2 * megabytes))
    path.write_text(letters[: int(megabytes * 1e6 / 3)], encoding="utf-8")


WRITERS: dict[str, Callable[[Path, Rows], None]] = {"txt": write_text, "csv": write_csv, "xlsx": write_xlsx}


def index(binary: str, path: Path, folder: Path, model: str = "none") -> Run:
    return run(binary, "index", path, "--index", folder, "--model", model, watch=True)


def measure_files(binary: str, scratch: Path, scale: float) -> None:
    def row(name: str, path: Path, megabytes: float) -> list[str]:
        done = index(binary, path, scratch / "index")
        shutil.rmtree(scratch / "index")
        figures = [megabytes, done.seconds, megabytes / done.seconds, done.peak_megabytes]
        progress(name, *map(number, figures))
        return [name, *map(number, figures)]

    rows = []
    for (extension, write), megabytes in itertools.product(WRITERS.items(), (5 * scale, 50 * scale)):
        path = scratch / f"large.{extension}"
        write(path, mixed_rows(megabytes))
        rows.append(row(extension, path, megabytes))
    write_line(scratch / "line.txt", LINE_MEGABYTES * scale)
    rows.append(row("one line without punctuation", scratch / "line.txt", LINE_MEGABYTES * scale))
    print_table(["file", "text, MB", "s", "MB/s", "peak memory, MB"], rows)


def measure_sync(binary: str, folder: Path, scratch: Path, model: str) -> None:
    first, second = (index(binary, folder, scratch / "synced", model).seconds for _ in range(2))
    cells = [f"{folder.name}, model {model}", number(first), number(second), number(100 * second / first)]
    print_table(["sync", "first, s", "unchanged, s", "share, %"], [cells])


def measure_normalizer(binary: str, scale: float) -> None:
    cases = [{"text": case["text"], "now": case["now"]} for case in read_lines(EVAL / "time-cases.jsonl")]

    def row(name: str, texts: list[Json]) -> list[str]:
        lines = "".join(to_json(text) + "\n" for text in texts).encode()
        seconds, characters = run(binary, "time", "--json", stdin=lines).seconds, sum(len(t["text"]) for t in texts)
        return [name, *map(number, (seconds, len(texts) / seconds, seconds * 1e9 / characters))]

    short = list(itertools.islice(itertools.cycle(cases), int(SHORT_TEXTS * scale)))
    rows = [row(f"{len(short):,} short texts", short)]
    prose = "".join(f"{case['text']}，" for case in cases)
    for length in (int(length * scale) for length in LONG_TEXTS):
        text = (prose * (length // len(prose) + 1))[:length]
        rows.append(row(f"10 texts of {length:,} characters", [cases[0] | {"text": text}] * 10))
    print_table(["`laozhen time --json`", "s", "texts/s", "ns a character"], rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--folder", type=Path, default=EVAL / "sample", help="the folder to sync twice")
    parser.add_argument("--model", default="none", help="the model of that sync")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, for a quick run")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure_files(args.binary, Path(scratch), args.scale)
        measure_sync(args.binary, args.folder, Path(scratch), args.model)
    measure_normalizer(args.binary, args.scale)


if __name__ == "__main__":
    main()
