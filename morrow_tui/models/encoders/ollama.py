"""An encoder served by Ollama."""

from collections.abc import Sequence
from functools import cached_property

import ollama

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.settings import Settings
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.encoders.server_vectors import embed_in_batches, prefix_for
from morrow_tui.models.ollama_server import OllamaServer


class OllamaEncoder:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = f"ollama:{name}"
        self._model = name
        self._prefix = prefix_for(name)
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
            return embed_in_batches(self.name, self._prefix, texts, self._request)

    def _request(self, batch: list[str]) -> Sequence[Sequence[float]]:
        return self._client.embed(self._model, batch, truncate=True).embeddings
