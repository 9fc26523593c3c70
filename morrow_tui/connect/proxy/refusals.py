"""The proxy's own error replies."""

from aiohttp import web


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"Morrow: {message}")
        self.status = status

    def response(self, path: str) -> web.Response:
        """In the shape that the client shows: Ollama's expect a string, OpenAI's an object."""
        as_ollama = path == "/" or (path.startswith("/api/") and "/v1/" not in path)
        error = str(self) if as_ollama else {"message": str(self), "type": "morrow_proxy_error"}
        return web.json_response({"error": error}, status=self.status)
