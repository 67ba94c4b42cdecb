"""Measures Laozhen and its rivals side by side on a BEIR folder.

    pip install . -r benches/requirements.txt
    python benches/compare.py eval/names --chart speed.svg

Without --vectors, Laozhen first embeds the set, and every engine gets those vectors. Each engine runs in a process of
its own, which ends before the next starts. Latency is from Python, one query at a time, for the top 10, on the index
with vectors. "Hybrid from text" adds each query's time to be embedded, by Laozhen's encoder for Laozhen and by ONNX
Runtime f32 for the rivals, to its time to be searched. bm25s and usearch return row numbers; the others return text.
Beside each of Laozhen's latencies stands its recall against its own exhaustive search, on up to 200 evenly spaced
queries; recall.py checks them all. The queries of common words are embedded by --model, so that must match --vectors.

The HTTP row needs wrk, and an OpenSearch on loopback, which refuses to run as root:

    micromamba create -y -p DIR -c conda-forge opensearch
    chown -R USER DIR/libexec/opensearch
    runuser -u USER -- env OPENSEARCH_JAVA_HOME=DIR/lib/jvm DIR/libexec/opensearch/bin/opensearch \\
        -Ediscovery.type=single-node -Enetwork.host=127.0.0.1
    python benches/compare.py SET --opensearch http://127.0.0.1:9200
"""

import argparse
import math
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar

import laozhen
from console import make_parser, progress
from corpus import Corpus, Embedded, add_set_arguments, unit
from encoders import ENCODERS, THREADS, Encoding, measure_encoder
from engines import ENGINES, K, laozhen_searches, prepare_lancedb, run_queries
from measure import folder_megabytes, percentile, timed
from nearest import TARGET_RECALL, Truth, measure_usearch
from recall import Agreement, Workload, workloads
from scoreboard import OURS, RATE, Scoreboard
from throughput import CONNECTIONS, laozhen_throughput, loopback_url, opensearch_throughput

P = ParamSpec("P")
R = TypeVar("R")

ONNX = "ONNX Runtime"
PARTS = [*map(str.lower, ENGINES), "usearch", "embedding"]
CHECKED_QUERIES = 200
VECTOR_ROW = "vector search p50, ms"
HTTP_ROW = f"HTTP, {CONNECTIONS} connections, {RATE}"


@dataclass(frozen=True)
class Answers:
    rows: list[list[int]]
    milliseconds: list[float]
    recall: float | None


