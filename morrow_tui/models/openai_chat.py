"""A chat model behind an OpenAI-compatible endpoint."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import Any

import openai
from openai.types.chat import ChatCompletionChunk

from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import storable
from morrow_tui.models.chat import ONLY_THOUGHT, Message, Reply
from morrow_tui.models.endpoints import OPENAI_URL, place, quoted
from morrow_tui.models.openai_server import OpenAIServer
from morrow_tui.models.schemas import strict, with_schema
from morrow_tui.models.streaming import Emit, run_call

REASONING_TOKENS = 8000
_OPTIONAL = ("max_completion_tokens", "max_tokens", "temperature", "seed", "stream_options")
_ABOUT_FORMAT = re.compile(r"response.?format|json.?(schema|object|mode)|structured|grammar", re.IGNORECASE)


class OpenAIChat:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = f"openai:{name}"
        self._model = name
        self._settings = settings
        self._server = OpenAIServer(settings)
        self.hosted = not self._server.local or name.endswith((":cloud", "-cloud"))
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
