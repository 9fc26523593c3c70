"""The bank's vectors. Those of the built-in encoder ship with Morrow; another encoder's are made once and cached."""

import hashlib
import io
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import write_private
from morrow_tui.common.paths import cache_dir, make_private_dir
from morrow_tui.common.progress import Progress
from morrow_tui.lessons.bank.situations import asides, situations
from morrow_tui.lessons.bank.topics import corrections_for_every_reply, topics
from morrow_tui.models.encoder import PROBE, Encoder, Vectors, same_probe
from morrow_tui.models.encoders.specs import SMALL_IDENTITY

SHIPPED = Path(__file__).with_name("vectors.npz")
_STEP = 128
_LEVELS = 15
"""Each shipped number is one of 31 steps. That is about as fine as the eight-bit encoder's own rounding."""


@cache
def bank_rows() -> dict[str, int]:
    """Every text of the bank, with its row in the matrix of vectors."""
    texts = [PROBE, *asides(), *corrections_for_every_reply()]
    for situation in situations():
        texts += [situation.when, *situation.corrections, *situation.prompts, *situation.near_misses]
    for topic in topics().values():
        texts += [topic.about, *(line.text for line in (*topic.prompts, *topic.corrections))]
    return {text: row for row, text in enumerate(dict.fromkeys(texts))}


@cache
def bank_hash() -> str:
    return hashlib.sha256("\n".join(bank_rows()).encode()).hexdigest()


def known_vectors(identity: str, probe: Vectors) -> Vectors | None:
    """The shipped or cached vectors, which need no encoder."""
    matrix = _shipped(identity)
    matrix = _read(_cache_file(identity)) if matrix is None else matrix
    intact = matrix is not None and len(matrix) == len(bank_rows())
    # The 8-bit MiniLM stands in for the exact one in the shipped file, and the steps are coarse.
    return matrix if matrix is not None and intact and same_probe(matrix[0], probe, 0.97) else None


def bank_vectors(encoder: Encoder, progress: Progress) -> Vectors:
    path, probe = _cache_file(encoder.identity), encoder.embed([PROBE])[0]
    with ExitStack() as stack:
        # One process does the work while others wait. A cache that cannot be written only costs time.
        with suppress(OSError):
            make_private_dir(path.parent)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if (known := known_vectors(encoder.identity, probe)) is not None:
            return known
        return _write(path, embed_bank(encoder, progress).astype(np.float16))


def embed_bank(encoder: Encoder, progress: Progress) -> Vectors:
    texts, batches = list(bank_rows()), []
    for start in range(0, len(texts), _STEP):
        progress("Reading the example bank (once)", start, len(texts))
        batches.append(encoder.embed(texts[start : start + _STEP]))
    progress("Reading the example bank (once)", len(texts), len(texts))
    return np.concatenate(batches)


def scaled_in_place(matrix: Vectors) -> Vectors:
    """As `unit_rows`, without the copies, each of which takes 60 MB."""
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1e-9)[:, None]
    return matrix


def save_shipped(identity: str, matrix: Vectors) -> None:
    steps = np.round(matrix / np.abs(matrix).max(axis=1, keepdims=True) * _LEVELS).astype(np.int8)
    np.savez_compressed(SHIPPED, identity=identity, bank=bank_hash(), steps=steps)


def cached(name: str, compute: Callable[[], Vectors]) -> Vectors:
    """An array that is worked out from the bank, once on each machine. It is read-only."""
    path = cache_dir() / f"bank-{name}-{_files_hash()[:8]}.npy"
    found = _read(path)
    if found is None:
        found = _write(path, compute().astype(np.float32, copy=False))
    return found


@cache
def _files_hash() -> str:
    """Of the bank's files as they stand, since what is worked out depends on their topics and marks too."""
    files = sorted(path for ending in ("toml", "txt") for path in SHIPPED.parent.rglob(f"*.{ending}"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _read(path: Path) -> Vectors | None:
    try:
        return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False), dtype=np.float32)
    except (OSError, ValueError, EOFError):
        return None


def _write(path: Path, matrix: NDArray[Any]) -> Vectors:
    """Returns it as it will be read back. A cache that cannot be written only costs time."""
    np.save(buffer := io.BytesIO(), matrix, allow_pickle=False)
    with suppress(InputError):
        write_private(path, buffer.getvalue())
    return matrix.astype(np.float32, copy=False)


def _shipped(identity: str) -> Vectors | None:
    with np.load(SHIPPED, allow_pickle=False) as shipped:
        if shipped["bank"] != bank_hash() or identity not in (shipped["identity"], SMALL_IDENTITY):
            return None
        steps = shipped["steps"]
    # The second half of the built-in encoder's vector is MiniLM's.
    return scaled_in_place(
        steps[:, steps.shape[1] // 2 if identity == SMALL_IDENTITY else 0 :].astype(np.float32)
    )


def _cache_file(identity: str) -> Path:
    key = hashlib.sha256(f"{identity}\n{bank_hash()}".encode()).hexdigest()[:16]
    return cache_dir() / f"bank-{key}.npy"
