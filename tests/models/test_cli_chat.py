"""The command-line path, against a script that prints what each assistant prints."""

import json
import os
import sys
import threading
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock

from morrow_tui.common.errors import CancelledError, ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.models.chat import Reply, object_of
from morrow_tui.models.discovery import best_of, find_models
from morrow_tui.models.providers import open_chat_model
from tests.support.commands import run

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script with a shebang")

HELLO = [{"role": "user", "content": "Hello"}]
PRELUDE = """
import json, os, pathlib, sys
if "debug" in sys.argv:
    sys.exit(print(json.dumps({"models": [{"slug": "m", "tool_mode": "code_mode_only"}]})))
home = os.environ.get("CODEX_HOME") or os.environ.get("COPILOT_HOME")
seen = {
    "arguments": sys.argv[1:], "prompt": sys.stdin.read(), "folder": os.getcwd(), "listing": os.listdir(),
    "disabled": os.environ.get("MORROW_DISABLE"),
    "home": home and {path.name: path.read_text() for path in pathlib.Path(home).iterdir()},
}
pathlib.Path(sys.argv[0] + ".json").write_text(json.dumps(seen))
"""
ANSWERS = {
    "claude": [
        {"type": "system", "subtype": "init"},
        {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": "Good "}}},
        {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": "day"}}},
        {"type": "result", "is_error": False, "result": "Good day"},
    ],
    "codex": [
        "a stray warning",
        {"type": "item.completed", "item": {"type": "reasoning", "text": "hmm"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Good day"}},
        {"type": "turn.completed"},
    ],
    "copilot": [
        {"type": "assistant.message_delta", "data": {"deltaContent": "Good day"}},
        {"type": "assistant.message", "data": {"content": "Good day"}},
    ],
    "llm": ["Good day"],
}


def printing(events):
    return f"print({chr(10).join(e if isinstance(e, str) else json.dumps(e) for e in events)!r})"


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("CODEX_HOME", "COPILOT_HOME", "MORROW_DISABLE"):
        monkeypatch.delenv(name, raising=False)

    def install(name, body=None, timeout=30, prelude=PRELUDE):
        (tmp_path / name).write_text(f"#!{sys.executable} -S\n{prelude}\n{body or printing(ANSWERS[name])}\n")
        (tmp_path / name).chmod(0o755)
        return open_chat_model(f"cli:{name}", Settings(model_timeout=timeout))

    return install


def seen_by(name):
    return json.loads((Path.home() / f"{name}.json").read_text())


def write(relative, text):
    path = Path.home() / relative
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("name", ANSWERS)
def test_runs_apart_with_the_prompt_on_stdin(install, name):
    text, pieces = "/clear --help $(echo hi) " + "long " * 50_000, []
    schema = object_of(city={"type": "string"})
    reply = install(name).complete([{"role": "user", "content": text}], schema=schema, on_text=pieces.append)
    assert reply.text == "".join(pieces).strip() == "Good day"
    seen = seen_by(name)
    assert seen["prompt"].startswith(f"User:\n{text}")
    told = [seen["prompt"], " ".join(seen["arguments"]), (seen["home"] or {}).get("schema.json", "")]
    assert ['"city"' in place for place in told] == [
        name in ("copilot", "llm"),
        name == "claude",
        name == "codex",
    ]
    assert "echo" not in " ".join(seen["arguments"])
    assert seen["listing"] == [] and seen["disabled"] == "1"
    assert not Path(seen["folder"]).parent.exists()


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("claude", {"--safe-mode", "--tools=", "--strict-mcp-config", "--no-session-persistence"}),
        ("codex", {"--ephemeral", "--sandbox=read-only"}),
        ("copilot", {"--no-custom-instructions", "--disable-builtin-mcps", "--available-tools=none"}),
        ("llm", {"--no-log"}),
    ],
)
def test_tools_rules_and_history_are_off(install, name, flags):
    install(name).complete(HELLO)
    assert flags <= set(seen_by(name)["arguments"])


def test_codex_keeps_only_its_sign_in_and_provider(install):
    write(".codex/AGENTS.md", "A rule")
    write(".codex/auth.json", "dummy")
    write(".codex/.env", "MY_KEY=dummy")
    write(".codex/config.toml", '\ufeffmodel_provider = "mine"\r\nnotify = ["x"]\r\n[mcp_servers.x]\r\n')
    write(".agents/skills/mine/SKILL.md", "A skill")
    install("codex").complete(HELLO)
    home = seen_by("codex")["home"]
    config = tomllib.loads(home["config.toml"])
    assert home["auth.json"] == (Path.home() / ".codex/auth.json").read_text() and "AGENTS.md" not in home
    assert home[".env"] == "MY_KEY=dummy"
    assert config["model_provider"] == "mine" and not {"notify", "mcp_servers"} & set(config)
    assert not config["features"]["shell_tool"] and not config["skills"]["config"][0]["enabled"]
    assert json.loads(home["models.json"])["models"][0]["tool_mode"] is None


@pytest.mark.parametrize(
    ("name", "events"),
    [
        (
            "claude",
            [
                {
                    "type": "result",
                    "result": "",
                    "structured_output": {"a": 1},
                    "usage": {"input_tokens": 3, "cache_read_input_tokens": 4, "output_tokens": 5},
                }
            ],
        ),
        (
            "codex",
            [
                {"type": "item.completed", "item": {"type": "agent_message", "text": '{"a": 1}'}},
                {
                    "type": "turn.completed",
                    "usage": {"input_tokens": 7, "cached_input_tokens": 4, "output_tokens": 5},
                },
            ],
        ),
    ],
)
def test_a_structured_answer_comes_with_its_tokens(install, name, events):
    reply = install(name, printing(events)).complete(HELLO, schema=object_of(a={"type": "integer"}))
    assert reply == Reply('{"a": 1}', prompt_tokens=7, reply_tokens=5)


def test_each_choice_says_who_pays(install, monkeypatch):
    install("claude"), install("codex"), install("llm")
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE_", "CODEX_"))]:
        monkeypatch.delenv(name)
    claude, codex, _ = choices = find_models(Settings())
    assert best_of(choices) == claude and "signed in" in claude.terms(Settings())
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    write(".codex/.env", "MY_KEY=dummy")
    assert "ANTHROPIC_API_KEY, by the token, and not your subscription" in claude.terms(Settings())
    assert ".codex/.env" in codex.terms(Settings())
    assert "ANTHROPIC_API_KEY" in run("config", "writer", "cli:claude").stderr


def test_a_codex_that_cannot_shed_its_tools_is_not_used(install):
    with pytest.raises(ModelError, match="without tools"):
        install("codex", "raise SystemExit(2)", prelude="").complete(HELLO)


def test_copilot_keeps_only_its_sign_in(install):
    write(".copilot/config.json", '// managed\n{"loggedInUsers": ["me"], "installedPlugins": ["x"]}')
    install("copilot").complete(HELLO)
    assert json.loads(seen_by("copilot")["home"]["config.json"]) == {"loggedInUsers": ["me"]}


@pytest.mark.parametrize(("name", "file"), [("codex", "config.toml"), ("copilot", "config.json")])
def test_a_broken_settings_file_is_named(install, name, file):
    write(f".{name}/{file}", "[")
    with pytest.raises(ModelError, match=file):
        install(name).complete(HELLO)


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        (
            "claude",
            printing([{"type": "result", "is_error": True, "result": "Not logged in"}]),
            "Not logged in",
        ),
        ("claude", printing([{"type": "result"}]), "cannot read"),
        ("claude", printing(ANSWERS["claude"][:2]), "middle of its answer"),
        ("claude", "pass", "no answer"),
        ("codex", printing([{"type": "turn.failed", "error": {"message": "usage limit"}}]), "usage limit"),
        ("copilot", printing([{"type": "session.error", "data": {"message": "no quota"}}]), "no quota"),
        (
            "llm",
            "print('half'); sys.exit('noise\\n' * 50_000 + 'Error: bad sk-dummy123456')",
            r"bad \[hidden\]",
        ),
        ("llm", "sys.exit(3)", "exit status 3"),
    ],
    ids=range(8),
)
def test_a_failure_names_its_cause(install, name, body, cause):
    with pytest.raises(ModelError, match=cause):
        install(name, body).complete(HELLO)


def test_a_missing_program(install):
    with pytest.raises(ModelError, match="not on PATH"):
        open_chat_model("cli:claude", Settings()).complete(HELLO)


@pytest.mark.parametrize("failure", [CancelledError, ModelError])
def test_stopping_ends_the_program_and_its_children(install, tmp_path, failure):
    body = """
import fcntl, time
if not os.fork():
    held = open(sys.argv[0] + ".lock", "w")
    fcntl.flock(held, fcntl.LOCK_EX)
    print("started", flush=True)
time.sleep(60)
"""
    started = threading.Event()
    model = install("llm", body, timeout=30 if failure is CancelledError else 2)
    with pytest.raises(failure):
        model.complete(
            HELLO, cancel=started if failure is CancelledError else None, on_text=lambda _: started.set()
        )
    assert started.is_set()
    with FileLock(tmp_path / "llm.lock", timeout=10) as lock:  # Free only once the child is gone.
        assert lock.is_locked
