"""Single cases of the promises that `test_promises` tries at random, where the case needs a setting of its own."""

import json
from contextlib import chdir

import pytest

from morrow_tui.lab.record import LabRecord, RunPlan
from tests.guards.playing import Player
from tests.support.commands import files_holding, run, statuses


@pytest.fixture
def shop(core, tmp_path):
    player = Player(core, tmp_path / "shop")
    with chdir(player.folder):
        yield player


def table(name, *patterns, rule=""):
    listed = ", ".join(f'"{pattern}"' for pattern in patterns)
    return f'[{name}]\nrule = "{rule or name}"\nguards = [{{kind = "command", patterns = [{listed}]}}]\n'


def test_many_changes_are_all_shown_before_any_is_accepted(shop):
    rules = [f"Never wipe with zorp{number}x, since it takes all the kites with it." for number in range(90)]
    shop.write(
        "morrow-lessons.toml", "".join(table(f"t{n}", f"zorp{n}x", rule=r) for n, r in enumerate(rules))
    )
    pages = []
    while not statuses("--here"):
        assert len(pages) < 5
        pages.append(shop.chat.say("morrow: accept").message)
    assert len(pages) > 2 and all(rule in "".join(pages[:-1]) for rule in rules)


def test_a_ban_that_arrives_without_its_guard_is_shown_as_not_enforced(shop):
    shop.write("morrow-lessons.toml", table("a", "zorp") + '[b]\nrule = "Never run blip."')
    guarded, bare = shop.chat.say("morrow: changes").message.split("Never run blip")
    assert "Not enforced" in bare and "Not enforced" not in guarded


def test_a_file_that_changes_after_it_was_shown_is_shown_again(shop):
    shop.write("morrow-lessons.toml", table("a", "zorp"))
    shop.chat.say("morrow: changes")
    shop.write("morrow-lessons.toml", table("a", "ls"))
    assert "Stops: ls" in shop.chat.say("morrow: accept").message and statuses("--here") == {}


def test_writing_a_lost_team_file_again_shares_nothing_that_was_waiting(shop):
    shop.teach("never run rm -rf")
    run("team", "share")
    for said in ("never force push", "yes"):
        shop.chat.say(f"morrow: {said}")
    (path := shop.folder / "morrow-lessons.toml").unlink()
    run("team", "share")
    assert "rm -rf" in path.read_text() and "force push" not in path.read_text()


@pytest.mark.parametrize("unseen", ["\u00a0", "\u202f", "\u2009", " \u200b", "\t", "  "], ids=ascii)
def test_a_pattern_works_with_any_kind_of_space(shop, unseen):
    shop.write("morrow-lessons.toml", table("a", f"zorp{unseen}wipe"))
    run("team", "accept")
    assert shop.verdict("$ zorp wipe") == "deny"


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("never read .env", "cat MANY .env"),
        ("never force push to main", "git push --force origin MANY main"),
        ("never run rm -rf", "rm MANY -rf"),
        ("never run rm -rf", "sudo " * 30 + "rm -rf a"),
        ("never run rm -rf", "( " * 3000 + "rm -rf a" + " )" * 3000),
    ],
    ids=["file", "branch", "option", "wrappers", "subshells"],
)
def test_what_stands_far_into_a_call_is_not_passed(shop, rule, command):
    shop.teach(rule)
    assert shop.verdict("$ " + command.replace("MANY", " ".join(f"a{n}" for n in range(600)))) in (
        "ask",
        "deny",
    )


def test_an_allow_for_one_rule_lifts_no_other(shop):
    shop.teach("use uv, never pip")
    shop.teach("never run terraform destroy")
    shop.verdict("$ pip install x")
    shop.chat.say("morrow: allow")
    calls = ("pip install x && terraform destroy", "pip install y", "pip install x")
    assert [shop.play(f"$ {call}").decision for call in calls] == ["deny", "deny", None]


@pytest.mark.parametrize(
    "said", ["pause before committing", "pause when the tests fail", "resume from where you were"]
)
def test_a_correction_that_begins_like_a_command_pauses_nothing(shop, said):
    lesson = shop.teach("never skip the tests when committing")
    shop.chat.say(f"morrow: {said}")
    assert statuses("--here")[lesson] == "live"


@pytest.mark.parametrize("word", ["wrong", "that was wrong", "allow", "yes", "accept", "undo", "replace"])
def test_a_word_with_nothing_to_answer_makes_no_lesson(shop, word):
    lesson = shop.teach("never run rm -rf")
    shop.chat.say(f"morrow: {word}")
    assert statuses("--here") == {lesson: "live"}


