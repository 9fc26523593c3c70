"""The activity log: bounded, optional, and never in a prompt's way."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.commands import files_holding, run
from tests.support.packs import always, write_pack


@pytest.fixture
def ask(core, tmp_path):
    run("import", write_pack(tmp_path, always("brief")))
    return lambda prompt: core.selector.select(prompt, source="test").selected


def logged(core):
    return [row.prompt for row in core.activity.recent()]


def test_only_the_newest_rows_and_days_are_kept(core, ask):
    run("config", "activity_rows", "3")
    for prompt in "abcde":
        ask(prompt)
    assert logged(core) == ["e", "d", "c"]
    with closing(sqlite3.connect(core.log.path, isolation_level=None)) as connection:
        connection.execute("UPDATE prompts SET time = time - 31 * 86400 WHERE prompt = 'd'")
    ask("f")
    assert logged(core) == ["f", "e"]


def test_switched_off_it_counts_firings_and_keeps_no_text(core, ask, home):
    run("config", "activity", "false")
    ask("zorp")
    assert core.activity.firings()["brief"].count == 1 and not files_holding(home, "zorp")


def test_a_search_takes_its_text_as_it_is_in_either_case(core, ask):
    for prompt in ("100% sure!", "100 percent", "a_b", "axb"):
        ask(prompt)
    found = [[row.prompt for row in core.activity.recent(search=text)] for text in ("0% SURE!", "A_B")]
    assert found == [["100% sure!"], ["a_b"]]


def test_a_deleted_row_leaves_no_bytes(core, ask, home):
    ask("kept")
    ask("zorp")
    core.activity.delete(core.activity.recent()[0].id)
    assert logged(core) == ["kept"] and not files_holding(home, "zorp")


def test_a_pasted_key_is_not_kept(core, ask):
    ask(
        f"why does sk-proj-{'a1' * 20} fail at postgres://me:hunter2@db/x, with Bearer {'b2' * 9}? See task-list."
    )
    assert logged(core) == [
        "why does [hidden] fail at postgres://[hidden]@db/x, with Bearer [hidden]? See task-list."
    ]


def test_a_prompt_is_scored_while_writers_hold_both_files(core, ask):
    ask("first")
    with core.store.write(), closing(sqlite3.connect(core.log.path)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert ask("not logged") == ["brief"]
    ask("last")
    assert logged(core) == ["last", "first"]


def test_a_damaged_log_is_replaced_by_the_next_prompt(core, ask):
    core.log.path.write_text("junk" * 2000)
    assert ask("lost") == ask("kept") == ["brief"]
    assert logged(core) == ["kept"]
