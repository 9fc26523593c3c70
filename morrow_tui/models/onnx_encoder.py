"""A sentence encoder run in process by ONNX Runtime."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.progress import Progress
from morrow_tui.common.text import one_line, storable
from morrow_tui.models.builtin_files import ENCODER
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.models.tokenizing import load_tokenizer

MAX_TOKENS = 256
_MAX_CHARACTERS = MAX_TOKENS * 8
_TOKENS_PER_BATCH = 512


class OnnxEncoder:
    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        import onnxruntime

        self.name = name
        # Two models of one size are told apart by the store's probe vector, which is cheaper than a hash.
        self.identity = f"onnx:{model.stat().st_size}"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = min(4, os.cpu_count() or 1)
        # Spinning threads burn a core between prompts, and lose time whenever NumPy or anything else wants one.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            self._tokenize = load_tokenizer(tokenizer)
        except Exception as error:  # Both libraries raise bare exceptions.
            fetch_again = "Delete that folder, then run `morrow doctor` to fetch it again."
            advice = fetch_again if name == "builtin" else "Copy its files again, or set another encoder."
            raise EncoderError(
                f"The encoder in {tokenizer.parent} is damaged ({one_line(str(error), 100)}). {advice}"
            ) from None
        self._inputs = {entry.name for entry in self._session.get_inputs()}

    def embed(self, texts: Sequence[str]) -> Vectors:
        rows = [self._token_ids(text) for text in texts]
        vectors: list[Vectors | None] = [None] * len(rows)
        for batch in _batches(rows):
            for position, vector in zip(batch, self._pool([rows[at] for at in batch]), strict=True):
                vectors[position] = vector
        return np.array(vectors, dtype=np.float32)

    def _token_ids(self, text: str) -> list[int]:
        ids = self._tokenize(storable(text[:_MAX_CHARACTERS]))
        return ids if len(ids) <= MAX_TOKENS else ids[: MAX_TOKENS - 1] + ids[-1:]

    def _pool(self, rows: list[list[int]]) -> Vectors:
        ids = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for at, row in enumerate(rows):
            ids[at, : len(row)] = row
            mask[at, : len(row)] = 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {key: feed[key] for key in self._inputs})[0]
        if output.ndim == 3:
            output = (mask[:, None, :].astype(np.float32) @ output)[:, 0]
        return unit_rows(output)


def _batches(rows: list[list[int]]) -> list[list[int]]:
    """Positions grouped by length, so that little work goes into padding."""
    batches: list[list[int]] = []
    for position in sorted(range(len(rows)), key=lambda at: len(rows[at])):
        length = len(rows[position])
        if (
            not batches
            or length * (len(batches[-1]) + 1) > _TOKENS_PER_BATCH
            or length > 1.5 * len(rows[batches[-1][0]]) + 4
        ):
            batches.append([])
        batches[-1].append(position)
    return batches


def builtin_encoder(*, download: bool, progress: Progress) -> OnnxEncoder:
    if ENCODER.missing():
        if not download:
            raise EncoderError("The built-in encoder is not downloaded yet. Run `morrow doctor` to fetch it.")
        ENCODER.download(progress)
    return _shared_builtin(ENCODER.folder)


@lru_cache(maxsize=1)
def _shared_builtin(folder: Path) -> OnnxEncoder:
    """One copy of the model serves every store that a process opens."""
    return OnnxEncoder("builtin", folder / "onnx" / "model.onnx", folder / "tokenizer.json")


def folder_encoder(folder: Path) -> OnnxEncoder:
    models = [path for path in (folder / "model.onnx", folder / "onnx" / "model.onnx") if path.is_file()]
    if not models or not (folder / "tokenizer.json").is_file():
        raise EncoderError(f"{folder} must hold tokenizer.json, and model.onnx or onnx/model.onnx.")
    return OnnxEncoder(f"folder:{folder}", models[0], folder / "tokenizer.json")
