"""The bank's vectors, cached on disk for each encoder and each edition of the bank."""

import hashlib
import io
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import write_private
from morrow_tui.common.paths import cache_dir, make_private_dir
from morrow_tui.common.progress import Progress
from morrow_tui.models.encoder import PROBE, Encoder, Vectors, same_probe
from morrow_tui.teach.bank.situations import asides, bank_hash, situations

_STEP = 128


def bank_texts() -> list[str]:
    groups = [(s.when, *s.corrections, *s.prompts, *s.near_misses) for s in situations()]
    return list(dict.fromkeys([PROBE, *(text for group in groups for text in group), *asides()]))


def cached_bank_vectors(identity: str, probe: Vectors) -> dict[str, Vectors] | None:
    texts = bank_texts()
    try:
        matrix = np.load(_cache_file(identity), allow_pickle=False).astype(np.float32)
    except (OSError, ValueError, EOFError):
        return None
    intact = len(matrix) == len(texts) and same_probe(matrix[0], probe)
    return dict(zip(texts, matrix, strict=True)) if intact else None


def bank_vectors(encoder: Encoder, progress: Progress) -> dict[str, Vectors]:
    path, probe = _cache_file(encoder.identity), encoder.embed([PROBE])[0]
    with ExitStack() as stack:
        # One process does the work while others wait. A cache that cannot be written only costs time.
        with suppress(OSError):
            make_private_dir(path.parent)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        if cached := cached_bank_vectors(encoder.identity, probe):
            return cached
        texts = bank_texts()
        matrix = _embed_all(texts, encoder, progress).astype(np.float16)
        np.save(buffer := io.BytesIO(), matrix, allow_pickle=False)
        with suppress(InputError):
            write_private(path, buffer.getvalue())
    return dict(zip(texts, matrix.astype(np.float32), strict=True))


def _embed_all(texts: list[str], encoder: Encoder, progress: Progress) -> Vectors:
    by_length = sorted(texts, key=len)
    vectors: dict[str, Vectors] = {}
    for start in range(0, len(texts), _STEP):
        progress("Reading the situation bank (once)", start, len(texts))
        batch = by_length[start : start + _STEP]
        vectors.update(zip(batch, encoder.embed(batch), strict=True))
    progress("Reading the situation bank (once)", len(texts), len(texts))
    return np.array([vectors[text] for text in texts])


def _cache_file(identity: str) -> Path:
    key = hashlib.sha256(f"{identity}\n{bank_hash()}".encode()).hexdigest()[:16]
    return cache_dir() / f"bank-{key}.npy"
