"""Morrow's three servers, each as a real process. Each gives a function that calls it, and its process id."""

import json
import os
import shlex
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import httpx

from evals.benchmarks.speed.timing import MORROW, at
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.assistants.registering import hook_command
from morrow_tui.connect.hooks.launching import stop_warm_process
from morrow_tui.connect.hooks.rendezvous import store_mark


@contextmanager
def hook(home, project):
    """Claude Code's, through the command that `morrow connect` writes."""
    db, numbers = str(home / "lessons.db"), count()
    command = shlex.split(hook_command(HOSTS["claude-code"], db))

    def send(session, name, **fields):
        event = {"hook_event_name": name, "session_id": str(session), "cwd": str(project), **fields}
        given = json.dumps(event | {"tool_use_id": str(next(numbers))})
        printed = subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout
        assert "Morrow failed" not in printed, printed

    try:
        send("first", "UserPromptSubmit", prompt="Hello")
        (pid_file,) = Path(os.environ["XDG_RUNTIME_DIR"]).glob(f"morrow-*/{store_mark(db)}*.pid")
        yield send, int(pid_file.read_text())
    finally:
        stop_warm_process(db)


@contextmanager
def _running(home, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*MORROW, *arguments], cwd=home, env=at(home), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def mcp(home):
    with _running(home, "mcp") as process:

        def ask(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(message), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            assert "result" in answer and not answer["result"].get("isError"), answer

        ask(
            "initialize",
            protocolVersion="2025-06-18",
            capabilities={},
            clientInfo={"name": "a", "version": "1"},
        )
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin, flush=True)
        yield (lambda tool, **arguments: ask("tools/call", name=tool, arguments=arguments)), process.pid


class _Upstream(BaseHTTPRequestHandler):
    """Streams as many events as the request's `max_tokens`, without delay."""

    event = b'data: {"choices": [{"index": 0, "delta": {"content": "word "}}]}\n\n'

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        for _ in range(asked["max_tokens"]):
            self.wfile.write(self.event)


@contextmanager
def proxy(home):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Upstream) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        options = ("--port", "0", "--upstream", f"http://127.0.0.1:{upstream.server_port}")
        with _running(home, "serve", *options) as process, httpx.Client(timeout=60) as client:
            url = f"{process.stdout.readline().split()[-1]}/v1/chat/completions"

            def ask(prompt, history=(), events=1):
                messages = [*history, {"role": "user", "content": prompt}]
                reply = client.post(
                    url, json={"model": "m", "stream": True, "max_tokens": events, "messages": messages}
                )
                assert (
                    reply.content == _Upstream.event * events and reply.headers["X-Morrow-Status"] != "failed"
                )

            yield ask, process.pid
        upstream.shutdown()
