import difflib
import json

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.domain import reminding_on
from morrow_tui.runtime import Runtime
from tests.hooks.driving import Chat
from tests.rules.files import write
from tests.support.commands import run, run_json, selected, statuses
from tests.support.packs import always, write_pack

COMMITS = "## Git\n- Write commit messages in the imperative\n"
HOPELESS = "## Zzyx\n- Use `qorv` for vlimps\n"
HERE = ("--workspace", ".")
FILE = f"This is a shop.\n\n- Be brief\n\n{COMMITS}"


def test_a_preview_shows_the_split_and_saves_nothing(project, home):
    write(project / "CLAUDE.md", FILE)
    shown = run("rules", "import", "--preview").stdout
    assert "3  conditional  Git: Write commit messages in the imperative" in shown
    assert "1 conditional, 1 always-on, 1 not a rule." in shown
    assert not home.exists()


def test_imported_rules_fire_in_their_own_project_only(project):
    write(project / "CLAUDE.md", FILE)
    rows = run_json("rules", "import", "--yes")
    assert [(row["kind"], row["status"]) for row in rows] == [
        ("other", None),
        ("always", "live"),
        ("conditional", "live"),
    ]
    prompt = "Write a commit message for these changes"
    assert set(selected(prompt, "--workspace", project / "src")) == {"brief", "write-commit-messages"}
    assert selected("What is the capital of Peru?", *HERE) == ["brief"]
    assert selected(prompt) == selected(prompt, "--workspace", project.parent / "elsewhere") == []
    assert (project / "CLAUDE.md").read_text() == FILE


def test_with_no_terminal_rules_stay_drafts_and_stay_in_the_file(project):
    path = write(project / "CLAUDE.md", FILE + HOPELESS)
    run("rules", "import", "--move")
    assert set(statuses(*HERE).values()) == {"draft"}
    assert path.read_text() == FILE + HOPELESS


def test_importing_again_adds_only_what_is_new(project, core):
    write(project / "CLAUDE.md", "- Be brief\n- Be brief\n")
    write(project / "AGENTS.md", "* Be  brief\n")
    run("rules", "import", "--yes")
    run(*HERE, "pause", "brief")
    write(project / "CLAUDE.md", "- No emojis\n- Be brief\n")
    run("rules", "import", "--yes")
    assert statuses(*HERE) == {"brief": "paused", "no-emojis": "live"}


def test_the_same_words_for_other_files_are_another_rule(project, core):
    for ending in ("py", "rs"):
        write(project / f".cursor/rules/{ending}.mdc", f"---\nglobs: *.{ending}\n---\nKeep functions short\n")
    run("rules", "import")
    drafts = core.catalog.list_drafts(None)
    assert [reminding_on(draft.lesson.guards, "write") for draft in drafts] == [("*.py",), ("*.rs",)]


def test_the_user_changes_the_split_approves_with_one_key_and_agrees_to_the_move(
    project, terminal, connected
):
    save_settings({"writer": "bank"})
    path = write(project / "CLAUDE.md", FILE)
    result = run("rules", "import", stdin="a 9\ns 3\na 1, 3\nn 2\n\nyy")
    assert "line 6:\nGit: Write commit messages" in result.stdout
    lessons = run_json("list", *HERE)
    assert [(lesson["id"], lesson["always"]) for lesson in lessons] == [
        ("this-shop", True),
        ("write-commit-messages", True),
    ]
    assert path.read_text().strip() == "- Be brief"


def test_quitting_at_the_preview_saves_nothing(project, terminal, home):
    write(project / "CLAUDE.md", FILE)
    run("rules", "import", stdin="q\n", status=1)
    assert not home.exists()


def test_control_codes_in_a_file_do_not_reach_the_terminal(project):
    write(project / "CLAUDE.md", "- Be brief \x1b]0;title\x07\n")
    assert "\x1b" not in run("rules", "import", "--yes", "--move").output


def test_each_import_command_points_to_the_other(project):
    write(project / "CLAUDE.md", FILE)
    assert "morrow rules import CLAUDE.md" in run("import", "CLAUDE.md", status=1).stderr
    assert "morrow rules import ." in run("import", ".", status=1).stderr
    assert "`morrow import` reads packs" in run("rules", "import", "pack.jsonl", status=1).stderr


def test_exported_markdown_reads_back_as_the_same_rules_without_the_paused_ones(taught, project):
    code = "Format SQL like this:\n\n```sql\nSELECT a\n  FROM b\n```"
    run("import", write_pack(project, always("sql", code), always("shop", "My shop is in Oslo.")))
    run("pause", "pnpm")
    run("export", "rules.md")
    live = [entry for entry in taught.catalog.list_lessons() if entry.status == "live"]
    rows = run_json("rules", "import", "rules.md", "--preview")
    assert {(row["rule"], row.get("when", ""), row["kind"] == "always") for row in rows} == {
        (entry.rule, "" if entry.always else entry.when, entry.always) for entry in live
    }
    assert {row["id"] for row in run_json("rules", "import", "rules.md", "--preview", "--global")} == {
        e.id for e in live
    }


def test_a_json_pack_round_trips_and_one_new_example_is_one_new_line(taught, project):
    run("export", "team.json")
    before = (project / "team.json").read_text()
    run("--db", project / "other.db", "import", "team.json")
    assert run("--db", project / "other.db", "export", "--format", "json").stdout == before
    pack = json.loads(before)
    next(lesson for lesson in pack if lesson["id"] == "pnpm")["positives"].insert(
        0, "Add dayjs to the project"
    )
    run("import", write(project / "team.json", json.dumps(pack)))
    run("export", "team.json")
    changes = difflib.ndiff(before.splitlines(), (project / "team.json").read_text().splitlines())
    assert [line for line in changes if line[0] in "+-"] == ['+       "Add dayjs to the project",']


