"""Models that read two texts together: a question and a passage, or a premise and what may follow from it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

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


class PairReading(NamedTuple):
    logits: Vectors
    states: Vectors
    """The mean state of each text, end to end, from before the last layer, which keeps little but the verdict."""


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
        return np.array([one.logits[0] for one in self.read([(question, text) for text in passages])])

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[PairReading]:
        count = len(self._head[1][1])
        rows = run_all([(self._logits_and_states, pair) for pair in pairs])
        return [PairReading(row[:count], row[count:]) for row in rows]

    def reads_whole(self, text: str) -> bool:
        """Whether the text is short enough to stand uncut on either side of a pair."""
        return len(self._token_ids(storable(text))) <= _FIRST_TOKENS

    def _logits_and_states(self, pair: tuple[str, str]) -> Vectors:
        first = self._cut(pair[0], _FIRST_TOKENS)
        ids = first + self._cut(pair[1], self._most_tokens - len(first) + 1)[1:]
        (last,), (inner,) = self._session.run(None, self._files.inputs(ids, len(first)))
        (pooler, shift), (classifier, bias) = self._head
        pooled = (_gelu if self._files.is_deberta else np.tanh)(pooler @ last[0] + shift)
        means = inner[1 : len(first)].mean(axis=0), inner[len(first) :].mean(axis=0)
        return np.concatenate([classifier @ pooled + bias, *means])

    def _cut(self, text: str, limit: int) -> list[int]:
        ids = self._token_ids(storable(text[: limit * 20]))
        return ids if len(ids) <= limit else ids[: limit - 1] + ids[-1:]


def _gelu(values: Vectors) -> Vectors:
    """The tanh form, since NumPy has no erf."""
    return np.asarray(values * (0.5 + 0.5 * np.tanh(values * (0.7978846 + 0.0356774 * values * values))))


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
