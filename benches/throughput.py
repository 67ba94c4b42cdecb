"""Lexical searches a second over HTTP, driven by wrk, for Laozhen and OpenSearch."""

import argparse
import json
import re
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from corpus import Corpus, Json, to_json, write_lines
from engines import K
from measure import run

from server import Client, serve

CONNECTIONS = 16
SECONDS = 10
RUNS = 5
BULK = 5000

CYCLE = """
local requests, at = {}, 0

function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end
"""


def loopback_url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme != "http" or url.hostname not in ("127.0.0.1", "localhost", "::1"):
        raise argparse.ArgumentTypeError("expected a loopback URL, such as http://127.0.0.1:9200")
    return text.rstrip("/")


def requests_per_second(url: str, bodies: Iterable[Json]) -> float:
    """The last of several runs; the others warm up the caches and the JVM."""
    with tempfile.TemporaryDirectory() as scratch:
        script, lines = Path(scratch, "cycle.lua"), write_lines(Path(scratch, "bodies.jsonl"), bodies)
        script.write_text(CYCLE)
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", f"-T{SECONDS}s", "-s", script, url, "--", lines]
        report = [run(*command) for _ in range(RUNS)][-1].output.decode()
    rate = re.search(r"Requests/sec:\s+([\d.]+)", report)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"requests to {url} failed:\n{report}")
    return float(rate[1])


def laozhen_throughput(binary: str, index: Path, corpus: Corpus) -> float:
    with serve(binary, index) as server:
        bodies = ({"query": query, "k": K, "mode": "lexical"} for query in corpus.queries)
        return requests_per_second(f"{server.url}/search", bodies)


def opensearch_throughput(root: str, corpus: Corpus) -> float:
    """With the cjk (bigram) analyzer plus the standard (character) one, in an index that is deleted afterwards."""
    url = f"{root}/laozhen-bench-{uuid.uuid4().hex}"
    field = {"type": "text", "analyzer": "cjk", "fields": {"chars": {"type": "text"}}}

    def request(query: str) -> Json:
        match = {"query": query, "fields": ["text", "text.chars"], "type": "most_fields"}
        return {"size": K, "query": {"multi_match": match}, "track_total_hits": False}

    with closing(Client(url)) as client:
        client.call("PUT", "", {"mappings": {"properties": {"text": field}}})
        try:
            for start in range(0, len(corpus.passages), BULK):
                rows = enumerate(corpus.passages[start : start + BULK], start)
                lines = (f"{to_json({'index': {'_id': str(row)}})}\n{to_json({'text': text})}\n" for row, text in rows)
                if json.loads(client.call("POST", "/_bulk", "".join(lines)))["errors"]:
                    raise RuntimeError("OpenSearch refused some passages")
            client.call("POST", "/_flush")
            client.call("POST", "/_refresh")
            return requests_per_second(f"{url}/_search", map(request, corpus.queries))
        finally:
            client.call("DELETE", "")