def test_a_rule_with_no_good_trigger_is_told(project, core):
    write(project / "CLAUDE.md", HOPELESS)
    run("rules", "import", "--yes")
    core.approver.finish_heads()
    assert selected("What is the capital of Peru?", *HERE) == ["use-qorv-vlimps"]


def test_rules_and_guards_act_before_any_head_is_fitted(project, core, monkeypatch):
    monkeypatch.setattr(Runtime, "open_encoder", lambda *_: pytest.fail("The encoder was opened."))
    write(project / "CLAUDE.md", f"{COMMITS}- Never use `git stash`\n")
    run("rules", "import", "--yes")
    assert {entry.head for entry in core.catalog.list_lessons(None)} == {"pending"}
    chat = Chat(core, "codex", folder=project)
    assert "in the imperative" in chat.say("hello").context
    assert chat.run("git stash").decision == "deny"


def test_a_guess_at_what_a_rule_bears_on_holds_no_call(project, core):
    write(project / "CLAUDE.md", COMMITS)
    write(project / ".claude/rules/sql.md", "---\npaths: db/**\n---\nKeep queries short\n")
    run("rules", "import", "--yes")
    reminded = Chat(core, "codex", "a", project).run("git commit -m x")
    assert reminded.decision is None and "in the imperative" in reminded.context
    held = Chat(core, "codex", "b", project).use("Write", file_path=str(project / "db/a.sql"), content="x")
    assert held.decision == "deny" and "Keep queries short" in held.reason


def test_a_rule_that_clashes_with_a_live_one_stays_a_draft_and_the_rest_go_live(project):
    run("teach", "use pnpm, not npm", "--yes", "--here")
    write(project / "CLAUDE.md", "- Use npm, not pnpm\n- Be brief\n")
    rows = run_json("rules", "import", "--yes", status=1)
    assert [(row["status"], "clashes" in (row["problem"] or "")) for row in rows] == [
        ("draft", True),
        ("live", False),
    ]


def test_what_the_user_has_erased_or_left_out_does_not_come_back(project, terminal):
    save_settings({"writer": "bank"})
    write(project / "CLAUDE.md", "- Be brief\n- No emojis\n- Never guess\n")
    run("rules", "import", stdin="n 3\n\ny")
    run(*HERE, "erase", "no-emojis", "--yes")
    run("rules", "import", "--yes")
    assert statuses(*HERE) == {"brief": "live"}
    run("rules", "import", stdin="a 2\n\ny")
    assert statuses(*HERE) == {"brief": "live", "no-emojis": "live"}


def test_a_file_whose_lessons_are_all_erased_can_be_imported_afresh(project):
    write(project / "CLAUDE.md", "- Be brief\n")
    run("rules", "import", "--yes")
    run(*HERE, "erase", "brief", "--yes")
    run("rules", "import", "--yes")
    assert statuses(*HERE) == {"brief": "live"}


def test_a_rule_that_is_struck_out_is_no_rule(project):
    write(project / "CLAUDE.md", "- ~~Never use `make`.~~ (dropped)\n- Never use ~~`npm`~~ `yarn`.\n")
    assert [row["kind"] for row in run_json("rules", "import")] == ["other", "conditional"]


def test_the_split_tells_the_items_of_a_long_lead_in_apart_and_names_a_guard_once(project):
    lead = "This engine is used by many other teams, " * 3 + "so these are the rules:"
    write(project / "CLAUDE.md", f"{lead}\n- Never use `DROP TABLE`.\n- Always write tests.\n")
    result = run("rules", "import")
    assert "Never use `DROP TABLE`" in result.stdout and "Always write tests" in result.stdout
    assert result.stderr.count("dropping or truncating tables") == 1


def test_what_would_be_refused_is_shown_before_the_approval(project):
    write(project / "CLAUDE.md", "- Never run `git push --force`\n")
    assert "Stops: git push --force" in run("rules", "import").stderr


@pytest.mark.parametrize(
    ("name", "text", "effects"),
    [
        ("CLAUDE.md", "- Never use `git stash`", ["deny"]),
        ("CLAUDE.md", "## Git\n- Never use `git stash`", ["deny"]),
        ("CLAUDE.md", "## The old storefront\n- Never use `git stash`", ["ask"]),
        ("CLAUDE.md", "## The old storefront\n- Always keep it tidy. Never use `git stash`.", ["ask"]),
        ("CLAUDE.md", "## Git\n- Always keep it tidy. Never use `git stash`.", ["deny"]),
        ("CLAUDE.md", "## Billing (services/old only)\n- Use yarn, not npm.", ["ask"]),
        ("CLAUDE.md", "## Commit messages\n- Never use `WIP`.", ["ask"]),
        ("CLAUDE.md", "## Style\n- Never use `var`.", ["deny"]),
        ("api/AGENTS.md", "- Never use `git stash`", ["ask"]),
        ("CLAUDE.md", "- Avoid `else` branches. Return early.", []),
        ("CLAUDE.md", "- Work in one go. Don't stop to ask me.", []),
        ("CLAUDE.md", "- Keep the design plain. No shadows, no emoji.", []),
    ],
)
def test_only_a_firm_ban_on_a_named_thing_is_enforced_and_one_that_may_be_limited_asks(
    project, name, text, effects
):
    write(project / name, text)
    [row] = run_json("rules", "import")
    guards = row["lessons"][0]["guards"]
    assert [g["effect"] for g in guards if g["effect"] in ("ask", "deny") and g["kind"] != "reply"] == effects
