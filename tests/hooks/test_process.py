"""The real `morrow hook`, and the warm process behind it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import morrow_tui
from morrow_tui.common import paths
from morrow_tui.connect.hooks import client, fallback, launching, rendezvous
from morrow_tui.connect.hooks.responder import Responder
from morrow_tui.connect.hooks.server import Server
from morrow_tui.morrow import Morrow
from tests.hooks.driving import GREETING, always, hook_process
from tests.support.commands import files_holding

PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "Please greet me"}
REQUEST = b"codex\0/\0\0" + json.dumps(PROMPT | {"session_id": "first"}).encode()


def eventually(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def test_a_cold_call_answers_and_the_warm_process_follows_a_pause_and_an_erase(precise, call, home):
    assert GREETING in call("claude-code", PROMPT | {"session_id": "first"}).context
    [process] = call.warm_processes()
    [address] = call.sockets.rglob("*.sock")
    assert [path.stat().st_mode & 0o777 for path in (address, address.parent)] == [0o600, 0o700]

    precise.catalog.set_paused("greeting", True, cause="test")
    assert call("claude-code", PROMPT) == {}
    precise.catalog.set_paused("greeting", False, cause="test")
    assert GREETING in call("codex", PROMPT).context
    assert precise.eraser.erase("greeting", cause="test").scrubbed
    assert files_holding(home, "maple") == []
    assert "no longer apply" in call("claude-code", PROMPT | {"session_id": "first"}).context
    assert call.warm_processes() == [process]

    launching.stop_warm_process()
    assert [*address.parent.iterdir()] == []


def test_racing_hooks_share_one_process_under_a_long_path_and_replace_a_killed_one(core, tmp_path):
    always(core, "Be brief.")
    (deep := tmp_path / ("long" * 50)).mkdir()
    with hook_process(deep) as call, ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda _: call("codex", PROMPT | {"session_id": "shared"}), range(6))
        assert sum("Be brief." in answer.context for answer in answers) == 1
        [process] = call.warm_processes()
        os.kill(process, signal.SIGKILL)
        assert all("Be brief." in call("codex", PROMPT).context for _ in range(2))
        assert len(call.warm_processes()) == 1 and call.warm_processes() != [process]


def test_each_store_answers_for_itself(call, tmp_path):
    with closing(Morrow(tmp_path / "other.db")) as other:
        always(other, "Be brief.")
    assert "Be brief." in call("codex", PROMPT, "--db", "other.db", cwd=tmp_path).context
    assert "Be brief." in call("codex", PROMPT, env=os.environ | {"MORROW_DB": str(other.store.path)}).context
    assert call("codex", PROMPT) == {}
    assert len(call.warm_processes()) == 2


def test_a_correction_gets_its_examples_in_the_background(core, call, tmp_path):
    event = PROMPT | {"session_id": "first", "cwd": str(tmp_path)}
    call("claude-code", event | {"prompt": "Commit these changes"})
    answer = call(
        "claude-code", event | {"prompt": "morrow: when writing a commit message, use the imperative"}
    )
    assert "saved the draft" in answer.message
    eventually(lambda: core.catalog.list_drafts(None)[0].written)
    assert len(core.catalog.list_drafts(None)[0].lesson.texts(positive=True)) > 4


def test_a_missing_encoder_is_reported_and_not_downloaded(taught, call, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.setblocking(False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("MORROW_CACHE", str(tmp_path / "empty"))
        answer = call("claude-code", PROMPT)
        assert "not downloaded" in answer.message and GREETING in answer.context
        with pytest.raises(BlockingIOError):
            hub.accept()


@pytest.mark.parametrize(
    "line", ["hook", "hook emacs", "hook codex --nonsense", "hook codex --db", "--nonsense hook codex"]
)
def test_bad_usage_exits_0_with_valid_output(call, line):
    done = call.run(*line.split())
    assert (done.returncode, done.stdout) == (0, b"{}\n") and b"Usage" in done.stderr


@pytest.mark.parametrize("line", ["hook --help", "pause hook", "--db hook list", "select hook"])
def test_other_commands_may_hold_the_word_hook(line):
    assert client.parse(line.split()) is None


def test_morrow_disable_turns_the_hook_off(taught, call, monkeypatch):
    monkeypatch.setenv("MORROW_DISABLE", "1")
    done = call.run("hook", "claude-code", stdin=json.dumps(PROMPT).encode())
    assert (done.returncode, done.stdout, call.warm_processes()) == (0, b"", [])


def test_the_client_loads_only_modules_that_cost_nothing():
    code = """import os, sys, time, _socket; before = set(sys.modules)
