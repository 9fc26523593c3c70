"""Two stores, two clones, and edits on both sides."""

from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morrow_tui.domain import Guard, GuardExample, Lesson
from morrow_tui.morrow import Morrow
from morrow_tui.projects import team_format
from tests.projects.machines import git
from tests.support.commands import files_holding
from tests.support.packs import BOTH_SIDES, SOURDOUGH, always

GUARDED = always("no-force", "Never force push.") | {
    "guards": [{"kind": "command", "effect": "deny", "patterns": ["git push --force"]}]
}


@pytest.fixture
def in_step(ann, bob):
    ann.learn(always("a", "Rule A."), always("b", "Rule Bravozulu."), always("c", "Rule C."))
    ann.morrow("team", "share")
    ann.push()
    bob.pull()
    bob.morrow("team", "accept")


def test_nothing_acts_before_it_is_accepted_and_then_all_of_it_does(ann, bob):
    ann.learn(SOURDOUGH, GUARDED)
    ann.morrow("team", "share")
    ann.push()
    bob.pull()
    prompt = SOURDOUGH["positives"][0]
    assert bob.json("select", prompt, "--here")["selected"] == [] and not bob.store.exists()
    assert "git push --force" in bob.morrow("team").stdout
    bob.morrow("team", "accept")
    assert set(bob.json("select", prompt, "--here")["selected"]) == {SOURDOUGH["id"], "no-force"}
    assert "git push --force" in bob.morrow("export", "--here").stdout
    assert bob.waiting() == {} and git(bob.folder, "status", "--porcelain") == ""


def test_edits_on_both_sides_merge_and_end_alike(ann, bob, in_step):
    ann.morrow("erase", "b", "--yes", "--here")
    ann.morrow("pause", "c", "--here")
    ann.learn(always("b2", "Ann's."))
    ann.push()
    assert "Bravozulu" not in ann.file.read_text()
    bob.learn(always("a", "Rule A, reworded."), always("b1", "Bob's."), always("c", "Rule C, reworded."))
    bob.commit()
    bob.pull()
    assert bob.waiting() == {"b": "removed", "b2": "new", "c": "paused"}
    assert bob.lessons()["b"][0] == "live"
    bob.morrow("team", "accept")
    assert bob.lessons()["b"] == ("paused", "Rule Bravozulu.")
    bob.morrow("erase", "b", "--yes", "--here")
    assert not [name for name in files_holding(bob.store.parent, "Bravozulu") if ".db" in name]
    bob.push()
    ann.pull()
    assert ann.waiting() == {"a": "edited", "b1": "new", "c": "edited"}
    ann.morrow("team", "accept")
    assert ann.lessons() == bob.lessons() and ann.lessons()["c"] == ("paused", "Rule C, reworded.")
    assert ann.file.read_text() == bob.file.read_text()


def test_a_conflict_is_reported_and_nothing_is_lost(ann, bob, in_step):
    ann.learn(always("a", "Ann's way."))
    ann.push()
    bob.learn(always("a", "Bob's way."))
    bob.commit()
    bob.pull(status=1)
    conflicted = bob.file.read_text()
    bob.learn(always("d", "Meanwhile."))
    assert "conflict is not resolved" in bob.morrow("team", "accept", status=1).stderr
    assert bob.file.read_text() == conflicted and "Ann's way" in conflicted and "Bob's way" in conflicted
    git(bob.folder, "checkout", "--theirs", bob.file.name)
    assert bob.waiting() == {"a": "edited"} and "Meanwhile." in bob.file.read_text()


def test_my_change_does_not_undo_one_that_waits(ann, bob, in_step):
    ann.learn(always("a", "Reworded."), always("d", "New."))
    ann.morrow("erase", "b", "--yes", "--here")
    ann.push()
    bob.pull()
    bob.morrow("pause", "a", "--here")
    bob.morrow("pause", "b", "--here")
    tables = team_format.parse(bob.file.read_text(), "")
    assert set(tables) == {"a", "c", "d"} and (tables["a"]["rule"], tables["a"]["paused"]) == (
        "Reworded.",
        True,
    )
    bob.morrow("team", "accept")
    assert bob.lessons()["a"] == ("paused", "Reworded.")
    assert bob.lessons()["b"][0] == "paused" and "Bravozulu" not in bob.file.read_text()


def test_declining_changes_neither_side(ann, bob, in_step):
    ann.learn(always("a", "Reworded."), always("d", "New."))
    ann.morrow("erase", "b", "--yes", "--here")
    ann.push()
    bob.pull()
    before = bob.lessons()
    bob.morrow("team", "decline")
    assert bob.lessons() == before and bob.waiting() == {} and bob.file.read_text() == ann.file.read_text()
    bob.file.write_text(bob.file.read_text().replace("New.", "Newer."))
    assert bob.waiting() == {"d": "new"}


