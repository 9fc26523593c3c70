"""Models that read two texts together: a question and a passage, or a premise and what may follow from it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import one_line, storable
from morrow_tui.models.builtin_files import HubModel
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.encoders.bert_files import BertFiles
from morrow_tui.models.encoders.local import cached_session, run_all
from morrow_tui.models.tokenizing import load_tokenizer

_FIRST_TOKENS, _PAIR_TOKENS = 64, 224


class Reranker(Protocol):
    def score(self, question: str, passages: Sequence[str]) -> Vectors:
        """One logit for each passage: about 10 for an answer, about -11 for something unrelated."""


class CrossEncoder:
    def __init__(self, folder: Path) -> None:
        try:
            self._files = BertFiles(folder)
            self._token_ids = load_tokenizer(folder / "tokenizer.json")
            self._session = cached_session(self._files, True)
            pooler = "pooler.dense" if self._files.is_deberta else "bert.pooler.dense"
            self._head = [
                (self._files.floats(f"{name}.weight"), self._files.floats(f"{name}.bias"))
                for name in (pooler, "classifier")
            ]
        except Exception as error:  # The tokenizer and ONNX Runtime raise bare exceptions.
            raise EncoderError(
                f"The model in {folder} is damaged ({one_line(str(error), 100)}). Delete that folder."
            ) from None
        self._most_tokens = min(_PAIR_TOKENS, len(self._files.positions))

    def score(self, question: str, passages: Sequence[str]) -> Vectors:
        if not passages:
            return np.zeros(0, np.float32)
        return self.logits(self.read([(question, passage) for passage in passages]))[:, 0]

    def read(self, pairs: Sequence[tuple[str, str]]) -> Vectors:
        """The model's last state for each pair, from which it gives its verdict."""
        return np.array(run_all([(self._state, pair) for pair in pairs]), np.float32)

    def logits(self, states: Vectors) -> Vectors:
        (pooler, shift), (classifier, bias) = self._head
        pooled = states @ pooler.T + shift
        result: Vectors = (_gelu(pooled) if self._files.is_deberta else np.tanh(pooled)) @ classifier.T + bias
        return result

    def reads_whole(self, text: str) -> bool:
        """Whether the text is short enough to stand uncut on either side of a pair."""
        return len(self._token_ids(storable(text))) <= _FIRST_TOKENS

    def _state(self, pair: tuple[str, str]) -> Vectors:
        first = self._cut(pair[0], _FIRST_TOKENS)
        ids = first + self._cut(pair[1], self._most_tokens - len(first) + 1)[1:]
        return np.asarray(self._session.run(None, self._files.inputs(ids, len(first)))[0][0, 0])

    def _cut(self, text: str, limit: int) -> list[int]:
        ids = self._token_ids(storable(text[: limit * 20]))
        return ids if len(ids) <= limit else ids[: limit - 1] + ids[-1:]


def _gelu(values: Vectors) -> Vectors:
    """The tanh form, since NumPy has no erf."""
    result: Vectors = values * (0.5 + 0.5 * np.tanh(values * (0.7978846 + 0.0356774 * values * values)))
    return result


def open_cross_encoder(
    model: HubModel, *, download: bool = False, progress: Progress = no_progress
) -> CrossEncoder | None:
    """None if its files are absent and may not be fetched."""
    if model.missing():
        if not download:
            return None
        model.download(progress)
    return _shared(model.folder)


@lru_cache(maxsize=2)
def _shared(folder: Path) -> CrossEncoder:
    return CrossEncoder(folder)
