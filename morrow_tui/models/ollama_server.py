"""What the Ollama chat model, the encoder and discovery share: the server's address, models and errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.settings import Settings
from morrow_tui.models.endpoints import SKIP_PROXY, header_key, is_local, ollama_url, place, quoted


def is_cloud(name: str, entry: dict[str, Any]) -> bool:
    """A local Ollama forwards these models' prompts to a hosted service."""
    return name.endswith((":cloud", "-cloud")) or bool(entry.get("remote_host"))


class OllamaServer:
    def __init__(self, settings: Settings) -> None:
        self.url = ollama_url(settings)
        self.local = is_local(self.url)
        self._settings = settings
        header_key("OLLAMA_API_KEY")

    def http_options(self) -> dict[str, Any]:
        """Neither a proxy variable nor a redirect may carry a local request elsewhere."""
        headers = SKIP_PROXY | self._authorization()
        return {"trust_env": not self.local, "follow_redirects": False, "headers": headers}

    def _authorization(self) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if (key := header_key("OLLAMA_API_KEY")) else {}

    # The next two read the raw replies: the `ollama` client drops `remote_host` and `system`.

    def models(self, timeout: float) -> dict[str, dict[str, Any]]:
        with httpx.Client(timeout=timeout, **self.http_options()) as http:
            listed = http.get(f"{self.url}/api/tags").raise_for_status().json()["models"]
        return {entry["name"].removesuffix(":latest"): entry for entry in listed or ()}

    async def show(self, name: str) -> dict[str, Any]:
        async with httpx.AsyncClient(timeout=None, **self.http_options()) as http:
            response = await http.post(f"{self.url}/api/show", json={"model": name})
        return dict(response.raise_for_status().json())

    def entry(self, name: str, timeout: float) -> dict[str, Any]:
        wanted = name.removesuffix(":latest").casefold()
        return next((entry for key, entry in self.models(timeout).items() if key.casefold() == wanted), {})

    def digest(self, name: str, failure: type[MorrowError]) -> str:
        with self.errors_as(failure, name):
            if entry := self.entry(name, min(10, self._settings.model_timeout)):
                return str(entry["digest"]).removeprefix("sha256:")[:16]
        raise failure(self._refusal(name, 404, ""))

    @contextmanager
    def errors_as(self, failure: type[MorrowError], name: str) -> Iterator[None]:
        import ollama

        server = f"Ollama at {place(self.url)}"
        try:
            yield
        except ollama.ResponseError as error:
            raise failure(self._refusal(name, error.status_code, error.error)) from None
        except httpx.HTTPStatusError as error:
            raise failure(self._refusal(name, error.response.status_code, error.response.text)) from None
        except (ConnectionError, httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL):
            raise failure(
                f"Cannot reach {server}. Start it with `ollama serve`, or set ollama_host."
            ) from None
        except httpx.TimeoutException:
            raise failure(f"{server} did not answer in time. Try again, or raise model_timeout.") from None
        except httpx.HTTPError:
            raise failure(f"{server} dropped the connection. Look at its log, then try again.") from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise failure(f"The reply from {place(self.url)} is not Ollama's. Check ollama_host.") from None

    def _refusal(self, name: str, status: int, detail: object) -> str:
        server, reason = f"Ollama at {place(self.url)}", quoted(detail, self._settings)
        if status == 404:
            return f"{server} has no model {name!r}. Get it with `ollama pull {name}`."
        if status in (401, 403):
            return f"{server} refused access: {reason}. Run `ollama signin`, or set OLLAMA_API_KEY."
        if status in (429, 503):
            return f"{server} is busy or rate-limited: {reason}. Try again in a moment."
        return f"{server} failed to run {name}: {reason}."
