"""Stand-ins for language models, for faults and speed.

`ScriptedModel` is a ChatModel in process. `FakeModelServer` speaks Ollama's and OpenAI's HTTP contracts:

    with FakeModelServer("Hello", Fault(status=429)) as server:
        open_chat_model("openai:fake", server.settings())

Both play a script, one step for each call, and repeat the last step. A step is a text, a dict (sent as JSON)
or a function that returns a step. `ScriptedModel` also takes a Reply or an exception, the server a `Fault`.
"""

import json
import select
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import words_only
from morrow_tui.models.chat import Reply
from morrow_tui.models.encoder import unit_rows


def word_vectors(texts, width=256):
    """Unit vectors that are near when texts share words."""
    rows = np.zeros((len(texts), width), dtype=np.float32)
    for row, text in zip(rows, texts, strict=True):
        for word in words_only(text).split():
            row[zlib.crc32(word.encode()) % width] += 1
    return unit_rows(rows)


def next_step(script, request):
    step = script.pop(0) if len(script) > 1 else script[0]
    step = step(request) if callable(step) else step
    return json.dumps(step) if isinstance(step, dict | list) else step


def in_pieces(text):
    return [text[start : start + 16] for start in range(0, len(text), 16)]


class ScriptedModel:
    """A function step is given the messages. `calls` holds each call's messages and options."""

    def __init__(self, *script, name="openai:scripted", hosted=True):
        self.script = list(script)
        self.name = name
        self.hosted = hosted
        self.calls = []

    def identity(self):
        return f"{self.name}@scripted"

    def complete(self, messages, *, cancel=None, on_text=None, **options):
        stop_if_cancelled(cancel)
        self.calls.append({"messages": list(messages), **options})
        step = next_step(self.script, messages)
        if isinstance(step, BaseException):
            raise step
        reply = step if isinstance(step, Reply) else Reply(step)
        for piece in in_pieces(reply.text):
            stop_if_cancelled(cancel)
            if on_text:
                on_text(piece)
        return reply


@dataclass(frozen=True)
class Fault:
    """A reply that goes wrong: an error `status`, a `raw` body, or `text` followed by a bad `end`."""

    text: str = ""
    end: str = "stop"
    """`stop`, `length`, `content_filter`, `refusal`, `error` (in the stream), `drop` or `hang`."""
    status: int = 200
    message: str = "scripted failure"
    code: str | None = None
    raw: str | None = None
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict


class FakeModelServer(ThreadingHTTPServer):
    """A function step is given the request's body. `embed_script` is played to embedding requests."""

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = list(script) or ["OK"]
        self.embed_script = [None]
        self.models = [{"name": "fake:latest", "digest": "d1" * 32, "details": {"family": "llama"}}]
        self.shown = {"capabilities": ["completion"]}
        self.requests = []
        self.hanging = threading.Event()
        self.client_left = threading.Event()
        self.closing = threading.Event()

    def settings(self, **changes):
        return Settings(**{"ollama_host": self.url, "openai_base_url": f"{self.url}/v1", **changes})

    @property
    def chats(self):
        return [request.body for request in self.requests if "messages" in request.body]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(Request(self.path, headers, body))
        try:
            self.route(body)
        except ConnectionError:
            self.server.client_left.set()

    do_GET = do_POST

    @property
    def openai(self):
        return self.path.startswith("/v1/")

    def route(self, body):
        if self.path in ("/api/chat", "/v1/chat/completions"):
            step = next_step(self.server.script, body)
            self.play(step if isinstance(step, Fault) else Fault(step))
        elif self.path in ("/api/embed", "/v1/embeddings"):
            step = next_step(self.server.embed_script, body)
            self.play(step) if isinstance(step, Fault) else self.send(step or self.vectors(body["input"]))
        elif self.path == "/api/tags":
            self.send({"models": self.server.models})
        elif self.path == "/api/show":
            self.send(self.server.shown)
        elif self.path == "/v1/models":
            self.send({"object": "list", "data": [{"id": model["name"]} for model in self.server.models]})
        else:
            self.send("404 page not found", 404)

    def vectors(self, texts):
        rows = (word_vectors(texts) * 3).tolist()
        if not self.openai:
            return {"embeddings": rows}
        # In reverse, since only `index` promises the order.
        return {"data": [{"index": index, "embedding": row} for index, row in enumerate(rows)][::-1]}

    def send(self, body, status=200, headers=None):
        self.begin(status, {"content-type": "application/json", "retry-after-ms": "1", **(headers or {})})
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def play(self, fault):
        error = {"error": {"message": fault.message, "code": fault.code} if self.openai else fault.message}
        if fault.raw is not None or fault.status != 200:
            return self.send(error if fault.raw is None else fault.raw, fault.status, fault.headers)
        if fault.text or fault.end != "hang":
            self.begin(200, {"content-type": "text/event-stream" if self.openai else "application/x-ndjson"})
        for piece in in_pieces(fault.text):
            self.chunk({"content": piece})
        if fault.end == "hang":
            self.hang()
        elif fault.end == "error":
            self.event(error)
        elif fault.end == "refusal":
            self.chunk({"refusal": fault.message})
            self.finish_with("stop")
        elif fault.end != "drop":
            self.finish_with(fault.end)

    def chunk(self, delta):
        if self.openai:
            self.event({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        else:
            self.event({"message": {"role": "assistant", **delta}, "done": False})

    def finish_with(self, reason):
        if self.openai:
            self.event({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
            self.event({"choices": [], "usage": {"prompt_tokens": 7}})
            self.wfile.write(b"data: [DONE]\n\n")
        else:
            message = {"role": "assistant", "content": ""}
            self.event({"message": message, "done": True, "done_reason": reason, "prompt_eval_count": 7})

    def event(self, data):
        self.wfile.write(
            (f"data: {json.dumps(data)}\n\n" if self.openai else f"{json.dumps(data)}\n").encode()
        )

    def hang(self):
        self.server.hanging.set()
        while not self.server.closing.is_set():
            if select.select([self.connection], [], [], 0.02)[0]:
                return self.server.client_left.set()
