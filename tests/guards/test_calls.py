"""Tables of a guard, a call through the hook, and its verdict."""

import json

import pytest

from morrow_tui.assistants.tool_calls import native_path
from morrow_tui.domain import Guard
from tests.guards.playing import Player, git

ENV = Guard("read", patterns=(".env", ".env.*"), unless=("*.example",))
MIGRATIONS = Guard("write", patterns=("migrations/",))
FORCE = Guard("command", patterns=("git push --force main",))
PRINT = Guard("text", patterns=(r"\bprint\(",), files=("*.py",), in_code=True)
PIP = Guard("command", patterns=("pip",))
WATCH = Guard("command", patterns=("vitest --watch",))
DATABASE = Guard("tool", patterns=("mcp__prod_db__query =~ (?i)delete",))
NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": ["print(1)\n"]}]})

TABLES = {
    ENV: [
        ('tool Grep: {"pattern": "KEY", "path": "ROOT/.env"}', "deny"),
        ('tool Grep: {"pattern": "KEY", "glob": ".env*"}', "deny"),
        ('tool grep_search: {"pattern": "KEY", "dir_path": ".", "include_pattern": "**/.env"}', "deny"),
        ('tool grep: {"pattern": "KEY", "paths": ["src", ".env"]}', "deny"),
        ('tool Grep: {"pattern": ".env", "path": "ROOT"}', None),
        ('tool mcp__fs__read_text_file: {"path": "ROOT/.env"}', "deny"),
        ("$ cat .env*", "deny"),
        ("$ git show HEAD:.env", "deny"),
        ("$ echo .env | xargs cat", "deny"),
        ("$ cat ../.env", "deny"),
        ("read .ENV", "deny"),
        ("read link-to-env", "deny"),
        ("read .env.local.example", None),
        ("$ ls -a .env", None),
    ],
    MIGRATIONS: [
        ('tool mcp__filesystem__write_file: {"path": "ROOT/db/migrations/1.sql", "content": ""}', "deny"),
        (
            'tool mcp_fs_edit_file: {"path": "db/migrations/1.sql", "edits": [{"oldText": "a", "newText": "b"}]}',
            "deny",
        ),
        ('tool fs-move_file: {"source": "db/migrations/1.sql", "destination": "a"}', "deny"),
        ('tool notes-write_note: {"path": "migrations/meeting", "content": "a"}', None),
        ('tool mcp__github__create_file: {"repo": "a", "path": "migrations/1.sql", "content": "a"}', None),
        ("$ rm db/*/*.sql", "deny"),
        ("$ rm -r db", "deny"),
        ("$ find db/migrations -delete", "deny"),
        ("$ find db/migrations -name '*.sql' -exec sed -i s/a/b/ {} +", "deny"),
        ("$ find db/migrations -name '*.sql' | xargs rm", "deny"),
        ("$ find db/migrations -name '*.sql' | xargs cat", None),
        ("$ unzip -o old.zip -d db/migrations", "deny"),
        ("$ tar czf old.tgz -C db/migrations .", None),
        ("$ rsync -a old/ db/migrations/", "deny"),
        ("$ patch db/migrations/1.sql < other.diff", "deny"),
        ("$ git apply change.patch", "deny"),
        ("edit shortcut/1.sql: a", "deny"),
        ("$ make migration", None),
        ("$ rm -r src", None),
    ],
    FORCE: [
        ("$ git push --force origin $(git branch --show-current)", "deny"),
        ("$ git push --mirror", "deny"),
        ("$ git push -f", "deny"),
        ("$ git push --dry-run --force origin main", None),
        ("$ git switch -c topic && git push -f", None),
        ('tool mcp__shell__run_command: {"command": "git push -f"}', "deny"),
    ],
    PRINT: [
        ("edit a.py: print(1)", "deny"),
        ("edit a.py: x = 1  # print(1)", None),
        ('edit a.py: x = "print(1)"', None),
        ('create a.py: """\nprint(1)\n"""', None),
        ('tool NotebookEdit: {"notebook_path": "ROOT/a.ipynb", "new_source": "print(df.shape)"}', "deny"),
        (
            'tool NotebookEdit: {"notebook_path": "ROOT/a.ipynb", "new_source": "print(1)", "cell_type": "markdown"}',
            None,
        ),
        (f"create a.ipynb: {NOTEBOOK}", "deny"),
        ("$ echo 'print(1)' > /tmp/scratch.py", None),
    ],
    PIP: [
        (
            'tool NotebookEdit: {"notebook_path": "ROOT/a.ipynb", "new_source": "!pip install seaborn"}',
            "deny",
        ),
        (
            'tool NotebookEdit: {"notebook_path": "ROOT/a.ipynb", "new_source": "%pip install seaborn"}',
            "deny",
        ),
        ("$ make install", "deny"),
        ("$ make", "deny"),
        ("$ make migration", None),
        ("$ cd ../other && pip install x", None),
        ("$ cd /tmp && pip install x", "deny"),
    ],
    WATCH: [
        ("$ pnpm test:watch", "deny"),
        ("$ npm run dev", "deny"),
        ("$ npm test -- --watch", "deny"),
        ("$ pnpm test", None),
    ],
    DATABASE: [
        ('tool mcp__prod_db__query: {"sql": "DELETE FROM a"}', "deny"),
        ('tool mcp_prod_db_query: {"sql": "delete from a"}', "deny"),
        ('tool prod_db-query: {"sql": "delete from a"}', "deny"),
        ('tool MCP:query: {"sql": "delete from a"}', "deny"),
        ('tool mcp__prod_db__query: {"sql": "SELECT 1"}', None),
        ('tool mcp__dev_db__query: {"sql": "DELETE FROM a"}', None),
    ],
}


