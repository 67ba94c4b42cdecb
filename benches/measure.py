"""Clocks, memory and disk gauges. Memory is read from /proc, so it needs Linux."""

import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

WARM_UPS = 200


def timed(work: Callable[..., R], *arguments: object) -> tuple[R, float]:
    """The result of a call, and its seconds."""
    start = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - start


def time_each(work: Callable[[T], R], inputs: Iterable[T]) -> tuple[list[R], list[float]]:
    """The result and the milliseconds of each call, made one at a time."""
    calls = [timed(work, value) for value in inputs]
    return [result for result, _ in calls], [seconds * 1e3 for _, seconds in calls]


def percentile(values: Sequence[float], rank: int) -> float:
    return float(np.percentile(values, rank))


def folder_megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


@contextmanager
def watch_memory(pid: int, interval: float) -> Iterator[list[float]]:
    """Samples a process's anonymous resident megabytes. Unlike its whole RSS, they leave out mapped files."""
    samples: list[float] = []
    stop = threading.Event()

    def poll() -> None:
        while not stop.is_set():
            try:
                found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
            except (FileNotFoundError, ProcessLookupError):
                return
            if found:
                samples.append(int(found[1]) * 1024 / 1e6)
            stop.wait(interval)

    poller = threading.Thread(target=poll)
    poller.start()
    try:
        yield samples
    finally:
        stop.set()
        poller.join()


@dataclass(frozen=True)
class Run:
    output: bytes
    seconds: float
    peak_megabytes: float


def run(*command: object, stdin: bytes = b"", watch: bool = False) -> Run:
    """Runs a program to its end. Memory is polled only with `watch`, because polling costs time."""
    pipe, start = subprocess.PIPE, time.perf_counter()
    with (
        subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, stderr=pipe) as process,
        watch_memory(process.pid, 0.01 if watch else 3600) as samples,
    ):
        output, errors = process.communicate(stdin)
        seconds = time.perf_counter() - start
    if process.returncode:
        raise RuntimeError(f"{process.args!r} exited with {process.returncode}: {errors.decode(errors='replace')}")
    return Run(output, seconds, max(samples, default=0))
