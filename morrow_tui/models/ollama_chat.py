"""A chat model served by Ollama."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import ollama

from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import storable
from morrow_tui.models.chat import ONLY_THOUGHT, Message, Reply
from morrow_tui.models.ollama_server import OllamaServer, is_cloud
from morrow_tui.models.schemas import with_schema
from morrow_tui.models.streaming import Emit, run_call

MIN_CONTEXT = 4096
DEFAULT_REPLY_TOKENS = 3000
THINKING_TOKENS = 2000
_READ_IN_A_TIMEOUT = 8000
"""Characters. A model on a processor is silent for minutes while it reads a long prompt."""


class OllamaChat:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = f"ollama:{name}"
        self._model = name
        self._timeout = settings.model_timeout
        self._server = OllamaServer(settings)
        self._shown: dict[str, Any] | None = None

    @cached_property
    def hosted(self) -> bool:
        if not self._server.local:
            return True
        entry = {}
        # A cloud model can be copied under any name. A server that is down sends nothing anywhere.
        with contextlib.suppress(ModelError), self._server.errors_as(ModelError, self._model):
            entry = self._server.entry(self._model, timeout=2)
        return is_cloud(self._model, entry)

    def identity(self) -> str:
        return f"{self.name}@{self._server.digest(self._model, ModelError)}"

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
        # Only these two keys go on: the client would read an `images` entry as a path on this machine.
        plain = [{"role": message["role"], "content": storable(message["content"])} for message in messages]
        options = {"num_predict": max_tokens, "temperature": temperature, "seed": seed}
        size = sum(len(message["content"]) for message in plain)
        with self._server.errors_as(ModelError, self._model):
            text, last = run_call(
                lambda emit: self._stream(plain, schema, options, emit),
                name=self.name,
                timeout=self._timeout * (1 + size // _READ_IN_A_TIMEOUT),
                cancel=cancel,
                on_text=on_text,
            )
        reply = Reply(text, last.done_reason == "length", last.prompt_eval_count, last.eval_count)
        if reply.cut_off and not reply.spoken:
            raise ModelError(f"{self.name} {ONLY_THOUGHT}")
        return reply

    async def _stream(
        self, messages: list[Message], schema: dict[str, Any] | None, options: dict[str, Any], emit: Emit
    ) -> ollama.ChatResponse:
        if self._shown is None:
            self._shown = await self._server.show(self._model)
        request = self._request(self._shown, messages, schema, options)
        async with ollama.AsyncClient(self._server.url, **self._server.http_options()) as client:
            async for part in await client.chat(self._model, stream=True, **request):
                if part.message.content or part.message.thinking:
                    emit(part.message.content or "")
                if part.done:
                    return ollama.ChatResponse.model_validate(part)
        raise ModelError(f"{self.name} stopped in the middle of its answer. Try again.")

    def _request(
        self,
        shown: dict[str, Any],
        messages: list[Message],
        schema: dict[str, Any] | None,
        options: dict[str, Any],
    ) -> dict[str, Any]:
        if shown.get("system") and messages[0]["role"] == "system":
            # A leading system message would otherwise replace the Modelfile's own.
            messages = [
                {"role": "system", "content": f"{shown['system']}\n\n{messages[0]['content']}"},
                *messages[1:],
            ]
        reply_tokens = options["num_predict"] or DEFAULT_REPLY_TOKENS
        think: bool | str | None = None
        if "thinking" in (shown.get("capabilities") or ()):
            # Thoughts would use up the reply's tokens. gpt-oss cannot stop thinking, only think less.
            think = "low" if (shown.get("details") or {}).get("family") == "gptoss" else False
            reply_tokens += THINKING_TOKENS if think else 0
        if think is not None or is_cloud(self._model, shown):
            messages = with_schema(messages, schema)  # These may ignore `format`.
        options = options | {
            "num_predict": reply_tokens,
            "num_ctx": self._context(shown, messages, reply_tokens),
        }
        if schema is not None:
            # JSON must repeat its quotes and commas; penalised for that, small models write stray marks.
            options["repeat_penalty"] = 1.0
        chosen = {key: value for key, value in options.items() if value is not None}
        return {"messages": messages, "format": schema, "think": think, "options": chosen}

    def _context(self, shown: dict[str, Any], messages: list[Message], reply_tokens: int) -> int:
        """Room for prompt and reply, since Ollama silently drops turns that overflow."""
        size = sum(len(message["content"].encode()) + 16 for message in messages)
        facts = shown.get("model_info") or {}
        longest = int(facts.get(f"{facts.get('general.architecture')}.context_length") or 2**17)
        # A token holds 3 to 5 bytes: room is made by the low guess, and a prompt refused by the high one.
        if size // 5 > longest:
            raise ModelError(f"The text is too long for {self.name}, which reads {longest:,} tokens at most.")
        # Powers of two, because every change of size reloads the model.
        return min(longest, max(MIN_CONTEXT, 1 << (size // 3 + reply_tokens).bit_length()))
