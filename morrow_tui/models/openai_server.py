"""What the OpenAI-compatible chat model and encoder share: the endpoint's clients and errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai

from morrow_tui.common.errors import ModelError, MorrowError
from morrow_tui.common.settings import Settings
from morrow_tui.models.endpoints import (
    OPENAI_URL,
    SKIP_PROXY,
    is_local,
    openai_key,
    openai_query,
    openai_url,
    place,
    quoted,
)


class OpenAIServer:
    def __init__(self, settings: Settings) -> None:
        self.url = openai_url(settings)
        self.local = is_local(self.url)
        self._settings = settings
        # Neither a proxy variable nor a redirect may carry a local request elsewhere.
        self._http: dict[str, Any] = {"trust_env": not self.local, "follow_redirects": not self.local}
        # The client takes these from the environment, but they are nobody's business except OpenAI's.
        is_openai = (urlsplit(self.url).hostname or "").endswith(".openai.com")
        withheld = (
            {} if is_openai else dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
        )
        self._address: dict[str, Any] = {
            "base_url": self.url,
            "default_query": openai_query(settings),
            "default_headers": SKIP_PROXY | withheld,
        }

    def client(self, failure: type[MorrowError]) -> openai.OpenAI:
        return openai.OpenAI(
            api_key=self._key(failure),
            **self._address,
            timeout=self._settings.model_timeout,
            http_client=openai.DefaultHttpxClient(**self._http),
        )

    def async_client(self, failure: type[MorrowError]) -> openai.AsyncOpenAI:
        """With no timeout of its own, which it would retry: `run_call` keeps the time."""
        return openai.AsyncOpenAI(
            api_key=self._key(failure),
            **self._address,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(**self._http),
        )

    def model_names(self) -> list[str]:
        """The newest first, where the endpoint dates them."""
        with self.errors_as(ModelError, "a list of models"), self.client(ModelError) as client:
            listed = (
                client.with_options(timeout=min(15, self._settings.model_timeout)).models.list().data or []
            )
            return [
                model.id for model in sorted(listed, key=lambda model: -(getattr(model, "created", 0) or 0))
            ]

    def _key(self, failure: type[MorrowError]) -> str:
        if self.url == OPENAI_URL and not openai_key(self._settings):
            raise failure(f"{place(self.url)} needs a key. Set {self._settings.openai_key_variable}.")
        # Local servers need no key, but the client does, and must not fall back on another variable's.
        return openai_key(self._settings) or "none"

    @contextmanager
    def errors_as(self, failure: type[MorrowError], model: str) -> Iterator[None]:
        server = place(self.url)
        try:
            yield
        except openai.APITimeoutError:
            raise failure(f"{server} did not answer in time. Try again, or raise model_timeout.") from None
        except openai.APIConnectionError:
            raise failure(
                f"Cannot reach {server}, or it dropped the connection. Check it and openai_base_url."
            ) from None
        except openai.APIError as error:
            raise failure(self._refusal(error, model)) from None
        except (openai.OpenAIError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise failure(self.not_compatible()) from None

    def not_compatible(self) -> str:
        return f"The reply from {place(self.url)} is not in OpenAI's format. Check openai_base_url."

    def _refusal(self, error: openai.APIError, model: str) -> str:
        server, status = place(self.url), getattr(error, "status_code", None)
        detail = error.body.get("message") if isinstance(error.body, dict) else error.body
        reason = quoted(detail or error.message, self._settings)
        if status in (401, 403):
            return f"{server} refused access: {reason}. Check {self._settings.openai_key_variable}."
        if status == 402 or "insufficient_quota" in (error.code, error.type):
            return f"The account at {server} has no credit left: {reason}. Check its billing."
        if status == 429:
            return f"{server} is rate-limiting requests: {reason}. Wait a little, then try again."
        if status == 404:
            return (
                f"{server} does not serve {model!r}: {reason}. "
                "Check the name after openai:, and openai_base_url, which usually ends in /v1."
            )
        return f"{server} failed to run {model}: {reason}."
