"""Embeds texts with ONNX Runtime on one thread, as a baseline.

Usage: onnx_runtime.py MODEL_FOLDER, with a JSON list of texts on standard input.
"""

import json
import sys
import time
from pathlib import Path

import numpy
import onnxruntime
from tokenizers import Tokenizer


def main(folder: Path, texts: list[str]) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    began = time.perf_counter()
    session = onnxruntime.InferenceSession(str(folder / "onnx/model_quantized.onnx"), options)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    load = time.perf_counter() - began
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)

    def embed(batch: list[list[int]]) -> list[list[float]]:
        longest = max(map(len, batch))
        ids = numpy.array([tokens + [0] * (longest - len(tokens)) for tokens in batch])
        mask = (ids > 0).astype(numpy.int64)
        [states] = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0})
        return list((states * mask[:, :, None]).sum(axis=1).tolist())

    # The quicker of two ways counts: one text at a time, or in batches of like length.
    began = time.perf_counter()
    vectors = [embed([tokenizer.encode(text).ids])[0] for text in texts]
    alone = time.perf_counter() - began
    began = time.perf_counter()
    by_length = sorted((tokenizer.encode(text).ids for text in texts), key=len)
    for start in range(0, len(texts), 16):
        embed(by_length[start : start + 16])
    batched = time.perf_counter() - began
    json.dump({"load": load, "embed": min(alone, batched), "vectors": vectors}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.load(sys.stdin))
