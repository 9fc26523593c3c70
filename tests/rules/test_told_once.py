"""A rule that the host loads from its own file is enforced and reminded, and not told twice."""

from pathlib import Path

import pytest

from morrow_tui.common.settings import Connection
from morrow_tui.conversation.told import PACING
from tests.hooks.driving import Chat
from tests.rules.files import answering, write
from tests.support.commands import run

RULE = "Never use `git stash`"
SCOPED = f"---\npaths: db/**\n---\n- {RULE}\n"
HOLD = {"kind": "command", "effect": "hold", "patterns": ["git commit"]}


def imported(path, text=f"- {RULE}\n"):
    run("rules", "import", write(path.expanduser(), text), "--yes")
    return path.expanduser()


def is_told(core, host, folder, session="a"):
    chat = Chat(core, host, session, folder)
    return RULE in chat.send("SessionStart", source="startup").context + chat.say("hello").context


@pytest.mark.parametrize(
    ("name", "loaded_by"),
    [
        ("CLAUDE.md", "claude-code copilot"),
        ("CLAUDE.local.md", "claude-code"),
        (".claude/rules/deep/git.md", "claude-code copilot"),
        ("AGENTS.md", "codex copilot cursor"),
        ("GEMINI.md", "gemini copilot"),
        (".github/copilot-instructions.md", "copilot"),
        ("~/.claude/CLAUDE.md", "claude-code"),
        ("~/.codex/AGENTS.md", "codex"),
        ("~/.copilot/instructions/git.instructions.md", "copilot"),
        ("api/AGENTS.md", ""),
        ("notes.md", ""),
    ],
)
def test_only_the_hosts_that_do_not_load_the_file_are_told(core, project, name, loaded_by):
    imported(project / Path(name).expanduser())
    hosts = ("claude-code", "codex", "gemini", "copilot", "cursor")
    assert {host for host in hosts if not is_told(core, host, project)} == {*loaded_by.split()}


@pytest.mark.parametrize(("always", "told"), [("true", False), ("false", True)])
def test_cursor_has_only_the_rules_that_always_apply(core, project, always, told):
    imported(
        project / ".cursor/rules/git.mdc", f"---\ndescription: Git\nalwaysApply: {always}\n---\n- {RULE}\n"
    )
    assert is_told(core, "cursor", project) == told


def test_it_is_enforced_and_reminded_and_the_proxy_and_mcp_still_get_it(core, project):
    imported(project / "CLAUDE.md", f"- {RULE}\n- Write commit messages in the imperative\n")
    core.approver.finish_heads()
    chat = Chat(core, folder=project)
    first = chat.say("hello")
    assert (RULE in first.context, first.message, chat.run("git commit -m x").context) == (False, "", "")
    assert chat.run("git stash").decision == "deny"
    for _ in range(PACING.remind_after):
        chat.say("go on")
    assert "in the imperative" in chat.run("git commit -m x").context
    assert (
        RULE
        in core.briefer.brief(
            "hello", Connection("complete"), source="", workspace=str(project)
        ).injection.text
    )


def test_it_holds_no_call_where_the_model_has_it(core, project, large_writer):
    large_writer(answering({"imperative": [{"rule": "", "guards": [HOLD]}]}))
    imported(project / "CLAUDE.md", "- Write commit messages in the imperative\n")
    decisions = [
        Chat(core, host, folder=project).run("git commit -m x").decision for host in ("claude-code", "codex")
    ]
    assert decisions == [None, "deny"]


def test_it_is_told_once_it_has_left_the_file_or_been_reworded(core, project):
    path = imported(project / "CLAUDE.md", f"- {RULE}\n- Be brief\n")
    chat = Chat(core, folder=project)
    chat.say("hello")
    write(path, f"- {RULE}\n")
    following = chat.say("go on").context
    assert "Be brief" in following and RULE not in following
    core.drafts.open_for_editing("never-use-git", origin="app")
    core.drafts.set_wording("never-use-git", f"{RULE}, ever", "")
    core.teacher.approve(["never-use-git"], cause="test")
    assert is_told(core, "claude-code", project)


def test_a_passage_added_during_a_conversation_is_told_in_that_one_only(core, project):
    path = imported(project / "CLAUDE.md", "- Be brief\n")
    chat = Chat(core, folder=project)
    chat.say("hello")
    imported(path, f"- Be brief\n- {RULE}\n")
    following = chat.say("go on").context
    assert RULE in following and "Be brief" not in following
    assert not is_told(core, "claude-code", project)


def test_a_pause_withdraws_nothing_that_morrow_never_sent(core, project):
    imported(project / "CLAUDE.md")
    chat = Chat(core, folder=project)
    chat.say("hello")
    run("pause", "never-use-git", "--here")
    assert "withdrawn" not in chat.say("go on").context


def test_it_stays_untold_after_a_compaction_and_in_a_subagent_that_loads_it(core, project):
    imported(project / "CLAUDE.md")
    chat = Chat(core, folder=project)
    chat.say("hello")
    assert RULE not in chat.send("SessionStart", source="compact").context + chat.say("go on").context
    sent = [
        chat.send("SubagentStart", agent_id=kind, agent_type=kind).context
        for kind in ("general-purpose", "Explore")
    ]
    assert [RULE in context for context in sent] == [False, True]


def test_a_nested_file_counts_only_for_a_conversation_that_began_in_its_folder(core, project):
    imported(project / "api" / "CLAUDE.md")
    assert not is_told(core, "claude-code", project / "api")
    chat = Chat(core, session="b", folder=project)
    chat.send("SessionStart", source="startup")
    assert RULE in chat.say("hello", cwd=str(project / "api")).context


@pytest.mark.parametrize(("read", "held"), [("db/a.sql", False), ("web/a.sql", True)])
def test_a_scoped_file_counts_once_the_host_has_read_one_of_its_paths(core, project, read, held):
    imported(project / ".claude/rules/db.md", SCOPED)
    run("config", "connections.claude-code.profile", "precise")
    chat = Chat(core, folder=project)
    chat.send("PostToolUse", tool_name="Read", tool_input={"file_path": str(project / read)})
    assert (chat.use("Write", file_path=str(project / "db/b.sql"), content="x").decision == "deny") == held


def test_an_included_file_counts_but_not_from_outside_the_start_folder_nor_for_codex(core, project):
    write(project / "docs" / "git.md", f"- {RULE}\n")
    for name in ("AGENTS.md", "CLAUDE.md"):
        imported(project / name, "@docs/git.md\n")
    places = [("claude-code", project), ("claude-code", project / "web"), ("codex", project)]
    assert [is_told(core, *place, session=str(at)) for at, place in enumerate(places)] == [False, True, True]


def test_codex_has_neither_what_its_limit_cuts_off_nor_an_overridden_file(core, project):
    path = imported(project / "AGENTS.md", f"```\n{'x' * 33_000}\n```\n\n- {RULE}\n")
    assert is_told(core, "codex", project)
    write(path, f"- {RULE}\n")
    write(project / "AGENTS.override.md", "- Be brief\n")
    assert is_told(core, "codex", project, "b")
