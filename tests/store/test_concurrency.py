"""Many processes on one store."""

import asyncio
import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx

from tests.bridges.rig import CHAT, chat, serve_process
from tests.hooks.driving import hook_process
from tests.support.commands import MORROW, files_holding, run, statuses
from tests.support.fake_models import FakeModelServer
from tests.support.packs import EXAMPLES, SOURDOUGH, always, write_pack
from tests.tui.driving import open_app

GREET = "Say hello to me."
WRITER = """
import json, sys
from morrow_tui.cli.root import morrow
for arguments in json.loads(sys.argv[1]):
    morrow(arguments, standalone_mode=False)
"""


def write(commands):
    program = [sys.executable, "-c", WRITER, json.dumps(commands, default=str)]
    result = subprocess.run(program, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def swapping_pack(folder, version):
    """Two lessons trade triggers at each version. A head from one version with a rule from another shows."""
    topics = ["greeting", "migrations"][:: -1 if version % 2 else 1]
    lines = [
        EXAMPLES[topic] | {"id": name, "rule": f"Version {version} for {topic}."}
        for name, topic in zip(("left", "right"), topics, strict=True)
    ]
    lines.append(always("marker", f"Version {version} for all."))
    return write_pack(folder, *lines, name=f"{version}.jsonl")


def version_in(text):
    found = {topic: version for version, topic in re.findall(r"Version (\d+) for (\w+)", text)}
    assert set(found) == {"all", "greeting"} and len(set(found.values())) == 1, text
    return int(found["all"])


def test_processes_that_make_one_store_at_once_all_succeed(tmp_path):
    packs = [write_pack(tmp_path, always(f"n{n}"), name=f"{n}.jsonl") for n in range(4)]
    processes = [subprocess.Popen([*MORROW, "import", pack], stderr=subprocess.PIPE) for pack in packs]
    assert [process.communicate()[1] for process in processes] == [b""] * 4
    assert len(statuses()) == 4


async def test_the_app_the_proxy_eight_hooks_and_two_writers_share_a_store(core, home, tmp_path):
    run("config", "connections.claude-code.profile", "precise")
    run("import", swapping_pack(tmp_path, 0))
    run("import", write_pack(tmp_path, EXAMPLES["pnpm"], SOURDOUGH, always("a-first", "Be kind.")))
    run("select", SOURDOUGH["positives"][0])
    pins = [f"Add {package} to the project" for package in ("knex", "axios", "dayjs", "pino")]
    feedback = [["feedback", "pnpm", pin, "--fire"] for pin in pins]
    imports = [["import", swapping_pack(tmp_path, version)] for version in (1, 2, 3)]
    first = [feedback[0], feedback[1], *imports]
    second = [feedback[2], feedback[3], ["erase", SOURDOUGH["id"], "--yes"], ["teach", "be brief"]]
    done, sessions = threading.Event(), count()

    def keep_asking(ask):
        versions = [ask()]
        while not done.wait(2):
            versions.append(ask())
        return [*versions, ask()]

    def ask_hook():
        answer = hook(
            "claude-code", {"prompt": GREET, "session_id": str(next(sessions)), "cwd": str(tmp_path)}
        )
        # On a machine this busy, a hook may rightly give up waiting and let the prompt through.
        assert "locked" not in answer.message and "holding" not in answer.message
        return version_in(answer.context) if "Version" in answer.context else None

    def ask_proxy():
        with httpx.Client(trust_env=False, timeout=120) as client:
            client.post(url + CHAT, json=chat(GREET)).raise_for_status()
        return version_in(json.dumps(upstream.chats[-1]))

    with (
        FakeModelServer() as upstream,
        serve_process("--upstream", upstream.url) as (_, url),
        hook_process() as hook,
        ThreadPoolExecutor(11) as pool,
    ):
        ask_hook(), ask_proxy()
        async with open_app(core) as user:
            readers = [pool.submit(keep_asking, ask) for ask in [ask_proxy] + [ask_hook] * 8]
            writers = [asyncio.wrap_future(pool.submit(write, commands)) for commands in (first, second)]
            try:
                await user.press("escape", "right", "/")
                await user.type("Be kind", "enter", "p", "escape", "t")
                await user.type(GREET)
                await asyncio.gather(*writers)
                await user.sees("Version 3 for greeting")
            finally:
                done.set()
            assert "locked" not in user.toasts and "holding" not in user.toasts
        seen = [[version for version in reader.result() if version is not None] for reader in readers]
        assert not files_holding(home, "glimmerpuf") and not files_holding(home, "vexmoor")

    assert all(versions == sorted(versions) and versions[-1] == 3 for versions in seen), seen
    assert len({version for versions in seen for version in versions}) > 1
    assert set(pins) <= set(core.catalog.get_lesson("pnpm").texts(positive=True))
    assert [len(core.catalog.revisions(name)) for name in ("pnpm", "left", "right")] == [5, 4, 4]
    assert not [row.fault for row in core.activity.recent(10_000) if row.fault]
    assert statuses()["a-first"] == "paused"
    assert not core.store.integrity_problems()
