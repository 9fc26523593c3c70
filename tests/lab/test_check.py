import json

from morrow_tui.store.database import LESSONS
from tests.support.commands import run


def shift_head(core, lesson_id, by):
    with core.store.write(LESSONS) as db:
        db.execute("UPDATE heads SET bias = bias + ? WHERE lesson = ?", [by, lesson_id])


def checked(*arguments, status=0):
    return json.loads(run("check", "--json", *arguments, status=status).stdout)


def test_every_held_out_case_is_scored_as_a_live_prompt_would_be(taught):
    cases, before = checked()["cases"], taught.changes()
    lessons = [taught.catalog.get_lesson(entry.id) for entry in taught.catalog.list_lessons()]
    held_out = {(lesson.id, e.text) for lesson in lessons for e in lesson.examples if e.held_out}
    assert {(case["lesson"], case["text"]) for case in cases} == held_out
    live = json.loads(run("select", cases[0]["text"], "--json").stdout)["scores"][cases[0]["lesson"]]
    assert abs(live - cases[0]["score"]) < 1e-3
    assert "Nothing fell" in run("check").stdout and taught.changes() == before


def test_a_head_that_got_worse_fails_and_names_its_cases_even_when_paused(taught):
    run("pause", "greeting")
    shift_head(taught, "greeting", -50)
    shift_head(taught, "pnpm", 50)
    printed = run("check", status=1).stdout
    assert (
        "greeting now misses the held-out case" in printed
        and "pnpm now fires on the held-out case" in printed
    )
    assert "grams now" not in printed


def test_pinned_and_training_cases_and_other_workspaces_count_too(tmp_path, core):
    pinned = {"text": "Kindly give me a welcome", "pinned": True}
    line = {
        "id": "hi",
        "correction": "Greet me with: Ahoy",
        "positives": ["Greet me", "Say hello to me", pinned],
    }
    (tmp_path / "pack.jsonl").write_text(json.dumps(line | {"negatives": ["What is a greeting card?"]}))
    run("import", tmp_path / "pack.jsonl", "--force", "--workspace", "ship")
    assert checked()["passed"]
    shift_head(core, "hi", -50)
    assert [case["kind"] for case in checked(status=1)["cases"] if case["fell"]] == [
        "training",
        "training",
        "pinned",
    ]
    assert checked("--workspace", "shore")["cases"] == []


def test_a_baseline_decides_what_was_right_before(tmp_path, taught):
    baseline = tmp_path / "baseline.json"
    baseline.write_text(run("check", "--json").stdout, encoding="utf-16")
    assert checked("--baseline", baseline)["passed"]
    assert (
        "greeting is in the baseline"
        in run("check", "--baseline", baseline, "--db", tmp_path / "none.db", status=1).stdout
    )

    shift_head(taught, "greeting", -50)
    assert not checked("--baseline", baseline, status=1)["passed"]
    baseline.write_text(run("check", "--json", status=1).stdout)
    assert checked("--baseline", baseline)["passed"]


def test_an_empty_store_says_so_and_a_wrong_baseline_is_refused(tmp_path):
    assert "holds no cases" in run("check").stderr
    (tmp_path / "other.json").write_text("[1]")
    assert "not the output of" in run("check", "--baseline", tmp_path / "other.json", status=1).stderr