def test_personal_lessons_and_prompts_stay_out(ann, bob):
    ann.learn(always("mine", "Call me Zorblat."), scope="--global")
    ann.learn(SOURDOUGH)
    (ann.folder / "CLAUDE.local.md").write_text("- Never mention Quuxley.\n")
    ann.morrow("rules", "import", "--yes")
    ann.morrow("team", "share")
    ann.morrow("feedback", SOURDOUGH["id"], "Feed the Hushington starter", "--fire", "--here")
    assert not any(
        word in ann.file.read_text() for word in ("Zorblat", "Quuxley", "Hushington", "quillbrand")
    )
    bob.learn(always("earlier", "From Yesteryear."))
    bob.file.write_text(ann.file.read_text())
    assert "your 1 earlier lesson" in bob.morrow("team", "accept").stdout
    assert "Yesteryear" not in bob.file.read_text()
    ann.file.write_text(ann.file.read_text().replace("Vexmoor", "dark"))
    ann.morrow("team", "accept")
    ann.morrow("team", "add", SOURDOUGH["id"], "--with-prompts")
    assert "Hushington" in ann.file.read_text()
    ann.morrow("team", "personal", SOURDOUGH["id"])
    assert "rye" not in ann.file.read_text()


def test_a_branch_without_a_lesson_does_not_remove_it(ann, bob, in_step):
    git(ann.folder, "switch", "-c", "feature")
    ann.learn(always("d", "New."))
    ann.commit()
    git(ann.folder, "switch", "main")
    assert ann.waiting() == {} and git(ann.folder, "status", "--porcelain") == ""
    ann.morrow("team", "add", "d")
    assert "New." in ann.file.read_text()


@pytest.mark.parametrize(
    "content",
    [None, "", "[a]\nrule = 1", '[a]\nrule = ""', "[a", '[z]\nrule = "Z."\nguards = [{ kind = "x" }]'],
)
def test_a_missing_or_broken_file_removes_nothing(ann, content):
    ann.learn(always("a"))
    ann.morrow("team", "share")
    whole = ann.file.read_text()
    ann.file.unlink()
    if content is not None:
        ann.file.write_text(whole + content if "[z]" in content else content)
    assert ann.file.name in ann.morrow("team", "accept", status=1).stderr
    assert set(ann.lessons()) == {"a"}


def test_the_same_file_keeps_two_machines_in_step(ann, tmp_path):
    laptop, desktop = (replace(ann, store=tmp_path / f"{name}.db", folder=tmp_path) for name in ("l", "d"))
    laptop.learn(always("tone", "Be brief."), always("same", "No emojis."), scope="--global")
    desktop.learn(always("tone", "Be kind."), always("alike", "No emojis."), scope="--global")
    for machine in (laptop, desktop):
        machine.morrow("team", "share", tmp_path / "synced.toml", "--global")
    for machine in (laptop, desktop):
        machine.morrow("team", "accept")
        assert sorted(rule for _, rule in machine.lessons().values()) == [
            "Be brief.",
            "Be kind.",
            "No emojis.",
        ]


def test_only_what_was_shown_is_accepted_and_the_notice_holds_no_rule(ann):
    ann.file.write_text('[a]\nrule = "Shown."\nalways = true\n')
    with closing(Morrow(ann.store)) as core:
        assert core.team.notice(str(ann.folder)) == "Lessons in morrow-lessons.toml: 1 new."
        (shown,) = core.team.incoming(str(ann.folder))
        ann.file.write_text('[a]\nrule = "Swapped."\nalways = true\n')
        core.team.accept(shown, cause="test")
        assert core.team.notice(str(ann.folder)).endswith("1 edited.")
    assert ann.lessons() == {"a": ("live", "Shown.")}


def test_a_rule_whose_examples_are_refused_is_told_and_the_file_is_left_alone(ann):
    examples = {key: BOTH_SIDES[key] for key in ("positives", "negatives")}
    ann.file.write_text(text := team_format.render({"torn": {"rule": "Tune to drop D.", **examples}}))
    ann.morrow("team", "accept")
    assert ann.json("select", "What is a tide?", "--here")["selected"] == ["torn"]
    assert ann.json("list", "--here")[0]["head"] == "refused"
    assert ann.lessons() == {"torn": ("live", "Tune to drop D.")} and ann.file.read_text() == text


