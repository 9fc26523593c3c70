"""An encoder behind an OpenAI-compatible endpoint."""

from collections.abc import Sequence

from morrow_tui.common.errors import EncoderError
from morrow_tui.common.settings import Settings
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.encoders.server_vectors import embed_in_batches, prefix_for
from morrow_tui.models.endpoints import place
from morrow_tui.models.openai_server import OpenAIServer


class OpenAIEncoder:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = f"openai:{name}"
        self._model = name
        self._prefix = prefix_for(name)
        self._server = OpenAIServer(settings)
        self._client = self._server.client(EncoderError)
        # This API has no digests. Local servers change ports, so only a remote host is part of the identity.
        home = "local" if self._server.local else place(self._server.url)
        self.identity = f"{self.name}@{home}:prefix={self._prefix}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._server.errors_as(EncoderError, self._model):
            return embed_in_batches(self.name, self._prefix, texts, self._request)

    def _request(self, batch: list[str]) -> Sequence[Sequence[float]]:
        # The client's default, base64, is not something every compatible server has.
        reply = self._client.embeddings.create(model=self._model, input=batch, encoding_format="float")
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]
