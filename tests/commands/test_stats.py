"""`morrow stats`: which lessons matter."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from morrow_tui.activity import sparkline
from tests.support.commands import run, run_json

GREET, DAY = "Greet me, would you?", 86400


def ban(core, correction):
    [draft] = core.teacher.teach(correction, origin="test")
    return core.teacher.approve([draft.id], cause="test")[0].id


def note(core, event, command, **options):
    return core.tally.record(event, core.guards.try_line(command).stops, source="codex", **options)


def listed(*arguments):
    return {lesson["id"]: lesson for lesson in run_json("stats", *arguments)["lessons"]}


def test_lessons_are_ranked_by_stops_then_fires_and_the_idle_are_marked(taught):
    pip = ban(taught, "use uv, never pip")
    note(taught, "stopped", "pip install rich")
    note(taught, "breached", "pip install rich")
    note(taught, "stopped", "pip install httpx", shadow=True)
    for _ in range(3):
        taught.selector.select(GREET, source="proxy", profile="complete")
    found = listed()
    assert [*found][:2] == [pip, "greeting"]
    assert [found[pip][key] for key in ("stops", "fires", "breaches", "idle")] == [1, 0, 1, False]
    assert (found["greeting"]["fires"], sum(found["greeting"]["series"])) == (3, 3)
    assert found["grams"]["idle"], "a rule that was only sent along has not fired"
    assert "never cups.  (idle)" in run("stats").stdout


def test_the_period_is_chosen_and_counts_outlast_the_log_but_not_an_erasure(core):
    pip = ban(core, "use uv, never pip")
    run("config", "activity", "false")
    [row] = note(core, "stopped", "pip install rich")
    for days in (3, 20, 200):
        core.tally.save(replace(row, time=time.time() - days * DAY))
    assert [listed("--period", each)[pip]["stops"] for each in ("day", "week", "month", "year")] == [
        1,
        2,
        3,
        4,
    ]
    assert core.activity.recent(steps=True) == []
    core.erase(pip)
    assert core.log.by_hour(row.selected, 0) == []


def test_a_lesson_whose_stops_are_lifted_or_mended_is_often_overruled(core):
    pip = ban(core, "use uv, never pip")
    for command in ("pip list", "pip --version", "pip freeze"):
        note(core, "stopped", command)
    core.guard_editor.mark_wrong(core.activity.recent(actions=True)[0], cause="test")
    note(core, "allowed", "pip list")
    assert not listed()[pip]["often_overruled"]
    note(core, "allowed", "pip --version")
    assert (listed()[pip]["overruled"], listed()[pip]["often_overruled"]) == (3, True)


def test_a_log_from_before_these_counts_gives_them_from_its_rows(taught):
    pip = ban(taught, "use uv, never pip")
    note(taught, "stopped", "pip install rich")
    taught.selector.select(GREET, source="proxy", profile="complete")
    before = listed()
    taught.close()
    with closing(sqlite3.connect(taught.log.path)) as connection:
        connection.executescript("DROP TABLE hours; PRAGMA user_version = 3")
    counts = [{name: (s["stops"], s["fires"]) for name, s in found.items()} for found in (before, listed())]
    assert counts[0] == counts[1] and counts[1][pip] == (1, 0) and counts[1]["greeting"] == (0, 1)


def test_an_empty_store_has_no_ranking_and_stays_missing(core):
    assert run_json("stats")["lessons"] == [] and "No lessons yet" in run("stats").stderr
    assert not core.store.path.exists()


@pytest.mark.parametrize(
    ("series", "width", "chart"),
    [([0, 1, 100], 3, "·▁▆"), ([0, 0], 5, "··"), ([1, 0, 0, 2, 2], 3, "▂·▆")],
)
def test_any_count_shows_in_a_chart_of_any_width(series, width, chart):
    assert sparkline(series, width) == chart
