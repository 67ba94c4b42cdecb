"""Laozhen and its rivals behind one interface. Each rival has its Chinese tokenizer on, and otherwise its defaults."""

import importlib.resources
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import bm25s
import lancedb
import laozhen
import numpy as np
import pyarrow
import rjieba
import zvec
from corpus import Vectors
from measure import WARM_UPS, time_each

K = 10

Search = Callable[[str, Vectors], list[int]]
"""From a query and its vector to the rows of the best K passages."""
Build = Callable[[list[str], Vectors | None, Path], dict[str, Search]]
"""Indexes passages in a folder, and returns a search for each mode."""


def run_queries(search: Search, queries: list[str], vectors: Iterable[Any]) -> tuple[list[list[int]], list[float]]:
    """The rows and milliseconds of each query. The warm-up reverses its queries, so that no cache has the answers."""
    asked = list(zip(queries, vectors, strict=True))
    for query, vector in asked[:WARM_UPS]:
        search(query[::-1], -vector)
    return time_each(lambda pair: search(*pair), asked)


def build_laozhen(passages: list[str], vectors: Vectors | None, folder: Path) -> dict[str, Search]:
    index = laozhen.Index(folder, model="none" if vectors is None else "external")
    index.add([{"id": str(row), "text": text} for row, text in enumerate(passages)], vectors=vectors)
    return laozhen_searches(index)


def laozhen_searches(index: laozhen.Index, *, exhaustive: bool = False) -> dict[str, Search]:
    def rows(query: str, **request: Any) -> list[int]:
        return [int(hit.id) for hit in index.search(query, k=K, exhaustive=exhaustive, **request).hits]

    return {
        "lexical": lambda query, _: rows(query, mode="lexical"),
        "hybrid": lambda query, vector: rows(query, vector=vector),
        "semantic": lambda query, vector: rows(query, mode="semantic", vector=vector),
    }


def build_zvec(passages: list[str], vectors: Vectors | None, folder: Path) -> dict[str, Search]:
    """With its jieba tokenizer, HNSW and RRF."""
    text_field = zvec.FieldSchema("text", zvec.DataType.STRING, index_param=zvec.FtsIndexParam(tokenizer_name="jieba"))
    vector_fields = []
    if vectors is not None:
        graph = zvec.HnswIndexParam(metric_type=zvec.MetricType.IP, m=16, ef_construction=100)
        vector_fields.append(zvec.VectorSchema("v", zvec.DataType.VECTOR_FP32, vectors.shape[1], index_param=graph))
    schema = zvec.CollectionSchema(name="bench", fields=[text_field], vectors=vector_fields)
    collection = zvec.create_and_open(str(folder), schema)

    def document(row: int) -> Any:
        given = {} if vectors is None else {"v": vectors[row]}
        return zvec.Doc(id=str(row), fields={"text": passages[row]}, vectors=given)

    for start in range(0, len(passages), 1000):
        collection.insert([document(row) for row in range(start, min(start + 1000, len(passages)))])
    collection.optimize()

    def words(query: str) -> Any:
        return zvec.Query("text", fts=zvec.Fts(match_string=query))

    def hybrid(query: str, vector: Vectors) -> list[int]:
        legs = [words(query), zvec.Query("v", vector=vector, param=zvec.HnswQueryParam(ef=100))]
        return [int(hit.id) for hit in collection.query(legs, topk=K, reranker=zvec.RrfReRanker())]

    return {
        "lexical": lambda query, _: [int(hit.id) for hit in collection.query(words(query), topk=K)],
        "hybrid": hybrid,
    }


def prepare_lancedb(home: Path) -> None:
    """For processes started later. LanceDB comes without a jieba dictionary, and logs a warning with each search."""
    (home / "jieba/default").mkdir(parents=True)
    shutil.copy(str(importlib.resources.files("jieba") / "dict.txt"), home / "jieba/default")
    os.environ.update(LANCE_LANGUAGE_MODEL_HOME=str(home), LANCEDB_LOG="error")


def build_lancedb(passages: list[str], vectors: Vectors | None, folder: Path) -> dict[str, Search]:
    """With its jieba tokenizer and RRF, and an HNSW index from 50,000 rows up."""
    columns: dict[str, object] = {"row": range(len(passages)), "text": passages}
    if vectors is not None:
        columns["vector"] = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    table = lancedb.connect(folder).create_table("bench", pyarrow.table(columns))
    table.create_fts_index("text", base_tokenizer="jieba/default", stem=False, remove_stop_words=False)
    if vectors is not None and len(passages) >= 50_000:
        table.create_index(index_type="IVF_HNSW_SQ", num_partitions=1, m=16, ef_construction=100)

    def words(query: str) -> Any:
        return lancedb.query.MatchQuery(query, "text")

    def rows(search: Any) -> list[int]:
        return list(search.select(["row", "text"]).limit(K).to_arrow()["row"].to_pylist())

    return {
        "lexical": lambda query, _: rows(table.search(words(query), query_type="fts")),
        "hybrid": lambda query, vector: rows(table.search(query_type="hybrid").vector(vector).text(words(query))),
    }


def build_bm25s(passages: list[str], _vectors: Vectors | None, folder: Path) -> dict[str, Search]:
    """Over jieba's search mode. It is a matrix in memory: no text, vectors, filters or updates."""

    def words(text: str) -> list[str]:
        return [word for word in rjieba.cut_for_search(text.lower()) if re.search(r"\w", word)]

    index = bm25s.BM25()
    index.index([words(text) for text in passages], show_progress=False)
    index.save(folder, show_progress=False)

    def lexical(query: str, _: Vectors) -> list[int]:
        scores = index.get_scores(words(query) or [""])
        best = np.argpartition(-scores, K)[:K]
        return [int(row) for row in best[np.argsort(-scores[best])] if scores[row] > 0]

    return {"lexical": lexical}


ENGINES: dict[str, Build] = {
    "Laozhen": build_laozhen,
    "Zvec": build_zvec,
    "LanceDB": build_lancedb,
    "bm25s": build_bm25s,
}
