"""Sentence encoders that run in this process, on ONNX Runtime."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from morrow_tui.common.errors import EncoderError, InputError
from morrow_tui.common.excerpts import Excerpt
from morrow_tui.common.files import write_private
from morrow_tui.common.paths import cache_dir
from morrow_tui.common.text import one_line, storable
from morrow_tui.models.encoder import PROBE, Vectors, unit_rows
from morrow_tui.models.encoders.bert_files import BertFiles, first_position
from morrow_tui.models.encoders.declared import Usage, declared_usage, read_config

MAX_TOKENS = 256
_MAX_CHARACTERS = MAX_TOKENS * 8
_CORES = min(4, os.cpu_count() or 1)
_WAITING = 256
_GRAPH_EDITION = 2
Read = TypeVar("Read")


class LocalEncoder:
    """Each text is run alone, so that its vector never depends on a batch. Texts share out the cores."""

    identity: str
    centre: Vectors | None = None

    def __init__(self, name: str, folder: Path, usage: Usage | None) -> None:
        self.name, self._usage = name, usage or declared_usage(folder)
        self._token_ids = load_tokenizer(folder / "tokenizer.json")
        self._most_tokens = MAX_TOKENS

    @property
    def reads_excerpts(self) -> bool:
        return self._usage.pooling == "mean"

    def embed(self, texts: Sequence[str]) -> Vectors:
        return _side_by_side([self], texts)

    def vector(self, text: str) -> Vectors:
        return self._finished(self._read(text))

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """For one text and excerpts of it, in one pass. An excerpt is the mean of its own tokens' states."""
        ids = self._ids(_whole_of(texts[0]))
        states, rows = self._states(ids), []
        for text in texts:
            if not isinstance(text, Excerpt):
                rows.append(self._finished(states))
            elif states.ndim == 2 and (places := self._places(text, ids)):
                rows.append(self._finished(states[places]))
            else:
                rows.append(self.vector(text))
        return np.array(rows)

    def _places(self, excerpt: Excerpt, ids: list[int]) -> list[int]:
        """Empty if most of its tokens are missing, as when the whole was cut."""
        whole, places, missing = "".join(map(chr, ids)), list[int](), 0
        for piece in excerpt.pieces:
            own = "".join(map(chr, self._token_ids(storable(piece))[1:-1]))
            if own in whole:
                places += range(whole.find(own), whole.find(own) + len(own))
            else:
                missing += len(own)
        return places if len(places) >= missing else []

    def _finished(self, states: Vectors) -> Vectors:
        vector = unit_rows(self._usage.pooled(states) if states.ndim == 2 else states)
        return vector if self.centre is None else unit_rows(vector - self.centre)

    def _read(self, text: str) -> Vectors:
        return self._states(self._ids(text))

    def _ids(self, text: str) -> list[int]:
        ids = self._token_ids(self._usage.prefix + storable(text[:_MAX_CHARACTERS]))
        return ids if len(ids) <= self._most_tokens else ids[: self._most_tokens - 1] + ids[-1:]

    def _states(self, ids: list[int]) -> Vectors:
        raise NotImplementedError


class OnnxEncoder(LocalEncoder):
    """A model that was exported to ONNX by its publisher."""

    def __init__(self, name: str, folder: Path, model: Path, usage: Usage | None = None) -> None:
        with _reported(folder):
            super().__init__(name, folder, usage)
            # Two models of one size are told apart by the store's probe vector, which is cheaper than a hash.
            self.identity = f"onnx:{model.stat().st_size}{self._usage.mark}"
            self._session = _session(model)
            self._inputs = {entry.name: "int32" in entry.type for entry in self._session.get_inputs()}
            self._first_position = first_position(read_config(folder / "config.json"))
            self.vector(PROBE)

    def _states(self, ids: list[int]) -> Vectors:
        known = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": [0] * len(ids),
            "position_ids": range(self._first_position, self._first_position + len(ids)),
        }
        feed = {
            key: np.array([known[key]], np.int32 if short else np.int64)
            for key, short in self._inputs.items()
        }
        return np.asarray(self._session.run(None, feed)[0][0])


