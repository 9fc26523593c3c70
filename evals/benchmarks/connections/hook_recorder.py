"""A loopback stand-in for Anthropic's, OpenAI's and Google's model APIs, which records what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_IDS = count(1)


class Recorder(ThreadingHTTPServer):
    """Answers with `text`, after making each of `tool_calls` once. It also poses as the proxy, and forwards nothing."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.text, self.tool_calls, self.tokens = "Done.", [], 10
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """Assistants drop their connections when they exit."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route, server = self.path.partition("?")[0], self.server
        if route.endswith(":generateContent"):
            server.requests.append(body)
            return self._send("application/json", json.dumps(_google(server.text, None, 10)[0]))
        dialect = {"messages": _anthropic, "responses": _openai, "streamGenerateContent": _google}.get(
            route.replace(":", "/").rpartition("/")[2]
        )
        if dialect is None:
            return self.send_error(404)
        server.requests.append(body)
        call = None
        if server.tool_calls and server.tool_calls[0][0].rpartition(".")[2] in json.dumps(body):
            call = server.tool_calls.pop(0)
        events = dialect(server.text, call, server.tokens)
        self._send("text/event-stream", "".join(map(_as_sent, events)))

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def _as_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _anthropic(text, call, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{next(_IDS)}", "type": "message", "role": "assistant", "model": "recorder"}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{next(_IDS)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def _openai(text, call, tokens):
    number = next(_IDS)
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    if call:
        namespace, _, name = call[0].rpartition(".")
        item = {
            **({"namespace": namespace} if namespace else {}),
            "type": "function_call",
            "call_id": f"call_{number}",
            "name": name,
            "arguments": json.dumps(call[1]),
        }
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _google(text, call, tokens):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": text}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [
        {
            "candidates": [candidate],
            "usageMetadata": {"promptTokenCount": tokens, "totalTokenCount": tokens + 1},
        }
    ]
