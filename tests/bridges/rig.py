"""A recording upstream, and a proxy before it, on the test's own event loop."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace

import aiohttp
from aiohttp import web

from morrow_tui.connect.proxy.gate import Options
from morrow_tui.connect.proxy.server import listening
from tests.support.commands import MORROW

GREET = "Please greet me"
BONJOUR = "Return only the language name: bonjour is a greeting in which language?"
GREETING = "Good day, Captain Maple."
CHAT = "/v1/chat/completions"


def user(content):
    return {"role": "user", "content": content}


def chat(text=GREET, **fields):
    return {"model": "m", "messages": [user(text)], **fields}


def always_on(core, rule, workspace="", guards=()):
    draft = core.drafts.create_draft(rule, origin="test", workspace=workspace, always=True, written=True)
    core.drafts.edit_lesson(draft.id, lambda lesson: replace(lesson, guards=guards))
    assert core.approver.approve([draft.id], cause="test")[0].passed
    return draft.id


@dataclass
class Seen:
    method: str
    target: str
    headers: object
    raw: bytes

    @property
    def json(self):
        return json.loads(self.raw)


async def empty_reply(request):
    return web.json_response({})


@dataclass
class Recorder:
    """Set `answer` to an aiohttp handler to change the reply."""

    url: str = ""
    answer: object = empty_reply
    seen: list = field(default_factory=list)

    @property
    def last(self):
        return self.seen[-1]

    async def handle(self, request):
        raw = await request.content.read() if request.body_exists else b""
        self.seen.append(Seen(request.method, request.raw_path, request.headers, raw))
        return await self.answer(request)


@asynccontextmanager
async def recording():
    recorder = Recorder()
    server = web.Server(recorder.handle, handler_cancellation=True, auto_decompress=False)
    runner = web.ServerRunner(server, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    recorder.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield recorder
    finally:
        await runner.cleanup()


@dataclass
class Proxy:
    url: str
    http: aiohttp.ClientSession
    warnings: list

    async def send(self, method, path, **options):
        reply = await self.http.request(method, path, **options)
        await reply.read()
        return reply

    async def post(self, body, path=CHAT, **options):
        return await self.send(
            "POST", path, **{"data" if isinstance(body, bytes) else "json": body}, **options
        )

    async def raw(self, request):
        """The reply to bytes that no client library would send."""
        reader, writer = await asyncio.open_connection("127.0.0.1", int(self.url.rpartition(":")[2]))
        writer.write(request)
        reply = await reader.read()
        writer.close()
        return reply


@asynccontextmanager
async def proxying(core, upstream_url, **options):
    warnings = []
    async with (
        listening(core, Options(upstream_url, **options), warnings.append) as url,
        aiohttp.ClientSession(
            url,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(120),
        ) as http,
    ):
        yield Proxy(url, http, warnings)


@contextmanager
def serve_process(*arguments):
    """The real command, on a free port."""
    command = [*MORROW, "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Listening on "), process.stderr.read()
            yield process, line.split()[-1]
        finally:
            process.terminate()
