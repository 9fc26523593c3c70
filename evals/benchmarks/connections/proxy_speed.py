"""What the proxy costs, side by side with direct calls to the same upstream.

    python -m evals.benchmarks.connections.proxy_speed

The client, `morrow serve` and a stand-in upstream that answers at once are three processes. The store holds the 48
lessons of evals/fixtures/lessons. The proxy's process is the real command with a stopwatch around its call to
the selector,
so each request's overhead is its own time, less its own select, less the direct call made just before it.
Exits 1 if a median overhead is above 3 ms, or a stream is lost.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import socket
import statistics
import sys
import tempfile
import time
from contextlib import closing

import aiohttp
from aiohttp import web

from evals import FIXTURES
from morrow_tui.cli import serving
from morrow_tui.cli.root import morrow
from morrow_tui.conversation import relayed
from morrow_tui.morrow import Morrow

LESSONS = FIXTURES / "lessons"
PATH = "/v1/chat/completions"
LIMIT_MS = 3.0
STREAMS, EVENTS, EVENT_SECONDS = 50, 100, 0.02
EXCHANGE = [
    {"role": "user", "content": "How does the moon cause the tides?"},
    {"role": "assistant", "content": "Some earlier words. " * 100},
]
HISTORIES = {"One turn": [], "After one exchange": EXCHANGE, "After 100 kB of history": EXCHANGE * 50}


def events_for(number: int) -> list[bytes]:
    return [b'data: {"stream": %d, "event": %d}\n\n' % (number, event) for event in range(EVENTS)]


def run_upstream(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.StreamResponse:
        await request.read()
        if "stream" not in request.query:
            return web.json_response({"choices": [{"message": {"content": "Hello"}}]})
        await (response := web.StreamResponse()).prepare(request)
        for event in events_for(int(request.query["stream"])):
            await response.write(event)
            await asyncio.sleep(EVENT_SECONDS)
        return response

    application = web.Application()
    application.router.add_post(PATH, answer)
    web.run_app(application, sock=listener, print=None, access_log=None)


def run_proxy(upstream: str, announce, select_ms) -> None:
    brief = relayed.brief

    def timed(*args, **kwargs):
        started = time.perf_counter()
        briefing = brief(*args, **kwargs)
        select_ms.value = (time.perf_counter() - started) * 1000
        return briefing

    relayed.brief = timed
    serving.say, serving.warn = lambda line: announce.put(line.split()[-1]), lambda line: None
    morrow(["serve", "--port", "0", "--upstream", upstream])


def request_for(prompt: str, history: list[dict]) -> bytes:
    return json.dumps({"model": "m", "messages": [*history, {"role": "user", "content": prompt}]}).encode()


async def timed_call(http: aiohttp.ClientSession, url: str, body: bytes) -> tuple[float, str]:
    started = time.perf_counter()
    async with http.post(url + PATH, data=body, raise_for_status=True) as reply:
        await reply.read()
    return (time.perf_counter() - started) * 1000, reply.headers.get("X-Morrow-Status", "")


async def overhead(http, direct: str, proxy: str, select_ms, label: str, bodies: list[bytes]) -> bool:
    rows, statuses = [], []
    for body in bodies:
        straight, _ = await timed_call(http, direct, body)
        proxied, status = await timed_call(http, proxy, body)
        rows.append((straight, proxied, select_ms.value, proxied - select_ms.value - straight))
        statuses.append(status)
    medians = [statistics.median(column) for column in zip(*rows, strict=True)]
    tail = statistics.quantiles([row[-1] for row in rows], n=20)[-1]
    figures = " | ".join(f"{value:.2f}" for value in (*medians, tail))
    print(f"| {label} | {statuses.count('injected')}/{len(rows)} | {figures} |")
    return medians[-1] <= LIMIT_MS and "failed" not in statuses


async def streams(http, label: str, url: str, prompts: list[str]) -> bool:
    async def one(number: int) -> tuple[bool, float, float]:
        body = request_for(prompts[number % len(prompts)], [])
        async with http.post(f"{url}{PATH}?stream={number}", data=body) as reply:
            received = await reply.content.readany()
            first = time.perf_counter() - started
            received += await reply.content.read()
        whole = received == b"".join(events_for(number)) and reply.headers.get("X-Morrow-Status") != "failed"
        return whole, first, time.perf_counter() - started

    started = time.perf_counter()
    whole, firsts, ends = zip(*await asyncio.gather(*map(one, range(STREAMS))), strict=True)
    print(f"| {label} | {sum(whole)}/{STREAMS} | {statistics.median(firsts) * 1000:.0f} | {max(ends):.2f} |")
    return all(whole)


async def measure(direct: str, proxy: str, select_ms, prompts: list[str]) -> bool:
    passed = []
    async with aiohttp.ClientSession() as http:
        print(
            "| Request | Injected | Direct, ms | Proxied, ms | Select, ms | Overhead, ms | Its 95th percentile |"
        )
        print("|---|---|---|---|---|---|---|")
        for label, history in HISTORIES.items():
            bodies = [request_for(prompt, history) for prompt in prompts]
            passed.append(await overhead(http, direct, proxy, select_ms, label, bodies))
        print(f"\n| {STREAMS} streams at once | Whole | First event, ms | All done, s |\n|---|---|---|---|")
        passed += [
            await streams(http, label, url, prompts)
            for label, url in (("Direct", direct), ("Proxied", proxy))
        ]
    return all(passed)


def main() -> int:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    lines = (LESSONS / "prompts.jsonl").read_text(encoding="utf-8").splitlines()
    prompts = [json.loads(line)["prompt"] for line in lines]
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as home, socket.create_server(("127.0.0.1", 0)) as listener:
        os.environ.update(MORROW_HOME=home, MORROW_DB=f"{home}/lessons.db")
        with closing(Morrow()) as core:
            core.packs.import_pack(LESSONS / "lessons.jsonl", cause="benchmark")
        direct = f"http://127.0.0.1:{listener.getsockname()[1]}"
        announce, select_ms = processes.Queue(), processes.Value("d", lock=False)
        servers = [
            processes.Process(target=run_upstream, args=(listener,)),
            processes.Process(target=run_proxy, args=(direct, announce, select_ms)),
        ]
        for server in servers:
            server.start()
        try:
            return 0 if asyncio.run(measure(direct, announce.get(timeout=120), select_ms, prompts)) else 1
        finally:
            for server in servers:
                server.terminate()
                server.join()


if __name__ == "__main__":
    sys.exit(main())
