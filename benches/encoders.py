"""Laozhen's encoder and ONNX Runtime f32, on the same model files, tokens and threads."""

import json
import os
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import laozhen
import numpy as np
import onnxruntime
from corpus import Corpus, Json, Vectors, unit
from measure import WARM_UPS, time_each, timed
from onnx_bert import INPUTS, bert_graph
from safetensors.numpy import load_file
from tokenizers import Tokenizer

THREADS = 2
PASSAGES = 2000
ONNX_BATCH = 8

Embed = Callable[[list[str]], object]
"""From texts to their unit vectors. No prompt is added, unless the model has one for passages."""


def load_laozhen(model: str | None) -> Embed:
    # Read when the thread pool starts, so this must be the process's first use of Laozhen.
    os.environ["RAYON_NUM_THREADS"] = str(THREADS)
    return laozhen.Embedder(model).embed


def load_onnx(model: str | None) -> Embed:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        laozhen.Embedder(model).save(folder)

        def settings(name: str) -> Json:
            return dict(json.loads((folder / name).read_text())) if (folder / name).exists() else {}

        config, options = settings("config.json"), onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        runtime = onnxruntime.InferenceSession(bert_graph(load_file(folder / "model.safetensors"), config), options)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        length = settings("sentence_bert_config.json").get("max_seq_length", config["max_position_embeddings"])
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding()
        pools_first_token = settings("1_Pooling/config.json").get("pooling_mode_cls_token", False)

    def embed_batch(texts: list[str]) -> Vectors:
        batch = tokenizer.encode_batch(texts)
        ids, mask = np.array([text.ids for text in batch]), np.array([text.attention_mask for text in batch])
        positions = np.tile(np.arange(ids.shape[1]), (len(ids), 1))
        hidden = runtime.run(None, dict(zip(INPUTS, (ids, mask, positions), strict=True)))[0]
        return unit(hidden[:, 0] if pools_first_token else (hidden * mask[..., None]).sum(1))

    return lambda texts: np.vstack(
        [embed_batch(texts[at : at + ONNX_BATCH]) for at in range(0, len(texts), ONNX_BATCH)]
    )


ENCODERS = {"Laozhen": load_laozhen, "ONNX Runtime": load_onnx}


@dataclass(frozen=True)
class Encoding:
    query_ms: list[float]
    passage_seconds: float
    passage_vectors: Vectors


def measure_encoder(name: str, model: str | None, corpus: Corpus) -> Encoding:
    """Embeds each query alone, then a sample of passages, sorted by length so that batches need little padding."""
    embed = ENCODERS[name](model)
    for query in corpus.queries[:WARM_UPS]:
        embed([query[::-1]])
    _, query_ms = time_each(embed, [[query] for query in corpus.queries])
    sample = sorted(random.Random(0).sample(corpus.passages, min(PASSAGES, len(corpus.passages))), key=len)
    vectors, seconds = timed(embed, sample)
    return Encoding(query_ms, seconds, unit(vectors))
