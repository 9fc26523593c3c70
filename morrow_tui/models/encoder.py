"""What Morrow needs from a frozen text encoder, and how a setting names one."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings

Vectors = NDArray[np.float32]
PROBE = "Seven herons waited by the old canal while the baker counted 42 loaves."
"""Embedded and kept beside stored vectors: another model gives another vector, even under the same name."""


class Encoder(Protocol):
    @property
    def name(self) -> str:
        """The spec that opens it: `builtin`, `folder:PATH`, `ollama:NAME` or `openai:NAME`."""

    @property
    def identity(self) -> str:
        """Differs whenever its vectors would: a file hash, a digest, a prefix."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit-length row for each text, whatever else is in the batch."""


def unit_rows(rows: Vectors) -> Vectors:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-9), dtype=np.float32)


def same_probe(first: Vectors, second: Vectors) -> bool:
    return first.shape == second.shape and float(first @ second) > 0.995


def open_encoder(settings: Settings, *, download: bool = True, progress: Progress = no_progress) -> Encoder:
    kind, argument = encoder_parts(settings.encoder)
    if kind == "builtin":
        from morrow_tui.models.onnx_encoder import builtin_encoder

        return builtin_encoder(download=download, progress=progress)
    if kind == "folder":
        from morrow_tui.models.onnx_encoder import folder_encoder

        return folder_encoder(Path(os.path.expanduser(argument)))
    if kind == "ollama":
        from morrow_tui.models.ollama_encoder import OllamaEncoder

        return OllamaEncoder(argument, settings)
    from morrow_tui.models.openai_encoder import OpenAIEncoder

    return OpenAIEncoder(argument, settings)


def encoder_parts(spec: str) -> tuple[str, str]:
    kind, _, argument = spec.partition(":")
    if spec != "builtin" and not (argument and kind in ("folder", "ollama", "openai")):
        raise InputError(f"Unknown encoder {spec!r}. Use builtin, folder:PATH, ollama:NAME or openai:NAME.")
    return kind, argument
