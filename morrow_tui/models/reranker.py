"""A cross-encoder, which reads a question and a passage together and says how well they fit.

It runs on NumPy, straight from the publisher's own weights.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import one_line, storable
from morrow_tui.models.builtin_files import RERANKER
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.tokenizing import load_tokenizer

_LAYERS, _HEADS = 6, 12
_QUESTION_TOKENS, _PASSAGE_TOKENS = 64, 160


class Reranker(Protocol):
    def score(self, question: str, passages: Sequence[str]) -> Vectors:
        """One logit for each passage: about 10 for an answer, about -11 for something unrelated."""


class CrossEncoder:
    def __init__(self, folder: Path) -> None:
        from threadpoolctl import ThreadpoolController

        try:
            self._weights = _read_safetensors(folder / "model.safetensors")
            self._tokenize = load_tokenizer(folder / "tokenizer.json")
        except Exception as error:  # The tokenizer raises bare exceptions.
            raise EncoderError(
                f"The re-ranker in {folder} is damaged ({one_line(str(error), 100)}). Delete that folder."
            ) from None
        self._threads = ThreadpoolController()

    def score(self, question: str, passages: Sequence[str]) -> Vectors:
        if not passages:
            return np.zeros(0, np.float32)
        asked = self._token_ids(question, _QUESTION_TOKENS)
        rows = [asked + self._token_ids(passage, _PASSAGE_TOKENS)[1:] for passage in passages]
        # The pairs lie end to end, so no work goes into padding.
        positions = np.concatenate([np.arange(len(row)) for row in rows])
        bounds = np.cumsum([0, *map(len, rows)]).tolist()
        states = self._normalised(
            self._weights["bert.embeddings.word_embeddings.weight"][np.concatenate(rows)]
            + self._weights["bert.embeddings.position_embeddings.weight"][positions]
            + self._weights["bert.embeddings.token_type_embeddings.weight"][(positions >= len(asked)) * 1],
            "bert.embeddings",
        )
        # BLAS threads spin while they wait for each other, which is ruinous on a busy machine.
        with self._threads.limit(limits=1, user_api="blas"):
            for layer in range(_LAYERS):
                states = self._layer(states, bounds, layer)
            return self._dense(np.tanh(self._dense(states, "bert.pooler.dense")), "classifier")[:, 0]

    def _token_ids(self, text: str, limit: int) -> list[int]:
        ids = self._tokenize(storable(text[: limit * 8]))
        return ids if len(ids) <= limit else ids[: limit - 1] + ids[-1:]

    def _layer(self, states: Vectors, bounds: list[int], layer: int) -> Vectors:
        name = f"bert.encoder.layer.{layer}"
        keys, values = (self._by_head(states, f"{name}.attention.self.{part}") for part in ("key", "value"))
        query_bounds = bounds
        if layer == _LAYERS - 1:
            # Only each pair's first token is read at the end.
            states, query_bounds = states[bounds[:-1]], list(range(len(bounds)))
        queries = self._by_head(states, f"{name}.attention.self.query") * keys.shape[2] ** -0.5
        mixed = np.empty_like(queries)
        for (start, end), (first, last) in zip(pairwise(bounds), pairwise(query_bounds), strict=True):
            attention = queries[:, first:last] @ keys[:, start:end].swapaxes(1, 2)
            attention = np.exp(attention - attention.max(axis=2, keepdims=True))
            mixed[:, first:last] = attention @ values[:, start:end] / attention.sum(axis=2, keepdims=True)
        attended = self._dense(mixed.swapaxes(0, 1).reshape(states.shape), f"{name}.attention.output.dense")
        states = self._normalised(states + attended, f"{name}.attention.output")
        widened = _gelu(self._dense(states, f"{name}.intermediate.dense"))
        return self._normalised(states + self._dense(widened, f"{name}.output.dense"), f"{name}.output")

    def _by_head(self, states: Vectors, name: str) -> Vectors:
        return self._dense(states, name).reshape(len(states), _HEADS, -1).swapaxes(0, 1)

    def _dense(self, states: Vectors, name: str) -> Vectors:
        result: Vectors = states @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _normalised(self, states: Vectors, name: str) -> Vectors:
        states -= states.mean(axis=1, keepdims=True)
        states /= np.sqrt(np.square(states).mean(axis=1, keepdims=True) + 1e-12)
        states *= self._weights[f"{name}.LayerNorm.weight"]
        states += self._weights[f"{name}.LayerNorm.bias"]
        return states


def _gelu(values: Vectors) -> Vectors:
    """The tanh form, since NumPy has no erf. In place, a few rows at a time, to stay in the cache."""
    for start in range(0, len(values), 32):
        rows = values[start : start + 32]
        rows *= 0.5 + 0.5 * np.tanh(rows * (0.7978846 + 0.0356774 * rows * rows))
    return values


def _read_safetensors(path: Path) -> dict[str, Vectors]:
    """The format is a length, a JSON table of contents and the raw arrays."""
    raw = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    arrays = {
        name: raw[start:][slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in json.loads(raw[8:start].tobytes()).items()
        if entry.get("dtype") == "F32"
    }
    # BLAS needs aligned copies. The embeddings, half of the file, are only looked up, so they stay mapped.
    return {name: array if "_embeddings" in name else array.copy() for name, array in arrays.items()}


def open_reranker(*, download: bool = False, progress: Progress = no_progress) -> Reranker | None:
    """None if its files are absent and may not be fetched."""
    if RERANKER.missing():
        if not download:
            return None
        RERANKER.download(progress)
    return _shared(RERANKER.folder)


@lru_cache(maxsize=1)
def _shared(folder: Path) -> CrossEncoder:
    return CrossEncoder(folder)
