"""An Ollama server: its address, models and errors, and its chat models."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx

from morrow_tui.common.errors import ModelError, MorrowError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import storable
from morrow_tui.models.chat import ONLY_THOUGHT, BrokenOffError, Message, Reply, with_schema
from morrow_tui.models.endpoints import SKIP_PROXY, header_key, is_cloud, is_local, ollama_url, place, quoted
from morrow_tui.models.streaming import Emit, run_call

if TYPE_CHECKING:
    import ollama

MIN_CONTEXT = 4096
DEFAULT_REPLY_TOKENS = 3000
THINKING_TOKENS = 2000
_READ_IN_A_TIMEOUT = 8000
"""Characters. A model on a processor is silent for minutes while it reads a long prompt."""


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
    ) -> "ollama.ChatResponse":
        import ollama

        if self._shown is None:
            self._shown = await self._server.show(self._model)
        request = self._request(self._shown, messages, schema, options)
        async with ollama.AsyncClient(self._server.url, **self._server.http_options()) as client:
            try:
                async for part in await client.chat(self._model, stream=True, **request):
                    if part.message.content or part.message.thinking:
                        emit(part.message.content or "")
                    if part.done:
                        return ollama.ChatResponse.model_validate(part)
            except ollama.ResponseError as error:
                if "token repeat limit" not in error.error:  # Older servers just end the stream.
                    raise
        raise BrokenOffError(f"{self.name} stopped in the middle of its answer. Try again.")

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
