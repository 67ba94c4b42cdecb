"""Compares Laozhen's searches with its exhaustive ones, also under a 1% filter and after 30% deletes.

    python benches/recall.py SET --vectors CORPUS.i8 QUERIES.i8 --model MODEL

The queries are the set's own, and 500 of two or three of its commonest words, which --model embeds. An exhaustive
search scores every passage and compares every vector, so this takes some minutes on 100,000 passages.
"""

import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from typing import Any

import laozhen
import rjieba
from console import make_parser, print_table
from corpus import Corpus, Embedded, Vectors, add_set_arguments, unit

COMMON_QUERIES = 500
COMMON_WORDS = 300
SAMPLED_PASSAGES = 3000


@dataclass(frozen=True)
class Workload:
    """`label` follows the name of a figure."""

    label: str
    queries: list[str]
    vectors: Vectors


@dataclass(frozen=True)
class Agreement:
    """The share of the exact top 10 that was found, and of best hits that was not, over queries with any hit."""

    recall: float
    best_lost: float

    @classmethod
    def of(cls, found: Sequence[Sequence[object]], exact: Sequence[Sequence[object]]) -> "Agreement":
        pairs = [(set(hits), truth) for hits, truth in zip(found, exact, strict=True) if truth]
        recall = sum(len(hits.intersection(truth)) / len(truth) for hits, truth in pairs)
        return cls(recall / len(pairs), sum(truth[0] not in hits for hits, truth in pairs) / len(pairs))


def workloads(corpus: Corpus, embedded: Embedded, model: str | None) -> list[Workload]:
    """The set's queries, and those that pruning finds hardest."""
    chance = random.Random(1)
    sample = chance.sample(corpus.passages, min(SAMPLED_PASSAGES, len(corpus.passages)))
    counts = Counter(word for text in sample for word in dict.fromkeys(rjieba.cut(text)))
    words = [word for word, _ in counts.most_common() if re.fullmatch("[一-鿿]{2,}", word)][:COMMON_WORDS]
    common = [" ".join(chance.sample(words, chance.choice([2, 3]))) for _ in range(COMMON_QUERIES)]
    vectors = unit(laozhen.Embedder(model).embed(common, query=True))
    return [Workload("", corpus.queries, embedded.queries), Workload(" on common words", common, vectors)]


def agreement(index: laozhen.Index, workload: Workload, **request: Any) -> Agreement:
    def ids(query: str, vector: Vectors, exhaustive: bool) -> list[str]:
        return [hit.id for hit in index.search(query, vector=vector, exhaustive=exhaustive, **request).hits]

    with ThreadPoolExecutor(cpu_count()) as pool:
        found, exact = (
            list(pool.map(ids, workload.queries, workload.vectors, [exhaustive] * len(workload.queries)))
            for exhaustive in (False, True)
        )
    return Agreement.of(found, exact)


def measure(index: laozhen.Index, passages: int, asked: list[Workload]) -> Iterator[list[str]]:
    def row(condition: str, workload: Workload, **request: Any) -> list[str]:
        lexical, hybrid = (agreement(index, workload, mode=mode, **request) for mode in ("lexical", "hybrid"))
        figures = (f"{found.recall:.4f} / {found.best_lost:.2%}" for found in (lexical, hybrid))
        return [f"{len(workload.queries):,} queries{workload.label}{condition}", *figures]

    yield from (row("", workload) for workload in asked)
    yield from (row(", 1% filter", workload, filter={"part": 0}) for workload in asked)
    index.delete([str(number) for number in random.Random(2).sample(range(passages), passages * 3 // 10)])
    yield from (row(", 30% deleted", workload) for workload in asked)


def main() -> None:
    parser = make_parser(__doc__)
    add_set_arguments(parser, needs_vectors=True)
    parser.add_argument("--model", help="the model that made the vectors (default: Laozhen's)")
    args = parser.parse_args()
    corpus = Corpus.read(args.set)
    embedded = Embedded.read(args.vectors, corpus)
    documents = (
        {"id": str(number), "text": text, "metadata": {"part": number % 100}}
        for number, text in enumerate(corpus.passages)
    )
    with tempfile.TemporaryDirectory() as folder:
        index = laozhen.Index(folder, model="external")
        index.add(documents, vectors=embedded.passages)
        rows = measure(index, len(corpus.passages), workloads(corpus, embedded, args.model))
        print_table(["recall@10 / best hit lost", "lexical", "hybrid"], rows)


if __name__ == "__main__":
    main()
