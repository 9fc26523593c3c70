"""`morrow import` and `morrow export`."""

import json
from contextlib import closing

import pytest

from morrow_tui.morrow import Morrow
from tests.support.commands import run, run_json, selected, statuses
from tests.support.packs import BOTH_SIDES, EXAMPLES, INCOHERENT, always, contents, write_pack

GREETING = EXAMPLES["greeting"]


def test_what_passes_goes_live_and_the_rest_stays_as_drafts(core, tmp_path):
    pack = write_pack(tmp_path, BOTH_SIDES, GREETING, INCOHERENT)
    result = run("import", pack, status=1)
    assert statuses() == {"greeting": "live", "torn": "draft", "muddle": "draft"}
    assert all(f"{name}: " in result.stdout for name in statuses())
    assert "both a positive and a negative" in result.stdout and "refused torn, muddle" in result.stderr

    before, revision = contents(core), core.snapshot().revision
    assert run_json("import", pack, status=1)["unchanged"] == ["greeting"]
    assert (contents(core), core.snapshot().revision) == (before, revision)


def test_force_waives_the_held_out_check_alone_and_is_audited(core, tmp_path):
    run("import", write_pack(tmp_path, BOTH_SIDES, INCOHERENT), "--force", status=1)
    assert statuses() == {"muddle": "live", "torn": "draft"}
    assert [event.subject for event in core.catalog.audit_events() if event.action == "force"] == ["muddle"]


def test_a_mended_pack_takes_the_place_of_its_refused_draft(core, tmp_path):
    run("import", write_pack(tmp_path, BOTH_SIDES), status=1)
    run("import", write_pack(tmp_path, BOTH_SIDES | {"always": True}))
    assert statuses() == {"torn": "live"} and not core.catalog.list_drafts()


def test_the_same_content_changes_nothing(taught, tmp_path):
    before, revision = contents(taught), taught.snapshot().revision
    run("import", write_pack(tmp_path, *reversed(EXAMPLES.values())))
    assert (contents(taught), taught.snapshot().revision) == (before, revision)


def test_new_content_makes_a_revision_and_keeps_a_pause(taught, tmp_path):
    run("pause", "greeting")
    run("import", write_pack(tmp_path, GREETING | {"rule": "Reply: Ahoy."}))
    assert [r.lesson.rule for r in taught.catalog.revisions("greeting")] == [
        GREETING["rule"],
        "Reply: Ahoy.",
    ]
    assert statuses()["greeting"] == "paused"


def test_refused_new_content_leaves_the_live_lesson_working(taught, tmp_path):
    run("import", write_pack(tmp_path, BOTH_SIDES | {"id": "greeting"}), status=1)
    assert "Captain Maple" in run("select", "Say hello to me.").stdout
    assert [lesson["id"] for lesson in run_json("list") if lesson["pending_edit"]] == ["greeting"]


def test_importing_again_keeps_the_users_feedback(taught, tmp_path):
    run("feedback", "greeting", "Salute your captain", "--fire")
    assert run_json("import", write_pack(tmp_path, GREETING))["unchanged"] == ["greeting"]
    run("import", write_pack(tmp_path, GREETING | {"rule": "Reply: Ahoy."}))
    assert "Salute your captain" in taught.catalog.get_lesson("greeting").texts(positive=True)


def test_a_pack_does_not_overwrite_a_draft_that_holds_its_id(core, tmp_path):
    mine = core.drafts.create_draft("be brief", origin="teach")
    run("import", write_pack(tmp_path, always(mine.id, "Be thorough.")))
    assert {(e["rule"], e["status"]) for e in run_json("list")} == {
        ("Be thorough.", "live"),
        ("be brief", "draft"),
    }


def test_an_export_in_another_order_rebuilds_the_same_store(taught, tmp_path):
    exported = run("export").stdout
    run("import", write_pack(tmp_path, *reversed(exported.splitlines())), "--db", tmp_path / "copy.db")
    assert run("export", "--db", tmp_path / "copy.db").stdout == exported
    with closing(Morrow(tmp_path / "copy.db")) as copy:
        assert contents(copy)["heads"] == contents(taught)["heads"]


