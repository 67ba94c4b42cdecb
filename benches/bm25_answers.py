"""Scores plain BM25 on questions with answer strings, as a baseline for `laozhen eval`.

    python benches/bm25_answers.py SET [SET ...]

Each SET has `files/` and `questions.jsonl`. Laozhen only reads the files. Their text is cut every 780 characters,
indexed as Chinese bigrams and Latin words, which beat jieba's words here, and ranked by bm25s. BM25 has no scale on
which to reject, so there are only two figures.
"""

import json
import re
import tempfile
import unicodedata
from pathlib import Path

import bm25s
import laozhen
from console import make_parser

CHUNK = 780


def squeezed(text: str) -> str:
    return "".join(character for character in unicodedata.normalize("NFKC", text).lower() if character.isalnum())


def terms(text: str) -> list[str]:
    found: list[str] = []
    for run in re.findall(r"[\u4e00-\u9fff]+|[a-z0-9]+", unicodedata.normalize("NFKC", text).lower()):
        found += [run] if run.isascii() or len(run) == 1 else [run[at : at + 2] for at in range(len(run) - 1)]
    return found


def chunks(folder: Path) -> list[tuple[str, str]]:
    """Each chunk's document id, and its text after its title."""
    with tempfile.TemporaryDirectory() as scratch:
        index = laozhen.Index(scratch, model="none")
        index.sync(folder)
        return [
            (document["id"], f"{document.get('title', '')}\n{document['text'][start : start + CHUNK]}")
            for document in index.export()
            for start in range(0, len(document.get("text", "")), CHUNK)
        ]


def verdicts(folder: Path) -> list[tuple[bool, bool]]:
    """For each question with an answer, whether the first chunk has it and whether the first three do."""
    corpus, ranker, found = chunks(folder / "files"), bm25s.BM25(), []
    ranker.index([terms(text) for _, text in corpus], show_progress=False)
    for question in map(json.loads, (folder / "questions.jsonl").read_text().splitlines()):
        if question["files"]:
            rows = ranker.retrieve([terms(question["query"])], k=3, show_progress=False)[0][0]
            ids = [f"files/{file}" for file in question["files"]]
            texts = [squeezed(text) if id.split("#")[0] in ids else "" for id, text in (corpus[row] for row in rows)]
            parts = [[any(squeezed(one) in text for one in part) for text in texts] for part in question["answers"]]
            found.append((parts[0][0], all(map(any, parts))))
    return found


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("sets", metavar="SET", type=Path, nargs="+")
    each = [verdict for folder in parser.parse_args().sets for verdict in verdicts(folder)]
    first, top3 = (sum(column) / len(each) for column in zip(*each, strict=True))
    print(f"{len(each)} questions: first {first:.3f}, top3 {top3:.3f}")