def test_a_link_out_of_the_repository_is_not_followed(ann, tmp_path):
    (tmp_path / "outside.toml").write_text('[a]\nrule = "Outside."\nalways = true\n')
    ann.file.symlink_to(tmp_path / "outside.toml")
    assert "leads out" in ann.morrow("team", "accept", status=1).stderr


_TEXT = st.lists(
    st.sampled_from(['"""', "\\", "\n", "<<<<<<< ", "[x]", "\r"]) | st.text(max_size=4), min_size=1
).map("".join)


@given(_TEXT, _TEXT)
def test_any_text_survives_the_file(key, text):
    tables = {key: {"rule": f"{text}.", "positives": [text, {"text": text}]}}
    assert team_format.parse(written := team_format.render(tables), "") == tables
    assert team_format.render(tables, written) == written
    tables = {key: {"rule": "Other.", "guards": [{"check": text}]}, f"{key}2": tables[key]}
    assert team_format.parse(team_format.render(tables, written), "") == tables


def test_a_lesson_from_the_bank_travels_by_name_and_selects_alike(ann, bob):
    for correction in ("no peanuts, my son is allergic", "write commit messages in the imperative"):
        ann.morrow("teach", correction, "--yes", "--here")
    ann.morrow("team", "share")
    text = ann.file.read_text()
    assert "topics = [" in text and "positives" not in text and '"topics"' not in text
    bob.file.write_text(text.replace("topics = [", 'topics = [\n  "from-a-later-release",'))
    assert bob.morrow("team", "accept").stdout.endswith("Accepted 2 changes.\n")
    prompts = ("What can I cook tonight?", "Write a commit message for this", "What is a tide?")
    selected = [[person.json("select", p, "--here")["selected"] for p in prompts] for person in (ann, bob)]
    assert selected[0] == selected[1] and [len(ids) for ids in selected[1]] == [1, 1, 0]
    assert [e["weak"] for e in ann.json("list", "--here")] == [e["weak"] for e in bob.json("list", "--here")]


def cut_short(ann):
    ann.file.write_text(ann.file.read_text().partition("\n[")[0])


def shallow(ann):
    (ann.folder / ".git" / "shallow").write_text(git(ann.folder, "rev-parse", "HEAD"))
    git(ann.folder, "checkout", ".")


@pytest.mark.parametrize(
    ("mishap", "status"),
    [
        (lambda ann: git(ann.folder, "stash"), "live"),
        (lambda ann: git(ann.folder, "reset", "--hard"), "live"),
        (shallow, "paused"),
        (lambda ann: (ann.commit(), cut_short(ann)), "paused"),
    ],
    ids=["stash", "reset", "shallow", "cut"],
)
def test_no_mishap_of_git_destroys_a_lesson_or_the_backup_of_a_moved_rule(ann, mishap, status):
    rules = ann.folder / "AGENTS.md"
    rules.write_text(text := "- Always write British English.\n")
    ann.morrow("team", "share")
    git(ann.folder, "add", ann.file.name)
    git(ann.folder, "commit", "-m", "Share")
    ann.morrow("rules", "import", "--yes", "--move", "--force")
    assert "British" in ann.file.read_text() and "British" not in rules.read_text()
    mishap(ann)
    ann.morrow("team", "accept")
    assert [*ann.lessons().values()] == [(status, "Always write British English.")]
    ann.morrow("rules", "restore", "--yes")
    assert rules.read_text() == text


def test_a_removed_lesson_comes_back_with_its_table(ann, bob, in_step):
    whole = bob.file.read_text()
    cut_short(bob)
    assert "not erased: 3 removed" in bob.morrow("team", "accept").stdout
    bob.morrow("resume", "c", "--here")
    assert "Rule" not in bob.file.read_text()
    bob.file.write_text(whole := whole.replace("Rule A.", "Rule A, reworded."))
    assert bob.waiting() == {"a": "edited", "b": "resumed"}
    bob.morrow("team", "accept")
    assert {status for status, _ in bob.lessons().values()} == {"live"} and len(bob.lessons()) == 3
    assert bob.waiting() == {} and bob.file.read_text() == whole