@pytest.mark.parametrize("style", ["jsonl", "json"])
def test_every_field_survives_a_round_trip(tmp_path, style):
    line = GREETING | {
        "id": "grüße 1",
        "rule": 'Say "ahoy"\n\tthen \\ wait\u2028🙂',
        "globs": ["*.txt"],
        "commands": ["wall *"],
        "positives": [*GREETING["positives"], {"text": "again", "context": "Greet me", "pinned": True}],
        "held_out_positives": ["Greet me warmly"],
        "held_out_negatives": ["Define salutation"],
    }
    run("import", write_pack(tmp_path, line))
    line["guards"] = [
        {"kind": "command", "effect": "remind", "patterns": line.pop("commands")},
        {"kind": "write", "effect": "remind", "patterns": line.pop("globs")},
    ]
    assert json.loads(run("export").stdout) == line
    run("export", tmp_path / "out", "--format", style)
    assert run_json("import", tmp_path / "out")["unchanged"] == ["grüße 1"]


def test_keys_are_read_however_they_are_spelt(tmp_path, core):
    line = {
        "ID": 7,
        "Correction": "x y",
        "positives": [],
        "negatives": [],
        "heldOutPositives": ["z"],
        "note": 1,
    }
    run("import", write_pack(tmp_path, line))
    assert [(e.text, e.held_out) for e in core.catalog.get_lesson("7").examples] == [("z", True)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "cut", "correction": "off', "not valid JSON"),
        ('"text"', "expected a JSON object"),
        ("[" * 100_000, "nested too deeply"),
        ('{"id": ' + "9" * 5000 + "}", "too long"),
        (always("fine"), "used on line 1"),
        (always("two\nlines"), "`id`"),
        (always("empty", " "), "`correction`"),
        (always("long", "word " * 5000), "`correction`"),
        ({"id": "x", "correction": "y", "positives": ["z"]}, "`negatives` is missing"),
        (GREETING | {"positives": "greet me"}, "`positives`"),
        (GREETING | {"positives": ["greet me", None]}, "item 2 of `positives`"),
        (GREETING | {"positives": [{"pinned": True}]}, "item 1 of `positives` lacks `text`"),
        (GREETING | {"negatives": ["no"] * 5001}, "at most 5000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_malformed_pack_names_its_line_and_saves_nothing(tmp_path, home, line, cause):
    result = run("import", write_pack(tmp_path, always("fine"), "", line), status=1)
    assert "pack.jsonl, line 3: " in result.stderr and cause in result.stderr
    assert result.stdout == "" and not home.exists()


def test_an_absent_or_empty_pack_is_named(tmp_path):
    assert "No such file" in run("import", tmp_path / "absent.jsonl", status=1).stderr
    assert "holds no lessons" in run("import", write_pack(tmp_path, ""), status=1).stderr


def test_too_many_lessons_are_refused_at_the_first_extra_line(tmp_path, monkeypatch):
    monkeypatch.setattr("morrow_tui.lessons.pack_format.MAX_LESSONS", 2)
    pack = write_pack(tmp_path, always("a"), always("b"), always("c"), "never read")
    assert "line 3: a pack may hold at most 2" in run("import", pack, status=1).stderr


def test_export_never_overwrites_the_store_and_writes_through_a_link(taught, tmp_path):
    assert "the store itself" in run("export", taught.store.path, status=1).stderr
    assert selected("Say hello to me.") == ["greeting"]
    (tmp_path / "link.jsonl").symlink_to(tmp_path / "kept.jsonl")
    run("export", tmp_path / "link.jsonl")
    assert (tmp_path / "kept.jsonl").read_text() == run("export").stdout


def test_a_pack_names_a_misspelt_key_and_the_guard_that_is_lost_with_it(tmp_path):
    guards = [{"kind": "command", "patterns": ["zorp wipe"]}]
    run("import", write_pack(tmp_path, always("zorp") | {"guards": guards}))
    said = run("import", write_pack(tmp_path, always("zorp") | {"guard": guards, "author": "me"})).stderr
    assert "Did you mean `guards`" in said and "no longer stops: zorp wipe" in said and "author" not in said
