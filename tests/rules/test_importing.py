import difflib
import json

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.service.lessons import catalog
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


def test_a_failure_is_named_exits_1_and_stays_in_the_file(project):
    path = write(project / "CLAUDE.md", f"- Be brief\n{HOPELESS}")
    assert "use-qorv-vlimps: No situation" in run("rules", "import", "--yes", "--move", status=1).stdout
    assert path.read_text() == HOPELESS


def test_importing_again_adds_only_what_is_new(project, runtime):
    write(project / "CLAUDE.md", "- Be brief\n- Be brief\n")
    write(project / "AGENTS.md", "* Be  brief\n")
    run("rules", "import", "--yes")
    run(*HERE, "pause", "brief")
    write(project / "CLAUDE.md", "- No emojis\n- Be brief\n")
    run("rules", "import", "--yes")
    assert statuses(*HERE) == {"brief": "paused", "no-emojis": "live"}


def test_the_same_words_for_other_files_are_another_rule(project, runtime):
    for ending in ("py", "rs"):
        write(project / f".cursor/rules/{ending}.mdc", f"---\nglobs: *.{ending}\n---\nKeep functions short\n")
    run("rules", "import")
    drafts = catalog.list_drafts(runtime, None)
    assert [draft.lesson.globs for draft in drafts] == [("*.py",), ("*.rs",)]
    assert "writing-rust-code" in drafts[1].situations


def test_the_user_changes_the_split_approves_with_one_key_and_agrees_to_the_move(project, terminal):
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


@pytest.mark.parametrize(("key", "left", "status"), [("a", ["live"], 0), ("x", [], 0), ("\n", ["draft"], 1)])
def test_only_failures_come_up_for_review(project, terminal, key, left, status):
    save_settings({"writer": "bank"})
    write(project / "CLAUDE.md", f"- Be brief\n{HOPELESS}")
    result = run("rules", "import", stdin=f"\ny{key}n", status=status)
    assert result.stderr.count("Nearest situations") == 1
    assert list(statuses(*HERE).values()) == ["live", *left]


def test_a_failure_is_mended_with_typed_examples(project, terminal):
    save_settings({"writer": "bank"})
    write(project / "CLAUDE.md", HOPELESS)
    run("rules", "import", stdin="\ne" + "\n".join(SOURDOUGH["positives"]) + "\n\nn")
    assert statuses(*HERE) == {"use-qorv-vlimps": "live"}


def test_the_queue_resumes_where_the_writer_broke_down_and_keeps_the_users_words(project, runtime):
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
    assert [(e.rule, e.status) for e in catalog.list_lessons(runtime, None)] == [
        (rule, "live") for rule in rules
    ]


def test_control_codes_in_a_file_do_not_reach_the_terminal(project):
    write(project / "CLAUDE.md", "- Be brief \x1b]0;title\x07\n")
    assert "\x1b" not in run("rules", "import", "--yes", "--move").output


def test_moving_warns_when_the_rules_would_reach_nobody(project):
    save_settings({"shadow": True})
    write(project / "CLAUDE.md", "".join(f"- Never guess {'at all ' * 100}{number}\n" for number in range(8)))
    warnings = run("rules", "import", "--yes", "--move").stderr
    assert "Shadow mode is on" in warnings and "overfill the budget" in warnings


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
    live = [entry for entry in catalog.list_lessons(taught) if entry.status == "live"]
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


def test_a_model_takes_over_the_rules_that_the_bank_could_not_place(project, runtime):
    write(project / "CLAUDE.md", HOPELESS)
    run("rules", "import", "--yes", status=1)
    with FakeModelServer({side: SOURDOUGH[side] for side in ("positives", "negatives")}) as server:
        save_settings({"openai_base_url": f"{server.url}/v1"})
        result = run("rules", "import", "--yes", "--writer", "openai:fake-70b", status=1)
    assert "do not seem to be about this rule" in result.stdout
    examples = catalog.get_draft(runtime, "use-qorv-vlimps").lesson.examples
    assert {example.source for example in examples} == {"openai:fake-70b"}


def test_moving_warns_of_an_inner_workspace_that_would_not_see_the_rules(project):
    run("import", write_pack(project, always("inner")), "--workspace", project / "web")
    write(project / "CLAUDE.md", "- No emojis\n")
    assert f"will not reach {project / 'web'}" in run("rules", "import", "--yes", "--move").stderr