def isolated(work: Callable[P, R], *arguments: P.args, **keywords: P.kwargs) -> R:
    """Calls `work` in a new process, so that none of its threads or memory outlive it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments, **keywords).result()


def embed_corpus(model: str | None, corpus: Corpus) -> Embedded:
    embedder = laozhen.Embedder(model)
    return Embedded(unit(embedder.embed(corpus.passages)), unit(embedder.embed(corpus.queries, query=True)))


def time_lexical_build(engine: str, corpus: Corpus, folder: Path) -> float:
    return timed(ENGINES[engine], corpus.passages, None, folder)[1]


def search_every_mode(
    engine: str, corpus: Corpus, embedded: Embedded, asked: list[Workload], folder: Path
) -> list[dict[str, Answers]]:
    """For each workload, by mode."""
    searches = ENGINES[engine](corpus.passages, embedded.passages, folder)
    exhaustive = laozhen_searches(laozhen.Index(folder), exhaustive=True) if engine == OURS else {}

    def answers(mode: str, workload: Workload) -> Answers:
        rows, milliseconds = run_queries(searches[mode], workload.queries, workload.vectors)
        if mode not in exhaustive:
            return Answers(rows, milliseconds, None)
        step = math.ceil(len(rows) / CHECKED_QUERIES)
        exact = list(map(exhaustive[mode], workload.queries[::step], workload.vectors[::step]))
        return Answers(rows, milliseconds, Agreement.of(rows[::step], exact).recall)

    return [{mode: answers(mode, workload) for mode in searches} for workload in asked]


def compare_encoders(board: Scoreboard, model: str | None, corpus: Corpus) -> dict[str, Encoding]:
    encodings = {}
    for name in ENCODERS:
        encoding = encodings[name] = isolated(measure_encoder, name, model, corpus)
        row = f"embedding {len(encoding.passage_vectors):,} passages, {THREADS} threads, s"
        board.record(row, name, encoding.passage_seconds)
        board.record("embedding a query p50, ms", name, percentile(encoding.query_ms, 50))
    cosines = (encodings[OURS].passage_vectors * encodings[ONNX].passage_vectors).sum(axis=1)
    board.note(f"The two encoders' vectors agree to a mean cosine of {cosines.mean():.4f}.")
    return encodings


def record_searches(board: Scoreboard, engine: str, label: str, answers: dict[str, Answers]) -> None:
    for mode, name in [("lexical", "lexical"), ("hybrid", "hybrid with a given vector")]:
        if found := answers.get(mode):
            board.record_latency(name + label, engine, found.milliseconds, found.recall)


def record_vectors(
    board: Scoreboard, engine: str, answers: dict[str, Answers], embedded: Embedded, encoding: Encoding | None
) -> None:
    if encoding and (hybrid := answers.get("hybrid")):
        totals = [sum(steps) for steps in zip(encoding.query_ms, hybrid.milliseconds, strict=True)]
        board.record_latency("hybrid from text", engine, totals, hybrid.recall)
    if semantic := answers.get("semantic"):
        board.record(VECTOR_ROW, engine, percentile(semantic.milliseconds, 50))
        board.recalls[VECTOR_ROW] = Truth(embedded).recall(semantic.rows)


def compare(args: argparse.Namespace, scratch: Path) -> Scoreboard:
    corpus = Corpus.read(args.set)
    board = Scoreboard(f"{len(corpus.passages):,} passages, {len(corpus.queries):,} queries, {os.cpu_count()} CPUs")
    progress(board.title)
    embedded = Embedded.read(args.vectors, corpus) if args.vectors else isolated(embed_corpus, args.model, corpus)
    encodings = compare_encoders(board, args.model, corpus) if "embedding" in args.only else {}
    asked = isolated(workloads, corpus, embedded, args.model)
    prepare_lancedb(scratch)
    for engine in (name for name in ENGINES if name.lower() in args.only):
        lexical = scratch / f"{engine.lower()}-lexical"
        board.record("lexical build, s", engine, isolated(time_lexical_build, engine, corpus, lexical))
        answers = isolated(search_every_mode, engine, corpus, embedded, asked, scratch / engine.lower())
        for workload, found in zip(asked, answers, strict=True):
            record_searches(board, engine, workload.label, found)
        record_vectors(board, engine, answers[0], embedded, encodings.get(OURS if engine == OURS else ONNX))
        if "hybrid" in answers[0]:
            board.record("size with vectors, MB", engine, folder_megabytes(scratch / engine.lower()))
        if engine == OURS and args.opensearch:
            board.record(HTTP_ROW, OURS, laozhen_throughput(args.binary, lexical, corpus))
    if "usearch" in args.only:
        milliseconds, recall, expansion = isolated(measure_usearch, corpus.queries, embedded)
        board.record(VECTOR_ROW, "usearch int8", percentile(milliseconds, 50))
        verdict = "the smallest that reaches" if recall >= TARGET_RECALL else "and does not reach"
        board.note(f"usearch has recall@{K} {recall:.4f} at expansion {expansion}, {verdict} {TARGET_RECALL}.")
    if args.opensearch:
        board.record(HTTP_ROW, "OpenSearch", opensearch_throughput(args.opensearch, corpus))
    return board


def parts(text: str) -> list[str]:
    names = text.lower().split(",")
    if not set(names) <= set(PARTS):
        raise argparse.ArgumentTypeError(f"expected some of {','.join(PARTS)}")
    return names


def main() -> None:
    parser = make_parser(__doc__)
    add_set_arguments(parser, needs_vectors=False)
    parser.add_argument("--only", type=parts, default=PARTS, metavar="A,B", help=f"some of {','.join(PARTS)}")
    parser.add_argument("--model", help="a BERT model's hub id or folder (default: Laozhen's)")
    parser.add_argument("--opensearch", type=loopback_url, metavar="URL", help="also compare throughput over HTTP")
    parser.add_argument("--json", type=Path, metavar="OUT")
    parser.add_argument("--chart", type=Path, metavar="OUT.svg")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        board = compare(args, Path(scratch))
    board.print()
    if args.json:
        board.save(args.json)
    if args.chart:
        board.draw(args.chart)


if __name__ == "__main__":
    main()