class BertEncoder(LocalEncoder):
    """A BERT-family model, from its safetensors. `eight_bit` weights are quicker, and a quarter of the size."""

    def __init__(
        self, name: str, folder: Path, usage: Usage | None = None, *, eight_bit: bool = False
    ) -> None:
        with _reported(folder):
            super().__init__(name, folder, usage)
            self._files = BertFiles(folder)
            self.identity = (
                f"bert{8 if eight_bit else 32}:{self._files.path.stat().st_size}{self._usage.mark}"
            )
            self._most_tokens = min(MAX_TOKENS, len(self._files.positions))
            self._session = cached_session(self._files, eight_bit)

    def _states(self, ids: list[int]) -> Vectors:
        return np.asarray(self._session.run(None, self._files.inputs(ids))[0][0])


class JoinedEncoder:
    """Several encoders as one, with their vectors end to end. They read a text at the same time."""

    def __init__(self, name: str, parts: Sequence[LocalEncoder]) -> None:
        self.name, self.parts = name, parts
        self.identity = "+".join(part.identity for part in parts)

    @property
    def reads_excerpts(self) -> bool:
        return all(part.reads_excerpts for part in self.parts)

    def embed(self, texts: Sequence[str]) -> Vectors:
        return _side_by_side(self.parts, texts)


def _whole_of(text: str) -> str:
    return text.whole if isinstance(text, Excerpt) else text


def _side_by_side(parts: Sequence[LocalEncoder], texts: Sequence[str]) -> Vectors:
    passes: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        passes.setdefault(_whole_of(text), []).append(text)
    results = iter(run_all([(part.vectors, group) for group in passes.values() for part in parts]))
    found: dict[str, Vectors] = {}
    for group in passes.values():
        found.update(zip(group, np.hstack([next(results) for _ in parts]), strict=True))
    return unit_rows(np.array([found[text] for text in texts])) if texts else np.zeros(0, np.float32)


def run_all(jobs: Sequence[tuple[Callable[[Read], Vectors], Read]]) -> list[Vectors]:
    if len(jobs) < 2 or _CORES == 1:
        return [work(text) for work, text in jobs]
    # A job that waits in the pool takes more memory than its result.
    batches = (jobs[start : start + _WAITING] for start in range(0, len(jobs), _WAITING))
    return [
        done for batch in batches for done in _workers(os.getpid()).map(lambda job: job[0](job[1]), batch)
    ]


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_CORES, "encoder")


def _session(model: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def cached_session(files: BertFiles, eight_bit: bool) -> Any:
    status = files.path.stat()
    stamp = f"{_GRAPH_EDITION}-{status.st_size}-{status.st_mtime_ns}-{8 if eight_bit else 32}"
    path = cache_dir() / f"graph-{stamp}.onnx"
    with suppress(Exception):  # Missing or damaged. ONNX Runtime raises bare exceptions.
        return _session(path)
    from morrow_tui.models.encoders.bert_graph import build_graph

    graph = build_graph(files, eight_bit=eight_bit)
    with suppress(InputError):  # A cache that cannot be written only costs time.
        write_private(path, graph)
    return _session(graph)


@contextmanager
def _reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # The tokenizer and ONNX Runtime raise bare exceptions.
        cause = f"it needs or lacks {error}" if isinstance(error, KeyError) else one_line(str(error), 140)
        advice = (
            "Delete that folder, then run `morrow doctor` to fetch it again."
            if folder.is_relative_to(cache_dir())
            else "Copy its files again, or set another encoder."
        )
        raise EncoderError(
            f"The encoder in {folder} is damaged or cannot be used ({cause}). {advice}"
        ) from None


def load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    """From text to token ids with the special tokens, never padded or cut, whatever the file asks for.

    It works under either API of `tokenizers`, which training's libraries hold below 1.0.
    """
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
    return lambda text: list(tokenizer.encode(text, add_special_tokens=True).ids)