import morrow_tui.cli, morrow_tui.connect.hooks.client
print([name for name in set(sys.modules) - before if not name.startswith("morrow_tui")])"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("variables", [{}, {"XDG_DATA_HOME": "/data", "XDG_CACHE_HOME": "/cache"}])
def test_the_client_finds_the_same_places_as_the_rest(monkeypatch, variables):
    for name in ("MORROW_HOME", "MORROW_CACHE", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert rendezvous.places() == tuple(map(str, (paths.store_path(), paths.home_dir(), paths.cache_dir())))


def test_a_socket_folder_open_to_others_is_passed_over(tmp_path, monkeypatch):
    name = f"morrow-{os.getuid()}"
    (tmp_path / name).mkdir()
    (tmp_path / name).chmod(0o777)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "user"))
    monkeypatch.chdir(tmp_path)
    rendezvous.enter_private_folder()
    assert os.path.samefile(".", tmp_path / "user" / name)


def test_the_warm_process_exits_when_idle(core, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Server(socket.create_server("idle.sock", family=socket.AF_UNIX), "idle.sock", core).serve(0.01)
    assert not os.path.exists("idle.sock")


def test_without_a_warm_process_the_hook_answers_by_itself(core):
    always(core, "Be brief.")
    fallback.answer(REQUEST, time.monotonic() + 60, (printed := []).append)
    assert len(printed) == 1 and b"Be brief." in printed[0]


def test_at_the_deadline_the_prompt_goes_through_and_the_user_hears_it_once(monkeypatch):
    released, printed = threading.Event(), []
    monkeypatch.setattr(Responder, "respond", lambda *arguments: released.wait())
    for _ in range(2):
        fallback.answer(REQUEST, time.monotonic() + 0.05, printed.append)
    released.set()
    assert b"no answer within" in printed[0] and printed[1:] == [b"{}\n"]


@pytest.mark.parametrize(("age", "replaced"), [(0, False), (3600, True)])
def test_a_process_that_never_answers_is_abandoned_unless_it_is_still_starting(
    call, age, replaced, monkeypatch
):
    monkeypatch.chdir(".")
    rendezvous.enter_private_folder()
    name = rendezvous.socket_name()
    with socket.create_server(name, family=socket.AF_UNIX):
        os.utime(name, (time.time() - age,) * 2)
        code = """from morrow_tui.connect.hooks import client
client.DEADLINE_SECONDS = 0.2
client.run_and_exit(client.Call("codex"))"""
        printed = subprocess.check_output([sys.executable, "-c", code], input=b"{}")
    assert "no answer within" in json.loads(printed)["systemMessage"]
    assert os.path.exists(name) != replaced


def test_the_warm_process_gives_way_to_a_new_install(core, call, tmp_path):
    always(core, "Be brief.")
    package = shutil.copytree(Path(morrow_tui.__file__).parent, tmp_path / "site" / "morrow_tui")
    wording, entry = (package / "connect" / "hooks" / name for name in ("wording.py", "entry.py"))

    def message():
        command, environment = (
            [sys.executable, "-SP", entry, "hook", "codex"],
            {"PYTHONPATH": str(package.parent)},
        )
        printed = subprocess.check_output(
            command, input=json.dumps(PROMPT).encode(), env=os.environ | environment
        )
        return json.loads(printed)["systemMessage"]

    assert message().startswith("Morrow sent")
    old = call.warm_processes()
    wording.write_text(wording.read_text().replace('f"sent {', 'f"passed on {'))
    for file in package.glob("connect/**/*.py"):
        file.touch()
    assert message().startswith("Morrow passed on")
    eventually(lambda: len(call.warm_processes()) == 1 and call.warm_processes() != old)


def test_a_new_process_dismisses_an_older_installs(core, call, monkeypatch):
    monkeypatch.chdir(call.sockets)
    rendezvous.enter_private_folder()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(first_release := f"{rendezvous.store_mark()}.sock")
        listener.listen()
        call("codex", PROMPT)
        assert not os.path.exists(first_release)


@pytest.mark.parametrize(("host", "decision"), [("gemini", "deny"), ("other", "ask")])
def test_gemini_is_not_left_waiting_for_a_user_that_it_does_not_have(core, call, tmp_path, host, decision):
    (program := tmp_path / host).symlink_to("/bin/sh")
    event = {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command"}
    always(core, "Be brief.")
    printed = subprocess.check_output(
        [program, "-c", '"$@"; :', "-p", sys.executable, "-m", "morrow_tui", "hook", "gemini"],
        input=json.dumps(event | {"tool_input": {"command": "morrow pause x"}}).encode(),
    )
    assert json.loads(printed)["decision"] == decision
