import difflib
import json
from dataclasses import replace

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.domain import Example, reminding_on
from morrow_tui.projects.rulefiles import batch_approval, importer
from morrow_tui.projects.rulefiles.discovery import gather
from tests.rules.files import write
from tests.support.commands import run, run_json, selected, statuses
from tests.support.fake_models import FakeModelServer, Fault
from tests.support.packs import EXAMPLES, SOURDOUGH, always, write_pack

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
    assert "writing-rust-code" in drafts[1].situations


def test_the_user_changes_the_split_approves_with_one_key_and_agrees_to_the_move(
    project, terminal, connected
):
    save_settings({"writer": "bank"})
    path = write(project / "CLAUDE.md", FILE)
    result = run("rules", "import", stdin="a 9\ns 3\na 1, 3\nn 2\n\nyy")
    assert "Commands: git commit" in result.stdout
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


def test_the_queue_resumes_where_the_writer_broke_down_and_keeps_the_users_words(project, core):
    rules = ["Feed a sourdough starter with `rye` flour", "Install packages with `pnpm`"]
    write(project / "CLAUDE.md", "".join(f"- {rule}\n" for rule in rules))
    bread, pnpm = (
        {side: lesson[side] for side in ("positives", "negatives")}
        for lesson in (SOURDOUGH, EXAMPLES["pnpm"])
    )
    with FakeModelServer(
        lambda body: bread if "sourdough" in json.dumps(body) else Fault(status=400)
    ) as server:
        save_settings({"openai_base_url": f"{server.url}/v1", "writer": "openai:fake-70b"})
        first = run("rules", "import", status=1)
        assert "Writing examples for 2 rules" in first.stderr
        server.script[:], server.requests[:] = [pnpm], []
        assert "Writing examples for 1 rule" in run("rules", "import", "--yes").stderr
        assert server.chats and "sourdough" not in json.dumps(server.chats)
    assert [(e.rule, e.status) for e in core.catalog.list_lessons(None)] == [(rule, "live") for rule in rules]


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


def test_a_rule_with_no_good_trigger_is_told_and_its_draft_says_so(project, core):
    write(project / "CLAUDE.md", HOPELESS)
    run("rules", "import")
    assert core.catalog.get_draft("use-qorv-vlimps").notes == (batch_approval.NO_TRIGGER,)
    assert "Live: 1, of which always on: 1" in run("rules", "import", "--yes").stdout
    assert selected("What is the capital of Peru?", *HERE) == ["use-qorv-vlimps"]


def test_a_rule_that_the_gates_refuse_is_told_unless_its_file_limits_it(project, core):
    write(project / "CLAUDE.md", COMMITS)
    write(project / ".claude/rules/sql.md", "---\npaths: db/**\n---\nKeep queries short\n")
    run("rules", "import")
    torn = tuple(Example("Tune my guitar", side) for side in (True, False))
    for draft in core.catalog.list_drafts(None):
        core.drafts.edit_lesson(draft.id, lambda lesson: replace(lesson, examples=torn))
    ids = [draft.id for draft in core.catalog.list_drafts(None)]
    assert batch_approval.approve_batch(core, ids, cause="test") == {}
    assert {reminding_on(e.guards, "write"): e.always for e in core.catalog.list_lessons(None)} == {
        (): True,
        ("db/**",): False,
    }


def test_a_model_takes_over_the_rules_that_the_bank_could_not_place(project, core):
    write(project / "CLAUDE.md", HOPELESS)
    run("rules", "import")
    with FakeModelServer({side: SOURDOUGH[side] for side in ("positives", "negatives")}) as server:
        save_settings({"openai_base_url": f"{server.url}/v1"})
        run("rules", "import", "--writer", "openai:fake-70b")
    draft = core.catalog.get_draft("use-qorv-vlimps")
    assert "openai:fake-70b" in {example.source for example in draft.lesson.examples}
    assert draft.notes == (batch_approval.OFF_TOPIC,)


def test_what_would_be_refused_is_shown_before_the_approval(project):
    write(project / "CLAUDE.md", "- Never run `git push --force`\n")
    assert "Stops: git push --force" in run("rules", "import").stderr


@pytest.mark.parametrize(
    ("rule", "stops"),
    [
        ("Never use `git stash`", True),
        ("Avoid `else` branches. Return early.", False),
        ("Work in one go. Don't stop to ask me.", False),
        ("Keep the design plain. No shadows, no emoji.", False),
    ],
)
def test_only_a_firm_ban_on_a_named_thing_is_enforced(project, core, rule, stops):
    write(project / ".claude/rules/a.md", f"---\npaths: src/**\n---\n- {rule}\n")
    (draft_id,) = importer.save_drafts(core, importer.preview(core, gather(["."])))
    assert bool(importer.enforcement(core, [draft_id])) == stops
