"""Searches a loopback server over 64 connections while one more writes, and watches the server's memory.

    python benches/load.py eval/names --seconds 60

The index has no vectors. The writer keeps replacing the same 1,000 documents, so the index does not grow. The exit
status is 1 if a request fails other than by 429 or 503.
"""

import itertools
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from console import make_parser, number, print_table
from corpus import EVAL, Corpus, Json, write_lines
from measure import percentile, run, timed, watch_memory

from server import Client, serve

CONNECTIONS = 64
REPLACED = 1000
DOCUMENTS_A_WRITE = 10
PERIODS = 6
ALLOWED = {"200", "429", "503"}

Outcomes = dict[tuple[str, str], list[float]]
"""The milliseconds of the requests, by route and status."""


def drive(url: str, route: str, bodies: Iterable[object], deadline: float) -> Outcomes:
    """Posts until the deadline, or until the connection fails."""
    outcomes: Outcomes = defaultdict(list)
    try:
        with closing(Client(url)) as client:
            for body in itertools.takewhile(lambda _: time.monotonic() < deadline, bodies):
                (status, _), seconds = timed(client.exchange, client.encode("POST", route, body))
                outcomes[route, str(status)].append(seconds * 1e3)
    except OSError as error:
        outcomes[route, type(error).__name__].append(float("nan"))
    return outcomes


def searches(corpus: Corpus, start: int) -> Iterator[Json]:
    return ({"query": corpus.queries[at % len(corpus.queries)]} for at in itertools.count(start))


def writes(corpus: Corpus) -> Iterator[list[Json]]:
    numbered = enumerate(itertools.cycle(corpus.passages))
    documents = ({"id": f"written-{at % REPLACED}", "text": f"{text} {at}"} for at, text in numbered)
    while True:
        yield list(itertools.islice(documents, DOCUMENTS_A_WRITE))


def apply_load(url: str, corpus: Corpus, seconds: float) -> Outcomes:
    deadline = time.monotonic() + seconds
    outcomes: Outcomes = defaultdict(list)
    with ThreadPoolExecutor(CONNECTIONS + 1) as threads:
        drivers = [
            threads.submit(drive, url, "/search", searches(corpus, n * 17), deadline) for n in range(CONNECTIONS)
        ]
        drivers.append(threads.submit(drive, url, "/documents", writes(corpus), deadline))
    for driver in drivers:
        for outcome, milliseconds in driver.result().items():
            outcomes[outcome] += milliseconds
    return outcomes


def report(outcomes: Outcomes, memory: list[float], seconds: float) -> None:
    print_table(
        ["route", "status", "requests", "a second", "p50, ms", "p99, ms"],
        (
            [
                *outcome,
                f"{len(times):,}",
                *map(number, (len(times) / seconds, *(percentile(times, r) for r in (50, 99)))),
            ]
            for outcome, times in sorted(outcomes.items())
        ),
    )
    periods = np.array_split(memory, min(PERIODS, len(memory)))
    ends = (f"to {seconds * (n + 1) / len(periods):.3g} s" for n in range(len(periods)))
    print_table(["anonymous memory, MB", *ends], [["peak", *(number(period.max()) for period in periods)]])


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("set", type=Path, nargs="?", default=EVAL / "names", help="a BEIR folder")
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    corpus = Corpus.read(args.set)
    with tempfile.TemporaryDirectory() as scratch:
        documents = ({"id": str(row), "text": text} for row, text in enumerate(corpus.passages))
        index, lines = Path(scratch, "load"), write_lines(Path(scratch, "documents.jsonl"), documents)
        run(args.binary, "index", lines, "--index", index, "--model", "none")
        with serve(args.binary, index) as server, watch_memory(server.pid, 0.1) as memory:
            outcomes = apply_load(server.url, corpus, args.seconds)
    report(outcomes, memory, args.seconds)
    sys.exit(any(status not in ALLOWED for _, status in outcomes))


if __name__ == "__main__":
    main()
