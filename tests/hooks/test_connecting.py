import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morrow_tui.assistants import json_edits, registering
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.errors import InputError
from morrow_tui.connect.hooks.setup import assistants, health
from morrow_tui.morrow import Morrow
from tests.hooks.driving import Chat, always
from tests.support.commands import run

THEIRS = {"hooks": [{"type": "command", "command": "notify --tomorrow hook claude-code"}]}
SETTINGS = {"env": {"API_KEY": "sk-secret"}, "hooks": {"UserPromptSubmit": [THEIRS], "Stop": []}, "é": 1.0}
LAYOUTS = {
    "no file": None,
    "blank": "\n",
    "empty": "{}",
    "empty hooks": '{\n  "hooks": {}\n}\n',
    "empty event": '{"hooks": {"SessionStart": []}}',
    "one line": json.dumps(SETTINGS),
    "tabs": json.dumps(SETTINGS, indent="\t", ensure_ascii=False),
    "windows": "\ufeff" + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n") + "\r\n",
}


def settings_file(host, text):
    path = HOSTS[host].settings_path()
    if text is not None:
        path.parent.mkdir()
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def hooks_in(path):
    return json_edits.parsed(path.read_text())["hooks"]


@pytest.mark.parametrize(
    ("host", "file", "events", "timeout"),
    [
        (
            "claude-code",
            ".claude/settings.json",
            "UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure SessionStart SubagentStart Stop",
            15,
        ),
        (
            "codex",
            ".codex/hooks.json",
            "UserPromptSubmit PreToolUse PostToolUse SessionStart SubagentStart Stop",
            15,
        ),
        (
            "gemini",
            ".gemini/settings.json",
            "BeforeAgent BeforeTool AfterTool SessionStart PreCompress AfterAgent",
            15_000,
        ),
    ],
)
def test_each_host_gets_its_own_events_and_units(host, file, events, timeout):
    run("connect", host, stdin="y\n")
    hooks = hooks_in(Path.home() / file)
    assert list(hooks) == events.split()
    for [group] in hooks.values():
        [hook] = group["hooks"]
        assert hook["timeout"] == timeout and f"hook {host}" in hook["command"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_connect_is_idempotent_and_disconnect_gives_back_every_byte(layout):
    path = settings_file("claude-code", before := LAYOUTS[layout])
    assert "sk-secret" not in run("connect", "claude-code", "--yes").output
    connected = path.read_bytes()
    assert len(hooks_in(path)["PreToolUse"]) == 1
    assert "already" in run("connect", "claude-code", "--yes").output and path.read_bytes() == connected
    run("disconnect", "claude-code", "--yes")
    assert (path.read_bytes().decode() if path.exists() else None) == before
    assert "not connected" in run("disconnect", "claude-code").output


def test_geminis_comments_are_kept():
    before = '{\n  // mine\n  "url": "http://x/*y*/", /* two */\n  "theme": "dark" // last\n}\n'
    path = settings_file("gemini", before)
    run("connect", "gemini", "--yes")
    assert '"dark", // last\n' in path.read_text() and "BeforeAgent" in hooks_in(path)
    run("disconnect", "gemini", "--yes")
    assert path.read_text() == before


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_the_change_is_shown_and_needs_a_yes(answer):
    output = run("connect", "codex", stdin=answer, status=1).output
    assert '+    "UserPromptSubmit": [' in output and "--yes" in output
    assert not HOSTS["codex"].settings_path().exists()


def test_disconnect_keeps_what_the_user_has_added_since():
    path = settings_file("claude-code", None)
    run("connect", "claude-code", "--yes")
    data = json.loads(path.read_text()) | {"model": "mine"}
    data["hooks"]["UserPromptSubmit"][0]["hooks"] += THEIRS["hooks"]
    path.write_text(json.dumps(data))
    run("disconnect", "claude-code", "--yes")
    assert json.loads(path.read_text()) == {"hooks": {"UserPromptSubmit": [THEIRS]}, "model": "mine"}


def test_connecting_again_updates_the_command_in_place():
    run("connect", "codex", "--yes")
    run("connect", "codex", "--yes", "--workspace", "office")
    [group] = hooks_in(HOSTS["codex"].settings_path())["UserPromptSubmit"]
    assert ["--workspace office" in hook["command"] for hook in group["hooks"]] == [True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1,\n"b" 2}', "line 3"),
        ("[]", "expected an object"),
        ('{"hooks": {"PreToolUse": {}}}', "expected an object"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_settings_that_the_host_cannot_read_are_left_alone(text, cause):
    path = settings_file("claude-code", text)
    before = path.read_bytes()
    output = run("connect", "claude-code", "--yes", status=1).output
    assert cause in output and str(path) in output and path.read_bytes() == before


def test_a_file_that_changed_after_the_diff_is_left_alone():
    path = settings_file("codex", "{}")
    change = registering.plan_connect(HOSTS["codex"], "morrow hook codex")
    path.write_text('{"new": 1}')
    with pytest.raises(InputError, match="changed meanwhile"):
        change.apply()


def test_a_linked_file_keeps_its_link_and_mode(tmp_path):
    (real := tmp_path / "dotfile.json").write_text("{}")
    real.chmod(0o640)
    (path := HOSTS["codex"].settings_path()).parent.mkdir()
    path.symlink_to(real)
    run("connect", "codex", "--yes")
    assert path.is_symlink() and hooks_in(real) and real.stat().st_mode & 0o777 == 0o640


def test_a_project_or_a_moved_settings_folder_is_honoured(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    run("connect", "claude-code", "--yes")
    run("connect", "claude-code", "--yes", "--project", tmp_path)
    assert hooks_in(tmp_path / "moved/settings.json") == hooks_in(tmp_path / ".claude/settings.local.json")
    assert not (Path.home() / ".claude").exists()


def test_the_command_finds_an_oddly_named_store_from_a_bare_environment(call, tmp_path):
    with closing(Morrow(store := tmp_path / "my 'rules' $HOME.db")) as core:
        always(core, "Be brief.")
    run("connect", "codex", "--yes", "--db", store)
    command = hooks_in(HOSTS["codex"].settings_path())["UserPromptSubmit"][0]["hooks"][0]["command"]
    bare = {name: os.environ[name] for name in ("HOME", "XDG_RUNTIME_DIR")}
    assert b"Be brief." in subprocess.check_output(command, shell=True, env=bare, input=b'{"prompt": "Hi"}')
    run("disconnect", "codex", "--yes", "--db", store)
    assert call.warm_processes() == []


def test_disconnect_restores_the_rules_moved_out_of_that_hosts_files(tmp_path):
    before = "# Style\n\n- Always be brief.\n"
    (rules := tmp_path / "user" / "CLAUDE.md").write_text(before)
    for host in ("codex", "claude-code"):
        run("connect", host, "--yes")
    run("rules", "import", rules, "--yes", "--move")
    run("disconnect", "codex", "--yes")
    assert "brief" not in rules.read_text()
    run("disconnect", "claude-code", "--yes")
    assert rules.read_text() == before


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*,}\n', max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.dictionaries(st.text("ab", max_size=2), VALUES), VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_removing_an_added_value_gives_back_the_text(data, value, indent):
    text = json.dumps(data, indent=indent)
    added = json_edits.appended(text, [], value, "new")
    assert json.loads(added) == data | {"new": value}
    assert json_edits.removed(added, ["new"]) == text


def test_a_store_whose_path_is_not_utf8_is_refused():
    host = HOSTS["codex"]
    with pytest.raises(InputError, match="not UTF-8"):
        registering.plan_connect(host, registering.hook_command(host, "caf\udce9.db"))


@pytest.mark.parametrize("host", ["copilot", "cursor"])
@pytest.mark.parametrize(
    "before", [None, "{}", '{"version": 1}', '{"version": 1, "hooks": {"stop": [{"command": "notify"}]}}\n']
)
def test_hosts_with_plain_lists_are_connected_once_and_given_back_every_byte(host, before):
    path = HOSTS[host].settings_path()
    if before is not None:
        path.parent.mkdir(parents=True)
        path.write_text(before)
    run("connect", host, "--yes")
    assert json.loads(path.read_text())["version"] == 1
    assert registering.registered(HOSTS[host]).keys() == HOSTS[host].matchers.keys()
    assert "already" in run("connect", host, "--yes").output
    run("disconnect", host, "--yes")
    assert (path.read_text() if path.exists() else None) == before


def test_the_first_releases_entries_are_pointed_out_and_upgraded_in_place(core):
    entry = [{"hooks": [{"type": "command", "command": f"{sys.executable} -m morrow_tui hook gemini"}]}]
    events = ("BeforeAgent", "AfterTool", "SessionStart", "PreCompress")
    path = settings_file("gemini", json.dumps({"hooks": dict.fromkeys(events, entry)}))
    always(core, "Be brief.")
    chat = Chat(core, "gemini")
    assert "Run `morrow connect gemini`" in chat.say("Hello").message
    assert chat.say("Hello") == {}
    assert [status.name for status in assistants() if status.outdated] == ["gemini"]
    run("connect", "gemini", "--yes")
    assert [len(groups) for groups in hooks_in(path).values()] == [1] * len(HOSTS["gemini"].matchers)
    assert "connect" not in Chat(core, "gemini", session="next").say("Hello").message


def test_an_install_that_has_moved_refuses_nothing_and_is_reported(tmp_path):
    run("connect", "copilot", "--yes")
    path = HOSTS["copilot"].settings_path()
    path.write_text(path.read_text().replace(sys.executable, str(tmp_path / "gone")))
    command = hooks_in(path)["preToolUse"][0]["bash"]
    printed = subprocess.check_output(command, shell=True, input=b"{}", stderr=subprocess.DEVNULL)
    assert list(json.loads(printed)) == ["systemMessage"]
    assert [ok for ok, _ in health(tmp_path)] == [False]


def test_powershell_can_run_a_path_with_a_space(monkeypatch):
    monkeypatch.setattr(sys, "executable", r"C:\Users\Sam O'Neil\python.exe")
    host = HOSTS["gemini"]
    command = registering.hook_command(host, windows=True)
    assert command.startswith(r"& 'C:\Users\Sam O''Neil\python.exe' -SP '") and command.endswith("; exit 0")
    registering.connect(host, registering.plan_connect(host, command))
    assert set(registering.registered(host).values()) == {command}