def test_a_command_in_everyday_words_is_no_correction(shop):
    lesson = shop.teach("never run rm -rf")
    for said in (
        "sure",
        "no thanks",
        "undo that",
        "please allow this",
        "pause all",
        "list",
        "?",
        "delete the rm rule",
    ):
        assert "did not save" not in shop.chat.say(f"morrow: {said}").message
        assert statuses("--here") == {lesson: "live"}
    assert f"morrow erase {lesson}" in shop.chat.say("morrow: erase rm").message


def test_undo_takes_back_the_last_step_though_a_draft_waits(shop):
    lesson = shop.teach("never run rm -rf")
    for said in ("never run curl", f"pause {lesson}", "undo", "yes"):
        shop.chat.say(f"morrow: {said}")
    assert [*statuses("--here").values()] == ["live", "live"]


@pytest.mark.parametrize("starts", [("team share", "rules block"), ("rules block", "team share")])
def test_a_second_shared_file_takes_nothing_that_was_waiting(shop, starts):
    shop.teach("never run rm -rf")
    run(*starts[0].split())
    for said in ("never force push", "yes"):
        shop.chat.say(f"morrow: {said}")
    run(*starts[1].split())
    assert [files_holding(shop.folder, rule) for rule in ("never run rm", "never force push")] == [
        ["AGENTS.md", "morrow-lessons.toml"],
        [],
    ]


@pytest.mark.parametrize(("pattern", "kept_in"), [("mysql", []), ("mysql =~ -pX[a-z][0-9]", ["lessons.db"])])
def test_a_secret_in_a_writers_case_is_never_shared_and_kept_only_if_the_guard_needs_it(
    shop, home, pattern, kept_in
):
    run("team", "share")
    guard = {"kind": "command", "patterns": [pattern]}
    lesson = {
        "rule": "Do not log in.",
        "guards": [guard],
        "stop": ["$ mysql -pXk29sLqq81"],
        "allow": ["$ ls"],
    }
    shop.chat.run(f"morrow propose <<'EOF'\n{json.dumps({'lessons': [lesson]})}\nEOF")
    shop.chat.say("morrow: yes")
    assert files_holding(shop.folder, "Do not log in") and not files_holding(shop.folder, "Xk29sLqq81")
    assert files_holding(home, "Xk29sLqq81") == kept_in


@pytest.mark.parametrize("is_shown", [False, True])
def test_a_run_of_the_lab_that_holds_an_erased_rule_goes_once_shown_and_is_named_otherwise(
    shop, home, is_shown
):
    lesson = shop.teach("never run `quillmoor wipe`")
    for rule in ("be brief", "never run `quillmoor wipe`"):
        LabRecord().begin(RunPlan("trials", "mine", {"lessons": [{"rule": rule}]}, {}, {}, 1))
    preview = shop.core.eraser.preview(lesson)
    assert preview.lines() == ["Also goes: all of run 2 of the lab"]
    left = shop.core.eraser.erase(lesson, cause="test", shown=preview if is_shown else None).left
    assert ("run 2" in str(left), files_holding(home, "quillmoor")) == (
        (False, []) if is_shown else (True, ["lab.db"])
    )
    assert files_holding(home, "be brief") == ["lab.db"]


def test_erasing_a_mistyped_draft_leaves_what_a_restore_set_aside(shop, home, tmp_path):
    shop.teach("never run rm -rf")
    run("backup", tmp_path / "backup.db")
    shop.teach("never force push")
    run("restore", tmp_path / "backup.db")
    run("teach", "nevr run sudo", "--always")
    run("erase", "nevr-run-sudo", "--yes")
    assert files_holding(home, "never force push") == ["lessons.db.replaced-1"]


@pytest.mark.parametrize(
    "correction", ["never run rm -rf", "keep directions short", "why did you say that??"]
)
def test_an_erased_fact_leaves_the_lesson_that_was_taught_after_it(shop, home, correction):
    fact = "The spare key hangs in the Quillmoor shed."
    run("facts", "add", fact)
    shop.chat.say(f"{fact} How do I get in?")
    shop.chat.run(f"echo '{fact}'")
    shop.chat.finish(f"You said: {fact}")
    for said in (correction, "yes"):
        shop.chat.say(f"morrow: {said}")
    [stored] = shop.core.memory.facts("")
    run("facts", "erase", stored.id, "--yes")
    assert files_holding(home, "Quillmoor") == [] and "Quillmoor" not in run("export", "--here").stdout
