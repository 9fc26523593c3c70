"""Encoders behind a server, Ollama's or an OpenAI-compatible one. Each client library loads only when it is chosen."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import storable
from morrow_tui.models.encoder import Vectors, unit_rows
from morrow_tui.models.endpoints import place

BATCH = 64
# Hosted endpoints refuse more than 8,192 tokens in a text, and a token holds at least one byte.
MAX_TEXT_BYTES = 8000


class OllamaEncoder:
    def __init__(self, name: str, settings: Settings) -> None:
        import ollama

        from morrow_tui.models.ollama_server import OllamaServer

        self.name = f"ollama:{name}"
        self._model = name
        self._prefix = _prefix_for(name)
        self._server = OllamaServer(settings)
        self._client = ollama.Client(
            self._server.url, timeout=settings.model_timeout, **self._server.http_options()
        )

    @cached_property
    def identity(self) -> str:
        # Without the name: `minilm` and `minilm:latest` are the same weights.
        return f"ollama:{self._server.digest(self._model, EncoderError)}:prefix={self._prefix}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._server.errors_as(EncoderError, self._model):
            return _embed_in_batches(self.name, self._prefix, texts, self._request)

    def _request(self, batch: list[str]) -> Sequence[Sequence[float]]:
        return self._client.embed(self._model, batch, truncate=True).embeddings


class OpenAIEncoder:
    def __init__(self, name: str, settings: Settings) -> None:
        from morrow_tui.models.openai_server import OpenAIServer

        self.name = f"openai:{name}"
        self._model = name
        self._prefix = _prefix_for(name)
        self._server = OpenAIServer(settings)
        self._client = self._server.client(EncoderError)
        # This API has no digests. Local servers change ports, so only a remote host is part of the identity.
        home = "local" if self._server.local else place(self._server.url)
        self.identity = f"{self.name}@{home}:prefix={self._prefix}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._server.errors_as(EncoderError, self._model):
            return _embed_in_batches(self.name, self._prefix, texts, self._request)

    def _request(self, batch: list[str]) -> Sequence[Sequence[float]]:
        # The client's default, base64, is not something every compatible server has.
        reply = self._client.embeddings.create(model=self._model, input=batch, encoding_format="float")
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]


def _prefix_for(model: str) -> str:
    """nomic-embed-text is trained with a task prefix that no server adds. Examples are queries too."""
    return "search_query: " if "nomic-embed-text" in model.lower() else ""


def _embed_in_batches(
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
