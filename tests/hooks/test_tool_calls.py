import json
import os
import shlex
import shutil
import subprocess
import time
from contextlib import closing

import pytest

from morrow_tui.assistants.headless import runs_under_headless_gemini
from morrow_tui.common.settings import Settings, save_settings
from morrow_tui.common.text import rule_name
from morrow_tui.connect.hooks import HOST_NAMES
from morrow_tui.morrow import Morrow
from morrow_tui.upkeep.tasks import EXAMPLE_PACK
from tests.hooks.driving import Chat


@pytest.fixture(scope="module")
def patterned_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterned")
    patterns = {"pnpm": {"commands": ["npm"]}, "migrations": {"globs": ["migrations/"]}}
    lessons = [json.loads(line) for line in EXAMPLE_PACK.read_text().splitlines()]
    pack = [lesson | patterns[lesson["id"]] for lesson in lessons if lesson["id"] in patterns]
    (folder / "pack.json").write_text(json.dumps(pack))
    with closing(Morrow(folder / "lessons.db", settings=Settings())) as core:
        core.packs.import_pack(folder / "pack.json", cause="test", force=True)
    return folder / "lessons.db"


@pytest.fixture
def patterned(patterned_store, tmp_path):
    save_settings({f"connections.{host}.profile": "precise" for host in HOST_NAMES})
    with closing(Morrow(shutil.copy(patterned_store, tmp_path))) as core:
        yield core


@pytest.mark.parametrize(
    ("host", "event", "tool", "arguments", "fired"),
    [
        ("claude-code", "PreToolUse", "Bash", {"command": "npm install zod"}, "pnpm"),
        ("claude-code", "PreToolUse", "Edit", {"file_path": "/somewhere/db/migrations/1.sql"}, "migrations"),
        ("codex", "PreToolUse", "Bash", {"command": "cd web && npm ci"}, "pnpm"),
        (
            "codex",
            "PreToolUse",
            "apply_patch",
            {"command": "*** Add File: migrations/2.sql\n+npm"},
            "migrations",
        ),
        (
            "codex",
            "PreToolUse",
            "Bash",
            {"command": "apply_patch <<E\n*** Add File: migrations/2\nE"},
            "migrations",
        ),
        ("gemini", "AfterTool", "run_shell_command", {"command": "npm test"}, "pnpm"),
        ("gemini", "AfterTool", "write_file", {"file_path": "migrations/3.sql"}, "migrations"),
    ],
)
def test_a_tool_call_fires_its_lesson_once_and_decides_nothing(
    patterned, host, event, tool, arguments, fired
):
    chat = Chat(patterned, host)
    if host == "gemini":  # It takes no context before a call.
        assert chat.use(tool, **arguments) == {}
    answer, rule = (
        chat.send(event, tool_name=tool, tool_input=arguments),
        patterned.catalog.get_lesson(fired).rule,
    )
    assert rule in answer.context
    assert answer == {
        "hookSpecificOutput": {"hookEventName": event, "additionalContext": answer.context},
        "systemMessage": f"Morrow sent {rule_name(rule)}.",
    }
    assert chat.send(event, tool_name=tool, tool_input=arguments) == {}


def test_calls_are_logged_without_their_secrets(patterned):
    chat = Chat(patterned)
    chat.use("Bash", command="ls")
    chat.use("Bash", command="NPM_TOKEN=hunter2 npm publish")
    logged = [row.prompt for row in patterned.log.recent(5, actions=True, steps=True)]
    assert logged[-1] == "ls" and "npm publish" in logged[0] and "hunter2" not in logged[0]


def test_a_pause_reaches_an_agent_in_the_middle_of_its_work(patterned):
    chat = Chat(patterned)
    chat.use("Bash", command="npm ci")
    patterned.catalog.set_paused("pnpm", True, cause="test")
    context = chat.use("Bash", command="npm test").context
    assert "no longer apply" in context and "pnpm" not in context


def test_shadow_mode_sends_nothing_with_tool_calls(patterned):
    save_settings({"shadow": True})
    chat = Chat(patterned)
    assert list(chat.use("Bash", command="npm ci")) == ["systemMessage"]
    assert chat.use("Bash", command="npm ci") == {}


@pytest.mark.skipif(not shutil.which("ps"), reason="Without ps, Gemini CLI is never asked.")
@pytest.mark.parametrize(
    ("words", "at_a_terminal", "is_headless"),
    [
        ("node /opt/bin/gemini", True, False),
        ("node --no-warnings /opt/@google/gemini-cli/bundle/gemini.js -p hi", True, True),
        ("node /opt/bin/gemini", False, True),
        ("vim gemini", False, False),
    ],
)
def test_gemini_is_asked_only_where_it_has_a_user(words, at_a_terminal, is_headless):
    ours, theirs = os.openpty()
    ends = f"<{os.ttyname(theirs)} >{os.ttyname(theirs)}" if at_a_terminal else "</dev/null"
    script = f"exec {ends}; exec -a {shlex.quote(words)} tail -f /dev/null"
    with subprocess.Popen(["bash", "-c", script], start_new_session=True) as program:
        try:
            while (
                words.encode()
                not in subprocess.check_output(["ps", "-ww", "-o", "args=", str(program.pid)])[: len(words)]
            ):
                time.sleep(0.01)
            assert runs_under_headless_gemini(program.pid) == is_headless
        finally:
            program.kill()
            os.close(ours)
            os.close(theirs)
