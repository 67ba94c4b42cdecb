"""Recall against an exact f32 scan, and usearch tuned to a recall."""

import bisect
from collections.abc import Sequence

import numpy as np
from corpus import Embedded, Vectors
from engines import K, run_queries
from numpy.typing import NDArray
from usearch.index import Index

TARGET_RECALL = 0.98
MOST_EXPANSION = 4096


class Truth:
    """A row counts as found if it is as near as the exact K-th, so ties between duplicates cost nothing."""

    def __init__(self, embedded: Embedded) -> None:
        self._embedded = embedded
        self._floors = [np.partition(embedded.passages @ query, -K)[-K] - 1e-6 for query in embedded.queries]

    def recall(self, found: Sequence[list[int]]) -> float:
        answers = zip(found, self._embedded.queries, self._floors, strict=True)
        near = sum(int((self._embedded.passages[rows] @ query >= floor).sum()) for rows, query, floor in answers)
        return near / (K * len(found))


def quantize(vectors: Vectors) -> NDArray[np.int8]:
    """Each row uses the whole range. usearch's own scale is one for all rows, and loses more."""
    return np.asarray(np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True))), np.int8)


def measure_usearch(queries: list[str], embedded: Embedded) -> tuple[list[float], float, int]:
    """The milliseconds of each query, the recall, and the smallest expansion that reaches the target, if one does."""
    truth, asked = Truth(embedded), quantize(embedded.queries)
    index = Index(ndim=embedded.passages.shape[1], metric="cos", dtype="i8")
    index.add(np.arange(len(embedded.passages)), quantize(embedded.passages))

    def suffices(expansion: int) -> bool:
        index.expansion_search = expansion
        return truth.recall([index.search(vector, K).keys.tolist() for vector in asked]) >= TARGET_RECALL

    ceiling = 16
    while ceiling < MOST_EXPANSION and not suffices(ceiling):
        ceiling *= 2
    expansion = bisect.bisect_left(range(ceiling), True, lo=K, key=suffices)
    index.expansion_search = expansion
    # Its queries are quantised before the clock starts.
    found, times = run_queries(lambda _, vector: index.search(vector, K).keys.tolist(), queries, asked)
    return times, truth.recall(found), expansion
