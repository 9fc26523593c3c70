"""What Morrow needs from a frozen text encoder."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
PROBE = "Seven herons waited by the old canal while the baker counted 42 loaves."
"""Embedded and kept beside stored vectors: another model gives another vector, even under the same name."""


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """The spec that opens it: `builtin`, `ollama:NAME` and so on."""

    @property
    def identity(self) -> str:
        """Differs whenever its vectors would: a file hash, a digest, a prefix."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit-length row for each text, whatever else is in the batch."""


def unit_rows(rows: Vectors) -> Vectors:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-9), dtype=np.float32)


def same_probe(first: Vectors, second: Vectors, least: float = 0.985) -> bool:
    """Eight-bit arithmetic rounds a little differently from one processor to the next."""
    return first.shape == second.shape and float(first @ second) > least
