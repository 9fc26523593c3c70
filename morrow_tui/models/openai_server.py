"""An OpenAI-compatible endpoint: its clients and errors, and its chat models."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai
from openai.types.chat import ChatCompletionChunk

from morrow_tui.common.errors import ModelError, MorrowError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import storable
from morrow_tui.models.chat import ONLY_THOUGHT, Message, Reply, strict, with_schema
from morrow_tui.models.endpoints import (
    OPENAI_URL,
    SKIP_PROXY,
    is_cloud,
    is_local,
    openai_key,
    openai_query,
    openai_url,
    place,
    quoted,
)
from morrow_tui.models.streaming import Emit, run_call

REASONING_TOKENS = 8000
_OPTIONAL = ("max_completion_tokens", "max_tokens", "temperature", "seed", "stream_options")
_ABOUT_FORMAT = re.compile(r"response.?format|json.?(schema|object|mode)|structured|grammar", re.IGNORECASE)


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


class OpenAIChat:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = f"openai:{name}"
        self._model = name
        self._settings = settings
        self._server = OpenAIServer(settings)
        self.hosted = not self._server.local or is_cloud(name)
        # Endpoints differ in what they take and do not say so beforehand. Each refusal is learnt once.
        self._refused = {"max_tokens"} if self._server.url == OPENAI_URL else set()
        # Nor do they say that a model's thoughts count against `max_tokens`.
        self._thinks = False

    def identity(self) -> str:
        return f"{self.name}@{place(self._server.url)}"

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        cancel: threading.Event | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        plain = [{"role": message["role"], "content": storable(message["content"])} for message in messages]
        options = {"max_tokens": max_tokens, "temperature": temperature, "seed": seed}
        while True:
            had_room = self._thinks or "max_tokens" in self._refused or not max_tokens
            with self._server.errors_as(ModelError, self._model):
                text, (finish, usage) = run_call(
                    lambda emit: self._stream(plain, schema, options, emit),
                    name=self.name,
                    timeout=self._settings.model_timeout,
                    cancel=cancel,
                    on_text=on_text,
                )
            reply = Reply(text, finish == "length", *usage)
            if reply.spoken or not reply.cut_off:
                return reply
            if had_room:
                raise ModelError(f"{self.name} {ONLY_THOUGHT}")
            self._thinks = True

    async def _stream(
        self, messages: list[Message], schema: dict[str, Any] | None, options: dict[str, Any], emit: Emit
    ) -> tuple[str, tuple[int, ...]]:
        async with self._server.async_client(ModelError) as client:
            while True:
                request = self._request(messages, schema, options)
                try:
                    stream = await client.chat.completions.create(model=self._model, stream=True, **request)
                except openai.APIStatusError as error:
                    if not (feature := _refused_feature(error, request)):
                        raise
                    self._refused.add(feature)
                else:
                    async with stream:
                        return await self._read(stream, emit)

    def _request(
        self, messages: list[Message], schema: dict[str, Any] | None, options: dict[str, Any]
    ) -> dict[str, Any]:
        request = options | {"messages": messages, "stream_options": {"include_usage": True}}
        if options["max_tokens"] and "max_tokens" in self._refused:
            # Its successor also counts reasoning, which would leave a short answer no room.
            request["max_completion_tokens"] = options["max_tokens"] + REASONING_TOKENS
        if options["max_tokens"] and self._thinks:
            request["max_tokens"] = options["max_tokens"] + REASONING_TOKENS
        if schema is not None and "json_schema" not in self._refused:
            closed = strict(schema)
            described = {"name": "reply", "schema": closed or schema, "strict": closed is not None}
            request["response_format"] = {"type": "json_schema", "json_schema": described}
        elif schema is not None:
            request["messages"] = with_schema(messages, schema)
            if "json_object" not in self._refused:
                request["response_format"] = {"type": "json_object"}
        return {
            key: value for key, value in request.items() if value is not None and key not in self._refused
        }

    async def _read(
        self, stream: openai.AsyncStream[ChatCompletionChunk], emit: Emit
    ) -> tuple[str, tuple[int, ...]]:
        finish, refusal, heard = "", "", False
        usage: tuple[int, ...] = ()
        async for chunk in stream:
            heard = True
            if chunk.usage:
                usage = (chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
            for choice in (chunk.choices or ())[:1]:
                finish = choice.finish_reason or finish
                if choice.delta:
                    refusal += choice.delta.refusal or ""
                    emit(_text_of(choice.delta.content))
        if refusal or finish == "content_filter":
            reason = quoted(refusal or "its content filter stopped the answer", self._settings)
            raise ModelError(f"{self.name} refused: {reason}. Reword the text, or choose another model.")
        if not heard:
            raise ModelError(self._server.not_compatible())
        if finish in ("", "error"):
            raise ModelError(f"{self.name} stopped in the middle of its answer. Try again.")
        return finish, usage


def _text_of(content: Any) -> str:
    """Some endpoints stream a list of typed parts in place of a string."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return "" + (content or "")


def _refused_feature(error: openai.APIStatusError, request: dict[str, Any]) -> str:
    """The part of the request to do without next time, or nothing if the error is about something else."""
    said = str(error.body or error.message)
    malformed = error.status_code in (400, 422)
    if malformed:
        # A message may go on to name other parameters, so the first one named is the culprit.
        named = [(said.find(key), key) for key in _OPTIONAL if key in request and key in said]
        if named:
            return min(named)[1]
    if "response_format" in request and error.status_code in (400, 404, 422, 500, 501):
        return str(request["response_format"]["type"]) if _ABOUT_FORMAT.search(said) else ""
    return ""