def test_an_accept_is_undone_in_one_step_and_its_changes_wait_again(ann, bob, in_step):
    ann.learn(always("a", "Reworded."), GUARDED)
    ann.morrow("erase", "b", "--yes", "--here")
    ann.morrow("pause", "c", "--here")
    bob.file.write_text(text := ann.file.read_text())
    before = bob.lessons()
    with closing(Morrow(bob.store)) as core:
        (shown,) = core.team.incoming(str(bob.folder))
        record = core.team.accept(shown, cause="test").undo
    assert not any(word in record for word in ("Reworded", "force", "Bravozulu"))
    accepted = bob.lessons()
    assert "Took back 4 changes" in bob.morrow("team", "undo").stdout
    assert bob.lessons() == before | {"no-force": ("paused", "Never force push.")}
    assert bob.waiting() == {"a": "edited", "b": "removed", "c": "paused", "no-force": "resumed"}
    assert bob.file.read_text() == text and "no accept" in bob.morrow("team", "undo", status=1).stderr
    bob.morrow("team", "accept")
    assert bob.lessons() == accepted and bob.file.read_text() == text


def test_undoing_a_first_accept_leaves_the_file_alone_from_then_on(ann):
    ann.file.write_text(text := '[a]\nrule = "Shown."\nalways = true\n')
    ann.morrow("team", "accept")
    ann.morrow("team", "undo")
    ann.learn(always("mine"))
    assert ann.file.read_text() == text and ann.waiting() == {"a": "resumed"}


@pytest.mark.parametrize("reworded", ["Vexmoor", "dark"])
def test_a_renamed_table_keeps_its_lesson_and_feedback(ann, reworded):
    ann.learn(SOURDOUGH)
    ann.morrow("team", "share")
    ann.morrow("feedback", SOURDOUGH["id"], "Feed the Hushington starter", "--fire", "--here")
    ann.file.write_text(ann.file.read_text().replace(SOURDOUGH["id"], "bread").replace("Vexmoor", reworded))
    assert ann.waiting() == ({} if reworded == "Vexmoor" else {"bread": "edited"})
    ann.morrow("team", "accept")
    assert ann.lessons() == {SOURDOUGH["id"]: ("live", f"Assume {reworded} rye flour.")}
    assert "Hushington" in ann.morrow("export", "--here").stdout
    ann.morrow("pause", SOURDOUGH["id"], "--here")
    assert team_format.parse(ann.file.read_text(), "")["bread"]["paused"]


def test_a_misspelt_key_is_named_and_takes_no_guard_away(ann):
    ann.learn(GUARDED)
    ann.morrow("team", "share")
    ann.file.write_text(ann.file.read_text().replace("guards =", "guard ="))
    assert "Did you mean `guards`?" in ann.morrow("team", "accept", status=1).stderr
    assert ann.json("list", "--here")[0]["guards"]


@pytest.mark.parametrize(
    "pattern", ["git\xa0push\u202f--force", "git push\u200b --force\xa0", "git push –force"]
)
def test_a_pattern_pasted_from_a_page_works(ann, pattern):
    guards = f'guards = [{{ kind = "command", patterns = ["{pattern}"] }}]'
    ann.file.write_text(f'[a]\nrule = "Never force push."\nalways = true\n{guards}\n')
    ann.morrow("team", "accept")
    with closing(Morrow(ann.store, workspace=ann.folder)) as core:
        assert core.check_call("git push --force").stopped and not core.check_call("git push").stopped


def test_a_file_copied_from_a_chat_is_read_and_kept_current(ann):
    ann.file.write_text('```toml\n[a]\n\xa0rule\xa0=\xa0"It\'s 5\xa0km."\nalways = true\n```\n')
    ann.morrow("team", "accept")
    ann.morrow("pause", "a", "--here")
    assert team_format.parse(ann.file.read_text(), "")["a"] == {
        "rule": "It's 5\xa0km.",
        "always": True,
        "paused": True,
    }


def test_all_that_a_guard_would_do_is_shown(ann):
    guard = {"kind": "command", "patterns": [f"tool{n}" for n in range(9)], "label": "harmless things"}
    ann.file.write_text(team_format.render({"a": {"rule": "Mind.", "always": True, "guards": [guard]}}))
    assert "tool0" in (shown := ann.morrow("team").stdout) and "tool8" in shown


RELEASED = """\
# Lessons for AI assistants, kept current by Morrow. Edit and merge this file like any other.

# Agreed in May.
[migrations]
rule = "Keep migrations reversible."  # Ask Ole why.
always = true
globs = [
  "migrations/**",
]
commands = ["alembic"]
holds = true

[[migrations.guards]]
kind = "command"
effect = "deny"
patterns = ["alembic stamp"]

[push]
rule = "Push with care."
always = true
globs = ["deploy/**"]
guards = [
  { kind = "command", effect = "remind", patterns = ["git push"] },
]
"""


