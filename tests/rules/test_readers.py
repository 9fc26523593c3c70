"""A rule leaves its file only if every assistant that reads the file will still get it."""

import os
import resource
from pathlib import Path

import pytest

from morrow_tui.common.settings import save_settings
from tests.hooks.driving import Chat
from tests.projects.machines import git, repository
from tests.rules.files import answering, ban, write
from tests.support.commands import run, run_process
from tests.support.packs import always, write_pack

RULE = "- Be brief\n"


def move(*options):
    return run(*options, "rules", "import", "--yes", "--move").stderr


@pytest.mark.parametrize(
    ("name", "hosts", "trace", "gap"),
    [
        ("CLAUDE.md", [], "", "morrow connect claude-code"),
        ("CLAUDE.md", ["codex"], "", "morrow connect claude-code"),
        ("CLAUDE.md", ["claude-code"], "~/.cursor", "morrow connect cursor"),
        ("AGENTS.md", [], "", "No assistant is connected"),
        ("AGENTS.md", ["claude-code"], "~/.codex", "morrow connect codex"),
        ("AGENTS.md", ["codex"], ".opencode", "opencode reads it too"),
        ("AGENTS.md", ["codex"], "~/.gemini", ""),
        ("GEMINI.md", ["gemini"], "~/.claude", ""),
        (".claude/rules/tone.md", ["claude-code"], "~/.copilot", "morrow connect copilot"),
        (".claude/rules/tone.md", ["claude-code"], "~/.codex", ""),
    ],
)
def test_every_reader_in_use_must_be_connected(project, name, hosts, trace, gap):
    path = write(project / name, RULE)
    Path(trace).expanduser().mkdir(exist_ok=True)
    for host in hosts:
        run("connect", host, "--yes")
    assert gap in move() and path.read_text() == (RULE if gap else "")


def test_copilots_own_file_needs_copilot(connected):
    path = write(Path.home() / ".copilot" / "copilot-instructions.md", RULE)
    assert "morrow connect copilot" in run("rules", "import", path.parent, "--yes", "--move").stderr
    run("connect", "copilot", "--yes")
    run("rules", "import", path.parent, "--yes", "--move")
    assert path.read_text() == ""


def test_a_passage_that_the_writer_has_reworded_stays(project, connected, large_writer):
    large_writer(answering({"brief": [{"rule": ""}], "stash": [ban("git stash", rule="Never stash.")]}))
    path = write(project / "CLAUDE.md", f"{RULE}- Two people share this clone, so never stash\n")
    assert "the writer has reworded it" in move()
    assert path.read_text() == "- Two people share this clone, so never stash\n"


def test_a_file_has_the_readers_of_the_files_that_include_it(project):
    run("connect", "codex", "--yes")
    write(project / "CLAUDE.md", "@AGENTS.md\n")
    path = write(project / "AGENTS.md", RULE)
    assert "morrow connect claude-code" in move() and path.read_text() == RULE


def test_rules_stay_while_the_hook_would_not_send_them(project, connected, tmp_path):
    path = write(project / "CLAUDE.md", RULE)
    assert "another store" in move("--db", tmp_path / "other.db")
    save_settings({"shadow": True})
    assert "Shadow mode" in move()
    save_settings({"shadow": False})
    run("pause", "brief", "--here")
    assert "it is paused" in move()
    run("import", write_pack(tmp_path, always("inner")), "--workspace", project / "web")
    assert f"would not reach {project / 'web'}" in move() and path.read_text() == RULE


def test_rules_stay_in_a_file_that_other_projects_may_read(project, connected):
    (project / "CLAUDE.md").symlink_to(path := write(project.parent / "shared.md", RULE))
    assert "other projects may read it" in move() and path.read_text() == RULE


def test_rules_stay_until_teammates_can_get_them_too(project, connected):
    repository(project)
    for author in ("ann", "bob"):
        path = write(project / "CLAUDE.md", RULE + "\n" * (author == "ann"))
        git(project, "add", "-A")
        git(project, "commit", "-m", "Rules", author=author)
    assert "morrow team share" in move() and path.read_text() == RULE
    run("team", "share")
    move()
    assert path.read_text() == "" and "Be brief" in (project / "morrow-lessons.toml").read_text()


def test_a_rule_too_long_for_a_reply_stays_whatever_the_budget(project, connected):
    save_settings({"connections.claude-code.budget": 50_000})
    long = f"- Always be brief{', and very much so' * 620}\n"
    path = write(project / "CLAUDE.md", f"- Never guess\n{long}")
    assert "too long for a hook's reply" in run("rules", "import", "--yes", "--move", "--force").stderr
    assert path.read_text() == long


def test_what_left_is_sent_at_the_start_even_after_more_lessons_and_a_rename(project, connected, core):
    save_settings({"connections.claude-code.budget": 900})
    rules = [f"Never edit `old{number}/*` {'at all ' * 12}".strip() for number in range(8)]
    path = write(project / "CLAUDE.md", "".join(f"- {rule}\n" for rule in rules))
    assert "no sure room" in move()
    left = [rule for rule in rules if rule not in path.read_text()]
    renamed = project.rename(project.parent / "renamed")
    context = Chat(core, folder=renamed).say("hello").context
    assert left and all(rule in context for rule in left)
    run("rules", "restore", "--yes")
    assert all(rule in (renamed / "CLAUDE.md").read_text() for rule in rules)


def test_a_failed_write_leaves_a_hard_linked_file_whole(project, connected, home):
    text = RULE + "\n" + "The shop is in Oslo. " * 100_000 + "\n"
    os.link(path := write(project / "CLAUDE.md", text), project / "twin")
    run("rules", "import", "--yes")
    limit = (len(text) // 2,) * 2
    done = run_process(
        "rules",
        "import",
        "--yes",
        "--move",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert done.returncode == 1 and "Cannot write" in done.stderr and "CLAUDE.md" in done.stderr
    assert path.read_text() == (project / "twin").read_text() == text
