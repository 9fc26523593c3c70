"""The proxy's own error replies."""

from aiohttp import web


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"Morrow: {message}")
        self.status = status

    def response(self, path: str) -> web.Response:
        """In the shape that the client shows: Ollama's expect a string, the others an object."""
        as_ollama = path == "/" or (path.startswith("/api/") and "/v1/" not in path)
        error = str(self) if as_ollama else {"message": str(self), "type": "morrow_proxy_error"}
        kind = {"type": "error"} if "/v1/messages" in path else {}
        return web.json_response(kind | {"error": error}, status=self.status)