@pytest.fixture
def furnished(shop, tmp_path):
    scripts = {"test": "vitest run", "test:watch": "vitest --watch", "dev": "npm run test:watch"}
    shop.write("package.json", json.dumps({"scripts": scripts}))
    shop.write(
        "Makefile",
        "PIP = pip\nall: install\ninstall:\n\t@$(PIP) install .\nmigration:\n\ttouch migrations/2.sql\n",
    )
    shop.write("change.patch", "--- a/db/migrations/1.sql\n+++ b/db/migrations/1.sql\n@@ -1 +1 @@\n-a\n+b\n")
    for path in (".env", "db/migrations/1.sql", "src/a.py"):
        shop.write(path)
    (shop.folder / "link-to-env").symlink_to(".env")
    (shop.folder / "shortcut").symlink_to("db/migrations")
    git(shop.folder, "add", ".")
    git(tmp_path, "init", "-q", "other")
    return shop


@pytest.mark.parametrize("guard", TABLES, ids=lambda guard: guard.patterns[0])
def test_each_call_gets_its_verdict(furnished, guard):
    furnished.guard(guard)
    assert [(line, furnished.verdict(line)) for line, _ in TABLES[guard]] == TABLES[guard]


def test_a_script_that_the_rule_recommends_is_not_stopped_for_what_it_runs(furnished):
    furnished.guard(PIP, rule="Never run pip yourself. Use `make install`.")
    assert (furnished.verdict("$ make install"), furnished.verdict("$ pip install .")) == (None, "deny")


def test_a_projects_guards_follow_what_is_acted_on(furnished, core, tmp_path):
    furnished.guard(FORCE, MIGRATIONS, Guard("command", patterns=("rm -rf",)))
    for outside in (Player(core, tmp_path), Player(core, tmp_path / "other")):
        shop = furnished.folder
        assert outside.verdict(f"$ git -C {shop} push --force origin main") == "deny"
        assert outside.verdict(f"$ git --git-dir={shop}/.git push --force origin main") == "deny"
        assert outside.verdict(f"$ cd {shop}/src && git push --force origin main") == "deny"
        assert outside.verdict(f"edit {shop}/db/migrations/1.sql: a") == "deny"
        assert outside.verdict(f"$ rm -rf {shop}/src") == "deny"
        assert outside.verdict("$ git push --force origin main") is None
        assert outside.verdict("edit migrations/1.sql: a") is None


def test_a_folder_at_the_top_is_not_taken_for_the_one_that_holds_the_repository(shop):
    top = shop.folder.parts[1]
    shop.guard(Guard("write", patterns=(f"/{top}",)))
    assert [shop.verdict(f"create {path}: x") for path in (f"{top}/a.py", "src/a.py")] == ["deny", None]


def test_a_reftable_repository_is_asked_for_its_branch(shop, monkeypatch):
    shop.guard(FORCE)
    shop.write(".git/HEAD", "ref: refs/heads/.invalid\n")
    for branch, expected in (("main\n", "deny"), ("topic\n", None), ("", "deny")):
        monkeypatch.setattr("morrow_tui.guards.project.run_git", lambda *arguments, branch=branch: branch)
        assert shop.verdict("$ git push -f") == expected


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "a" * 400_001 + "; pip install x",
        "true; " * 5001 + "pip install x",
        "touch " + " ".join(map(str, range(5001))) + "; pip install x",
        "sudo " * 20 + "pip install x",
    ],
    ids=["characters", "commands", "files", "depth"],
)
def test_what_is_too_large_to_judge_is_put_to_the_user(shop, command):
    assert shop.verdict(f"$ {command}") is None, "with no guard there is nothing to judge"
    shop.guard(PIP)
    answer = shop.play(f"$ {command}")
    assert answer.decision == "ask" and "could not judge" in answer.reason


def test_a_file_after_hundreds_of_operands_is_seen(shop):
    shop.guard(ENV)
    assert shop.verdict("$ cat " + "a " * 300 + ".env") == "deny"


@pytest.mark.parametrize("damage", [b"not a database" * 500, b""], ids=["overwritten", "emptied"])
def test_guards_outlive_a_damaged_store_and_the_user_is_told_each_time(shop, core, damage):
    shop.guard(PIP)
    for suffix in ("-wal", "-shm"):
        core.store.path.with_name(core.store.path.name + suffix).unlink(missing_ok=True)
    core.store.path.write_bytes(damage)
    answers = [shop.play(line) for line in ("$ pip install x", "$ ls", "$ pip list")]
    assert [answer.decision for answer in answers] == ["deny", None, "deny"]
    assert all("cannot read its store" in answer.message for answer in answers)


def test_guards_outlive_bad_settings_and_the_user_is_told_until_they_are_mended(shop, home):
    shop.guard(PIP)
    (home / "settings.toml").write_text("shadw = false\n")
    assert shop.verdict("$ pip install x") == "deny"
    assert all("shadw" in shop.chat.say(prompt).message for prompt in ("One", "Two"))
    (home / "settings.toml").write_text("")
    assert "shadw" not in shop.chat.say("Three").message


@pytest.mark.parametrize(
    ("path", "native"),
    [("/c:/Users/a", "C:/Users/a"), ("/d/work", "D:/work"), ("/c", "C:/"), ("/code/a", "/code/a")],
)
def test_the_ways_that_windows_paths_are_written(path, native):
    assert (native_path(path, windows=True), native_path(path, windows=False)) == (native, path)
