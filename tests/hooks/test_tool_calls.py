import json
import shutil
from contextlib import closing

import pytest

from morrow_tui.common.settings import Settings, save_settings
from morrow_tui.common.text import rule_name
from morrow_tui.connect.hooks import HOST_NAMES
from morrow_tui.domain import Entry
from morrow_tui.service.guards import calls
from morrow_tui.service.lessons import catalog
from morrow_tui.service.lessons.packs import import_pack
from morrow_tui.service.maintenance.demo import EXAMPLE_PACK
from morrow_tui.service.runtime import Runtime
from tests.hooks.driving import Chat


@pytest.fixture(scope="module")
def patterned_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterned")
    patterns = {"pnpm": {"commands": ["npm"]}, "migrations": {"globs": ["migrations/"]}}
    lessons = [json.loads(line) for line in EXAMPLE_PACK.read_text().splitlines()]
    pack = [lesson | patterns[lesson["id"]] for lesson in lessons if lesson["id"] in patterns]
    (folder / "pack.json").write_text(json.dumps(pack))
    with closing(Runtime(folder / "lessons.db", settings=Settings())) as runtime:
        import_pack(runtime, folder / "pack.json", cause="test", force=True)
    return folder / "lessons.db"


@pytest.fixture
def patterned(patterned_store, tmp_path):
    save_settings({f"connections.{host}.profile": "precise" for host in HOST_NAMES})
    with closing(Runtime(shutil.copy(patterned_store, tmp_path))) as runtime:
        yield runtime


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
    answer, rule = (
        chat.send(event, tool_name=tool, tool_input=arguments),
        catalog.get_lesson(patterned, fired).rule,
    )
    assert rule in answer.context
    assert answer == {
        "hookSpecificOutput": {"hookEventName": event, "additionalContext": answer.context},
        "systemMessage": f"Morrow sent {rule_name(rule)}.",
    }
    assert chat.send(event, tool_name=tool, tool_input=arguments) == {}


def test_the_feed_names_the_tool_but_not_its_command(patterned):
    chat = Chat(patterned)
    chat.use("Bash", command="ls")
    chat.use("Bash", command="NPM_TOKEN=hunter2 npm publish")
    assert [row.prompt for row in patterned.activity.recent(5)] == ["(tool call: Bash)"]


def test_a_pause_reaches_an_agent_in_the_middle_of_its_work(patterned):
    chat = Chat(patterned)
    chat.use("Bash", command="npm ci")
    catalog.set_paused(patterned, "pnpm", True, cause="test")
    context = chat.use("Bash", command="npm test").context
    assert "no longer apply" in context and "pnpm" not in context


def test_shadow_mode_sends_nothing_with_tool_calls(patterned):
    save_settings({"shadow": True})
    chat = Chat(patterned)
    assert list(chat.use("Bash", command="npm ci")) == ["systemMessage"]
    assert chat.use("Bash", command="npm ci") == {}


def fires(folder, command="", file="", workspace="", **patterns):
    lesson = Entry("x", "A rule.", "", "live", workspace, False, **patterns)
    return bool(calls.fired_by([lesson], str(folder), command, [file] if file else []))


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("git commit", "git -C app commit -m 'Fix it'", True),
        ("git commit", "git add . && git commit", True),
        ("git commit", "git log --grep commits", False),
        ("git commit", "echo 'git commit'; echo git commit", False),
        ("git commit", "git status\necho commit", False),
        ("git commit", "cat <<EOF > notes\ngit commit\nEOF", False),
        ("git commit", "# git commit\nls", False),
        ("git commit", "git commit -m \"it's", True),
        ("git push --force*", "git push origin --force-with-lease", True),
        ("npm *", "npm", True),
        ("npm", "pnpm install", False),
        ("npm", "CI=1 timeout 5m /usr/bin/npm test", True),
        ("npm", "sudo -u deploy npm ci", True),
        ("npm", "bash -lc 'cd web; npm ci'", True),
        ("npm", "echo $(npm root)", True),
        ("npm", "ls # then npm ci; npm test", False),
        ("pip install", "python3 -m pip install httpx", True),
        ("pytest", "uv run pytest -q", True),
        ("", "npm", False),
    ],
)
def test_command_patterns(tmp_path, pattern, line, expected):
    assert fires(tmp_path, line, commands=(pattern,)) == expected


@pytest.mark.parametrize(
    ("glob", "file", "expected"),
    [
        ("*.py", "a/b/c.py", True),
        ("*.py", "a/b/c.pyc", False),
        ("*.{ts,tsx}", "web/App.tsx", True),
        ("src/**/*.py", "src/a.py", True),
        ("src/**/*.py", "lib/src/a.py", False),
        ("src/**", "src/a/b.py", True),
        ("docs/*", "docs/deep/a.md", False),
        ("docs", "site/docs/deep/a.md", True),
        ("/setup.py", "pkg/setup.py", False),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("src/**", "../other/src/a.py", False),
    ],
)
def test_file_globs(tmp_path, glob, file, expected):
    assert fires(tmp_path, file=file, globs=(glob,)) == expected


def test_globs_start_at_the_project_and_stay_inside_their_workspace(tmp_path):
    for folder in (".git", "src"):
        (tmp_path / "shop" / folder).mkdir(parents=True)
    shop = tmp_path / "shop"
    assert fires(shop / "src", file="a.py", globs=("src/*.py",))
    assert fires(shop, file="a.py", globs=("*.py",), workspace=str(shop))
    assert not fires(shop, file="../blog/a.py", globs=("*.py",), workspace=str(shop))


def test_files_that_a_command_reads_or_writes_count_as_touched(tmp_path):
    (tmp_path / "a.sql").touch()
    assert fires(tmp_path, "sed -n 1,5p a.sql", globs=("*.sql",))
    assert fires(tmp_path, "echo x >new.sql", globs=("*.sql",))
    assert not fires(tmp_path, "echo absent.sql", globs=("*.sql",))
