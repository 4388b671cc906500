"""all-MiniLM-L6-v2, with vectors kept on disk because every evaluation is a new process."""

import functools
import os
import sqlite3

import numpy as np


@functools.cache
def model() -> tuple:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    fetch = functools.partial(hf_hub_download, "Xenova/all-MiniLM-L6-v2", local_files_only=True)
    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(
        fetch("onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
    )


@functools.cache
def store() -> sqlite3.Connection:
    database = sqlite3.connect(os.environ["BENCHMARK_CACHE"], isolation_level=None)
    database.executescript("pragma synchronous = off; create table if not exists vectors (text primary key, vector)")
    return database


@functools.cache
def vector(text: str) -> np.ndarray:
    if row := store().execute("select vector from vectors where text = ?", [text]).fetchone():
        return np.frombuffer(row[0], np.float32)
    tokenizer, session = model()
    ids = np.array([tokenizer.encode(text).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    pooled = session.run(None, inputs)[0][0].mean(axis=0)
    pooled /= np.linalg.norm(pooled)
    store().execute("insert or ignore into vectors values (?, ?)", [text, pooled.tobytes()])
    return pooled


def embed(texts: list[str]) -> np.ndarray:
    return np.array([vector(str(text)) for text in texts])