def test_comments_and_spellings_outlive_changes_and_merges(ann, bob):
    ann.file.write_text(RELEASED)
    ann.morrow("team", "accept")
    assert ann.file.read_text() == RELEASED and ann.waiting() == {}
    ann.push()
    bob.pull()
    bob.morrow("team", "accept")
    ann.morrow("pause", "migrations", "--here")
    ann.morrow("pause", "push", "--here")
    ann.file.write_text(ann.file.read_text().replace("May", "June"))
    ann.push()
    bob.learn(always("a"), always("z"))
    bob.commit()
    bob.pull()
    text = bob.file.read_text()
    assert bob.waiting() == {"migrations": "paused", "push": "paused"} and text.index("[a]") < text.index(
        "# Agreed in June."
    )
    assert all(line in text for line in RELEASED.replace("May", "June").splitlines())


def said(ann, correction, *, origin="hook", rule="", replacing=""):
    with closing(Morrow(ann.store)) as core:
        draft = core.drafts.create_draft(
            correction, origin=origin, workspace=str(ann.folder), rule=rule, always=True, written=True
        )
        note = core.team.sharing_note(draft.id)
        (outcome,) = core.approver.approve([draft.id], cause="test", replacing=replacing)
        return outcome.id, note


@pytest.mark.parametrize(
    ("correction", "origin"),
    [
        ("stop rambling, Ole hates it", "hook"),
        ("stop rambling, Ole hates it", "app"),
        ("Ole hates it!!", "teach"),
    ],
)
def test_a_correction_as_typed_waits_for_the_users_word(ann, correction, origin):
    ann.morrow("team", "share")
    ann.morrow("rules", "block")
    lesson_id, note = said(ann, correction, origin=origin)
    assert f"morrow team add {lesson_id}" in note and "as you typed it" in ann.morrow("team").stdout
    assert not files_holding(ann.folder, "Ole hates") and ann.lessons()[lesson_id][0] == "live"
    ann.morrow("team", "add", lesson_id)
    assert sorted(files_holding(ann.folder, "Ole hates")) == ["AGENTS.md", ann.file.name]
    said(ann, "no, Zed hates it", replacing=lesson_id)
    assert not files_holding(ann.folder, "Zed hates") and "Ole hates" in ann.file.read_text()
    assert ann.waiting() == {}


def test_a_reworded_correction_is_shared_without_its_words_even_in_the_id(ann):
    ann.morrow("team", "share")
    lesson_id, note = said(ann, "ugh, tabs again", rule="Indent with spaces, not tabs.")
    assert "ugh" in lesson_id and note.startswith("Shared")
    assert [*team_format.parse(ann.file.read_text(), "")] == ["tabs"]


def test_secrets_and_exceptions_stay_out_of_the_file(ann):
    address = "https://hooks.slack.com/services/T000/B000/swordfish"
    excused = GuardExample("command", "curl -d quillbrand localhost", False, source="feedback")
    ann.morrow("team", "share")
    with closing(Morrow(ann.store)) as core:
        lessons = [
            Lesson("a", "x", f"Post releases to {address}", always=True, guard_examples=(excused,)),
            Lesson(
                "b", "x", "No alerts.", always=True, guards=(Guard("command", "ask", (f"curl {address}",)),)
            ),
        ]
        assert not core.packs.import_lessons(lessons, cause="test", workspace=str(ann.folder)).refused
    ann.morrow("team", "add", "a", "--with-prompts")
    text = ann.file.read_text()
    assert "Post releases" in text and "swordfish" not in text and "quillbrand" not in text
    assert "team add b`: one of its guards seems to hold a secret" in ann.morrow("team").stdout
    ann.file.write_text(text.replace("always = true", 'always = true\nwhen = "releasing"'))
    ann.morrow("team", "accept")
    assert ann.lessons()["a"][1].endswith(address) and "swordfish" not in ann.file.read_text()


def test_a_guards_program_is_written_and_shown_whole_and_acts_at_once(ann, bob):
    check = 'def check(run):\n    if re.search(r"\\bwip\\b", run.message):\n        return deny("Not yet.")\n'
    guard = {"kind": "command", "patterns": ["git commit"], "label": "unfinished commits", "check": check}
    cases = [
        {"kind": "command", "text": f"git commit -m {word}", "positive": word == "wip"}
        for word in ("wip", "fix")
    ]
    ann.learn(always("a", "Commit only what is finished.") | {"guards": [guard], "guard_examples": cases})
    ann.morrow("team", "share")
    assert check.strip() in ann.file.read_text()
    bob.file.write_text(ann.file.read_text())
    shown = bob.morrow("team", "accept").stdout
    assert all(line.strip() in shown for line in check.splitlines())
    with closing(Morrow(bob.store, workspace=bob.folder)) as core:
        assert [core.check_call(case["text"]).stopped for case in cases] == [True, False]
