"""Models that read two texts together: a question and a passage, or a premise and what may follow from it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import numpy as np

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.text import one_line, storable
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.models.encoders.bert_files import BertFiles
from morrow_tui.models.encoders.local import cached_session, load_tokenizer, run_all

_FIRST_TOKENS, _PAIR_TOKENS = 64, 224
Model = TypeVar("Model")


class PairReading(NamedTuple):
    logits: Vectors
    states: Vectors
    """The mean state of each text, end to end, from before the last layer, which keeps little but the verdict."""


class _PairModel:
    def __init__(self, folder: Path) -> None:
        self._files = BertFiles(folder)
        self._token_ids = load_tokenizer(folder / "tokenizer.json")
        self._session = cached_session(self._files, True)
        self._most_tokens = min(_PAIR_TOKENS, len(self._files.positions))

    def _layer(self, name: str) -> tuple[Vectors, Vectors]:
        return self._files.floats(f"{name}.weight"), self._files.floats(f"{name}.bias")

    def _cut(self, text: str, limit: int) -> list[int]:
        ids = self._token_ids(storable(text[: limit * 20]))
        return ids if len(ids) <= limit else ids[: limit - 1] + ids[-1:]


class CrossEncoder(_PairModel):
    """A DeBERTa that classifies a pair."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._head = [self._layer("pooler.dense"), self._layer("classifier")]

    def score(self, question: str, passages: Sequence[str]) -> list[float]:
        """For a re-ranker: the log odds that each passage bears on the question."""
        return [float(one.logits[0]) for one in self.read([(question, text) for text in passages])]

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[PairReading]:
        count = len(self._head[1][1])
        rows = run_all([(self._logits_and_states, pair) for pair in pairs])
        return [PairReading(row[:count], row[count:]) for row in rows]

    def reads_whole(self, text: str) -> bool:
        """Whether the text is short enough to stand uncut on either side of a pair."""
        return len(self._token_ids(storable(text))) <= _FIRST_TOKENS

    def word_vector(self, word: str) -> Vectors:
        """From the table of words, with no context to sway it."""
        pieces = self._files.inputs(self._cut(word, _FIRST_TOKENS))["embedded"][0, 1:-1]
        return unit_rows(pieces.sum(axis=0))

    def _logits_and_states(self, pair: tuple[str, str]) -> Vectors:
        first = self._cut(pair[0], _FIRST_TOKENS)
        ids = first + self._cut(pair[1], self._most_tokens - len(first) + 1)[1:]
        (last,), (inner,) = self._session.run(None, self._files.inputs(ids, len(first)))
        (pooler, shift), (classifier, bias) = self._head
        means = inner[1 : len(first)].mean(axis=0), inner[len(first) :].mean(axis=0)
        return np.concatenate([classifier @ _gelu(pooler @ last[0] + shift) + bias, *means])


class AnswerFinder(_PairModel):
    """A RoBERTa that marks the answer in a passage, or says that there is none."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._head = self._layer("qa_outputs")

    def score(self, question: str, passages: Sequence[str]) -> list[float]:
        """For each passage, the log odds of its best answer against none."""
        return [float(odds[0]) for odds in run_all([(self._odds, (question, text)) for text in passages])]

    def _odds(self, pair: tuple[str, str]) -> Vectors:
        first = self._cut(pair[0], _FIRST_TOKENS)
        ids = first + first[-1:] + self._cut(pair[1], self._most_tokens - len(first))[1:]
        logits = self._session.run(None, self._files.inputs(ids))[0][0] @ self._head[0].T + self._head[1]
        starts, ends = logits[len(first) + 1 : -1].T
        return np.array([(np.maximum.accumulate(starts) + ends).max(initial=-20) - logits[0].sum()])


def _gelu(values: Vectors) -> Vectors:
    """The tanh form, since NumPy has no erf."""
    return np.asarray(values * (0.5 + 0.5 * np.tanh(values * (0.7978846 + 0.0356774 * values * values))))


def opened(kind: Callable[[Path], Model], folder: Path) -> Model:
    """One copy of a model serves every store that a process opens."""
    return cast(Model, _shared(kind, folder))


@lru_cache(maxsize=3)
def _shared(kind: Callable[[Path], object], folder: Path) -> object:
    try:
        return kind(folder)
    except MemoryError:
        raise
    except Exception as error:  # The tokenizer and ONNX Runtime raise bare exceptions.
        raise EncoderError(
            f"The model in {folder} is damaged ({one_line(str(error), 100)}). Delete that folder."
        ) from None
