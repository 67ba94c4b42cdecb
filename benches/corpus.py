"""BEIR folders, their vector files, and JSON Lines."""

import argparse
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Vectors = NDArray[np.float32]

EVAL = Path(__file__).resolve().parent.parent / "eval"


@dataclass(frozen=True)
class Corpus:
    """Each passage is its title and text, joined."""

    passages: list[str]
    queries: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Corpus":
        queries = [query["text"] for query in read_lines(folder / "queries.jsonl")]
        documents = (document for part in sorted(folder.glob("corpus*.jsonl")) for document in read_lines(part))
        return cls([f"{document.get('title', '')}\n{document['text']}".strip() for document in documents], queries)


@dataclass(frozen=True)
class Embedded:
    """A unit vector for each passage and query of a corpus."""

    passages: Vectors
    queries: Vectors

    @classmethod
    def read(cls, files: list[Path], corpus: Corpus) -> "Embedded":
        def rows(path: Path, count: int) -> Vectors:
            return unit(np.fromfile(path, "i1" if path.suffix == ".i8" else "<f4").reshape(count, -1))

        return cls(rows(files[0], len(corpus.passages)), rows(files[1], len(corpus.queries)))


def add_set_arguments(parser: argparse.ArgumentParser, *, needs_vectors: bool) -> None:
    parser.add_argument("set", type=Path, help="a BEIR folder")
    parser.add_argument(
        "--vectors",
        type=Path,
        nargs=2,
        metavar=("CORPUS", "QUERIES"),
        required=needs_vectors,
        help="raw rows (.f32 or .i8), in the order of corpus*.jsonl and queries.jsonl",
    )


def unit(rows: Any) -> Vectors:
    vectors = np.array(rows, np.float32)
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors


def sentences(passage: str) -> list[str]:
    return re.findall(r"[^。！？\n]+[。！？\n]*", passage) or [passage]


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_short_floats)


def _short_floats(vector: Vectors) -> object:
    return vector.astype(float).round(6).tolist()


def read_lines(path: Path) -> Iterator[Json]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def write_lines(path: Path, rows: Iterable[Json]) -> Path:
    with path.open("w", encoding="utf-8") as sink:
        sink.writelines(to_json(row) + "\n" for row in rows)
    return path
