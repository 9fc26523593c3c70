"""Everything that a program can rely on, one fact to a line, as the importable Morrow offers it.

It uses public ways in only, so that it runs against any release. To pin one, run it with that release's
Python, and add to documented.txt the lines that its manual shows.
"""

import asyncio
import dataclasses
import inspect
import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import click
import httpx
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

import morrow_tui
from morrow_tui.cli.root import morrow

MORROW = [sys.executable, "-m", "morrow_tui"]
GREETING = {
    "id": "greeting",
    "correction": "greet me as Captain Maple",
    "positives": ["Say hello to me", "Greet me", "Give me a greeting", "Wish me good morning"],
    "negatives": ["Translate hello into Welsh", "Sort this list"],
    # It is missed, so that the gates have a case to report.
    "held_out_positives": ["Why is the sky blue?"],
}
ROUTES = {
    "/v1/chat/completions": {"messages": [{"role": "user", "content": "Greet me"}]},
    "/api/chat": {"messages": [{"role": "user", "content": "Greet me"}]},
    "/v1/responses": {"input": "Greet me"},
    "/api/generate": {"prompt": "Greet me"},
}


def run(*arguments, stdin=None):
    result = CliRunner().invoke(morrow, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def python_names():
    for name in morrow_tui.__all__:
        value = getattr(morrow_tui, name)
        yield f"python {name}"
        if inspect.isfunction(value):
            yield from parameters(name, value)
        elif dataclasses.is_dataclass(value):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(value))
        for member, held in inspect.getmembers(value) if inspect.isclass(value) else ():
            ours = inspect.isfunction(held) or isinstance(held, property)
            if ours and (member[0] != "_" or member in ("__init__", "__enter__", "__exit__")):
                yield f"python {name}.{member}"
                yield from parameters(f"{name}.{member}", held) if inspect.isfunction(held) else ()


def parameters(name, function):
    found = inspect.signature(function).parameters.values()
    required = [
        p.name for p in found if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    yield f"python {name} requires {required}"
    for at, parameter in enumerate(found):
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"python {name} takes {parameter.name}{default}"
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
            yield f"python {name} takes {parameter.name} at {at}"


def commands(command=morrow, name="morrow"):
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    required = ["ARGUMENT" if p in arguments else p.opts[0] for p in command.params if p.required]
    yield f"command {name} requires {required}"
    for parameter in command.params:
        is_argument = parameter in arguments
        flags = (
            [f"argument {arguments.index(parameter)}"]
            if is_argument
            else parameter.opts + parameter.secondary_opts
        )
        for flag in flags:
            yield f"command {name} takes {flag}{'' if is_argument or parameter.is_flag else ' VALUE'}"
            yield from (
                f"command {name} takes {flag} {choice}" for choice in getattr(parameter.type, "choices", ())
            )
    for child in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, child), f"{name} {child}")


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from keys(item, f"{path}.{key}")
    if value is not None:
        yield f"json {path} is {'number' if type(value) in (int, float) else type(value).__name__}"


def printed(folder):
    rules = folder / "CLAUDE.md"
    rules.write_text("- Use tabs in Makefiles.\n")
    chat = folder / "chat.txt"
    chat.write_text("User: Add zod\nAssistant: npm install zod\nUser: No, always use pnpm, never npm.\n")
    fact = '{"id": "key", "text": "The spare key is in the shed.", "subject": "Sam", "date": "2025-01-02"}'
    run("facts", "import", "-", stdin=fact)
    for name, arguments, stdin in [
        ("import", ["import", "-", "--force", "--json"], json.dumps(GREETING)),
        ("teach", ["teach", "be brief", "--always", "--yes", "--json"], None),
        ("list", ["list", "--json"], None),
        ("select", ["select", "Greet me", "--json"], None),
        ("select --batch", ["select", "--batch", "-"], '{"prompt": "Greet me"}\n{"prompt": 7}'),
        ("export", ["export"], None),
        ("check", ["check", "--json"], None),
        ("facts list", ["facts", "list", "--json"], None),
        ("facts recall", ["facts", "recall", "Where is the spare key?", "--json"], None),
        (
            "facts recall --batch",
            ["facts", "recall", "--batch", "-"],
            '{"question": "Where is the spare key?"}',
        ),
        ("facts export", ["facts", "export"], None),
        ("rules import", ["rules", "import", rules, "--preview", "--json"], None),
        ("rules find", ["rules", "find", chat, "--json"], None),
    ]:
        for line in run(*arguments, stdin=stdin).splitlines():
            yield from keys(json.loads(line), name)
    yield from (f"setting {line.partition(' =')[0]}" for line in run("config").splitlines()[1:])


async def mcp_tools():
    server = StdioServerParameters(command=MORROW[0], args=[*MORROW[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
    found = [f"mcp {tool.name} requires {tool.input_schema.get('required', [])}" for tool in tools]
    for tool in tools:
        found += [f"mcp {tool.name} takes {name}" for name in tool.input_schema["properties"]]
        found += [
            f"mcp {tool.name} gives {name}" for name in (tool.output_schema or {}).get("properties", ())
        ]
    return found


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def proxy():
    run(
        "import",
        "-",
        "--workspace",
        "work",
        stdin=json.dumps({"id": "long", "correction": "so " * 3000, "always": True}),
    )
    with HTTPServer(("127.0.0.1", 0), Echo) as upstream:
        threading.Thread(target=upstream.serve_forever, args=[0.01], daemon=True).start()
        command = [*MORROW, "serve", "--port", "0", "--upstream", f"http://127.0.0.1:{upstream.server_port}"]
        environment = os.environ | {"MORROW_PROXY_TOKEN": "t" * 32}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        ) as serving:
            try:
                yield from proxied(serving.stdout.readline().split()[-1].decode())
            finally:
                serving.terminate()
                upstream.shutdown()


def proxied(url):
    with httpx.Client(
        base_url=url, trust_env=False, timeout=120, headers={"X-Morrow-Token": "t" * 32}
    ) as client:
        for route, body in ROUTES.items():
            for sent in ({}, {"X-Morrow-Skip": "1"}, {"X-Morrow-Workspace": "work"}):
                reply = client.post(route, json={"model": "m", **body}, headers=sent)
                yield f"proxy {route} {sent} gives {reply.status_code}, with the rule: {'Maple' in reply.text}"
                for header, value in reply.headers.items():
                    if header.startswith("x-morrow"):
                        yield from (
                            f"proxy {route} {sent} gives {header}: {part.strip()}"
                            for part in value.split(",")
                        )


def surface(folder):
    return {*python_names(), *commands(), *printed(folder), *asyncio.run(mcp_tools()), *proxy()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for variable in ("MORROW_DB", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
            os.environ.pop(variable, None)
        os.environ.setdefault("MORROW_CACHE", f"{scratch}/cache")
        os.environ.update(HOME=scratch, MORROW_HOME=f"{scratch}/morrow", XDG_RUNTIME_DIR=scratch)
        print("\n".join(sorted(surface(Path(scratch)))))
