"""What the encoders that call a server share: prefixes, batches and a check of what came back."""

from collections.abc import Callable, Sequence

import numpy as np

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.text import storable
from morrow_tui.models.encoder import Vectors, unit_rows

BATCH = 64
# Hosted endpoints refuse more than 8,192 tokens in a text, and a token holds at least one byte.
MAX_TEXT_BYTES = 8000


def prefix_for(model: str) -> str:
    """nomic-embed-text is trained with a task prefix that no server adds. Examples are queries too."""
    return "search_query: " if "nomic-embed-text" in model.lower() else ""


def embed_in_batches(
    name: str, prefix: str, texts: Sequence[str], request: Callable[[list[str]], Sequence[Sequence[float]]]
) -> Vectors:
    # One empty text would fail its whole batch. With no text at all, a probe gives the width.
    inputs = [_fitted(prefix + (text if text.strip() else ".")) for text in texts or [""]]
    rows: list[Sequence[float]] = []
    for start in range(0, len(inputs), BATCH):
        batch = inputs[start : start + BATCH]
        rows += request(batch)
        if len(rows) != start + len(batch):
            raise EncoderError(f"{name} did not return one vector for each text.")
    try:
        vectors = np.array(rows, dtype=np.float32)
    except (ValueError, TypeError):
        raise EncoderError(f"{name} returned vectors of different lengths, or not of numbers.") from None
    if vectors.ndim != 2 or not np.isfinite(vectors).all() or not vectors.any(axis=1).all():
        raise EncoderError(f"{name} returned an empty or invalid vector. Is it an embedding model?")
    return unit_rows(vectors[: len(texts)])


def _fitted(text: str) -> str:
    return storable(text[:MAX_TEXT_BYTES]).encode()[:MAX_TEXT_BYTES].decode(errors="ignore")
