"""The date on a fact decides which is current, and never outweighs a better answer."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from morrow_tui.common.settings import Connection, save_settings
from morrow_tui.facts.dates import read_when
from morrow_tui.facts.words import looks_back
from tests.facts.helpers import distilled, id_of, recalled, small_model, stored
from tests.support.commands import run, run_json

LEEDS, OSLO, LIMA = (f"I live in {city}" for city in ("Leeds", "Oslo", "Lima"))


def load(*facts, workspace="", status=0):
    lines = [json.dumps({"id": f"f{at}", "text": text, "date": day}) for at, (text, day) in enumerate(facts)]
    return run("facts", "import", "-", "--workspace", workspace, stdin="\n".join(lines), status=status)


def first(core, question, **options):
    return next(iter(recalled(core, question, **options)), None)


@pytest.mark.parametrize("arrival", ["imported", "imported backwards", "added", "added backwards"])
def test_a_question_gets_the_fact_of_its_time_whatever_the_order_of_arrival(core, arrival):
    facts = [
        (LEEDS, "2019-09-01"),
        (OSLO, "2023-03"),
        (LIMA, "2026-02-01"),
        ("I adopted a ferret", "2024-06-01"),
    ]
    facts = facts[::-1] if "backwards" in arrival else facts
    if "imported" in arrival:
        load(*facts)
    else:
        for text, day in facts:
            run("facts", "add", text, "--date", day)
    expected = {
        "Where do I live?": LIMA,
        "Where do I live now?": LIMA,
        "Which city do I currently live in?": LIMA,
        "Where did I live before?": OSLO,
        "Where did I use to live?": OSLO,
        "Where did I live before Oslo?": LEEDS,
        "Where did I live after Leeds?": OSLO,
        "Where did I live first?": LEEDS,
        "Where did I live in 2024?": OSLO,
        "In February 2023, where did I live?": LEEDS,
        "Where did I live before 2023?": LEEDS,
        "Where did I live before March 2023?": LEEDS,
        "Where did I live between 2020 and 2022?": LEEDS,
        "Where did I live from 2024 to 2025?": OSLO,
        "Where did I live on 14/03/2021?": LEEDS,
        "Where did I live on 14.3.2024?": OSLO,
        "Where did I live in 2010?": None,
        "Where did I live before Leeds?": None,
        "Where did I live before I adopted the ferret?": OSLO,
        "What happened in June 2024?": "I adopted a ferret",
    }
    assert {question: first(core, question, approved_only=True) for question in expected} == expected
    assert "Lima" in core.notebook() and "Oslo" not in core.notebook() and "Leeds" not in core.notebook()


def test_an_earlier_fact_is_marked_and_a_model_is_told_the_dates(core):
    load((OSLO, "2024-01-01"), (LIMA, "2026-01-01"))
    found = run_json("facts", "recall", "Where do I live?")["facts"]
    assert [(fact["text"], fact["earlier"]) for fact in found] == [(LIMA, False), (OSLO, True)]
    assert f"{OSLO}  [2024-01-01]  [earlier]" in run("facts", "recall", "Where do I live?").stdout
    save_settings({"inject_facts": True})
    sent = core.briefer.brief("Where do I live?", Connection("precise"), source="").injection.facts
    assert sent == (f"{LIMA} (as of 2026-01-01)", f"{OSLO} (as of 2024-01-01)")


@pytest.mark.parametrize("settings", [{"judge_facts": False}, {"rerank_facts": False}])
def test_dates_count_without_the_optional_models(core, settings):
    save_settings(settings)
    load((LIMA, "2026"), (OSLO, "2024"))
    assert [first(core, f"Where {when}?") for when in ("do I live", "did I live in 2025")] == [LIMA, OSLO]


@pytest.mark.parametrize(("city", "tool"), [("Oslo", "Zed"), ("Turin", "Helix"), ("Graz", "Obsidian")])
@pytest.mark.parametrize("imported", [True, False])
def test_a_move_to_a_tool_neither_replaces_the_city_nor_comes_before_it(core, city, tool, imported):
    home, move = f"I live in {city}", f"I have moved to {tool}"
    if imported:
        load((home, "2024"), (move, "2026"))
    else:
        core.remember(home)
        core.remember(move)
    assert stored(core) == [move, home] and home in core.notebook()
    assert first(core, "Which city do I live in?") == first(core, "Where do I live?") == home


@pytest.mark.parametrize("moves", [("Turin", "Helix"), ("Lima", "Zed"), ("Neovim", "Porto")])
def test_a_move_to_a_tool_and_a_move_to_a_city_both_stand(core, moves):
    said = [f"I moved to {name}" for name in moves]
    for text in said:
        core.remember(text)
    assert core.notebook().splitlines() == said


def test_a_question_about_the_older_fact_itself_gets_that_fact(core):
    load(
        ("I ran the Antwerp marathon in 3:52.", "2022-04-24"), ("I ran the Berlin marathon in 3:31.", "2025")
    )
    assert "Antwerp" in first(core, "What is my time for the Antwerp marathon?")
    assert "Berlin" in first(core, "What was my time in my latest marathon?")


def test_a_question_in_the_past_tense_with_no_time_gets_the_latest(core):
    for level in (2, 4):
        core.remember(f"I parked the car on level {level}.")
    assert "level 4" in first(core, "Where did I park the car?")


def test_a_revised_figure_for_a_named_year_is_the_one_for_that_year(core):
    load(("The budget for 2030 is 40,000.", "2024"), ("The budget for 2030 is now 55,000.", "2025"))
    assert "55,000" in first(core, "What is the budget for 2030?")


def test_a_fact_of_the_future_is_not_current_yet(core):
    load(("The rent is 900 euros.", "2020"), ("The rent is 950 euros.", str(date.today().year + 2)))
    assert "900" in first(core, "How much is the rent?") and "950" not in core.notebook()


@pytest.mark.parametrize("step", [1, -1])
def test_what_is_replaced_from_a_day_to_come_stands_until_then(core, monkeypatch, step):
    coming = str(date.today().year + 2)
    for text, day in [(LEEDS, "2015"), (OSLO, "2020"), (LIMA, coming)][::step]:
        run("facts", "add", text, "--date", day)
    assert stored(core) == [LIMA] and core.notebook() == OSLO
    assert run("facts", "recall", "Where do I live?").stdout.splitlines()[0].endswith(f"{OSLO}  [2020]")
    assert core.memory.for_prompt("Where do I live?", "") == (
        f"{OSLO} (as of 2020)",
        f"{LIMA} (as of {coming})",
    )
    assert first(core, "Where did I live before?") == LEEDS
    for module in ("dates", "recall"):
        monkeypatch.setattr(f"morrow_tui.facts.{module}.today", lambda: f"{coming}-01-01")
    assert first(core, "Where do I live?") == core.notebook() == LIMA


@pytest.mark.parametrize(
    ("holds", "past", "question"),
    [
        (OSLO, "I lived in Paris", "Where do I live?"),
        ("I work at Figma.", "I used to work at Stripe.", "Where do I work?"),
        ("I drive a Kia.", "I drove a Volvo.", "What car do I drive?"),
        ("My manager is Omar.", "My manager was Dana.", "Who is my manager?"),
    ],
)
def test_what_is_told_of_the_past_neither_replaces_nor_outranks_what_holds(core, holds, past, question):
    core.memory.remember(holds, date="2021", cause="test")
    core.remember(past)
    assert stored(core) == sorted([holds, past]) and holds in core.notebook()
    found = core.memory.recall(question)[0]
    assert (found.text, found.earlier) == (holds, False)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OSLO, "I used to live in Oslo"),
        ("i live in oslo", "i lived in oslo until may"),
        (OSLO, "I lived in Paris for a month, and then moved to Rome"),
        (OSLO, "I have lived in Paris since May"),
        (OSLO, "I moved to Paris"),
        ("The meeting is on Monday", "The meeting was moved to Friday"),
        ("The choir has 44 members", "The choir was founded in 1987"),
        ("The limit is 10", "The limit was set to 20"),
        ("I parked on level 2", "I parked on level 4"),
    ],
)
def test_a_change_that_is_told_in_the_past_tense_does_not_merely_look_back(old, new):
    assert not looks_back(new, old)


def test_before_a_year_leaves_that_year_out(core):
    load(("The rent is 900 euros.", "2020"), ("The rent is 950 euros.", "2024"))
    assert "900" in first(core, "What was the rent before 2024?")
    assert first(core, "What was the rent before 2020?") is None
    core.remember("Until 2019 I drove a Volvo.")
    assert "Volvo" in first(core, "What did I drive before 2019?")


def test_months_and_years_are_counted_back(core):
    load((OSLO, "2020"), (LIMA, date.today().isoformat()))
    asked = ("last month", "three months ago", "18 months ago", "last year", "a year ago", "2 years ago")
    assert {first(core, f"Where did I live {when}?") for when in asked} == {OSLO}


@pytest.mark.parametrize(("moved", "day"), [(LIMA, "2014"), (OSLO, "2026")])
def test_a_corrected_date_decides_again_which_fact_replaced_which(core, moved, day):
    for text, year in ((LEEDS, "2010"), (OSLO, "2020"), (LIMA, "2024")):
        run("facts", "add", text, "--date", year)
    run("facts", "edit", id_of(core, LIMA), LIMA, "--date", "2025")
    assert stored(core) == [LIMA]
    run("facts", "edit", id_of(core, moved), moved, "--date", day)
    assert stored(core) == [OSLO] and first(core, "Where do I live?") == OSLO
    assert [first(core, f"Where did I live {when}?") for when in ("before", "first")] == [LIMA, LEEDS]


def test_history_survives_an_export_and_stays_history(core):
    for text, year in ((OSLO, "2023"), (LIMA, "2026"), (LEEDS, "2019")):
        run("facts", "add", text, "--date", year)
    exported, copy = run("facts", "export").stdout, ("--db", core.store.path.with_name("copy.db"))
    assert [old["text"] for old in json.loads(exported)["history"]] == [LEEDS, OSLO]
    assert "3 facts added" in run("facts", "import", "-", *copy, stdin=exported).stdout
    assert "3 unchanged" in run("facts", "import", "-", *copy, stdin=exported).stdout
    assert run("facts", "export", *copy).stdout == exported
    asked = ("do I live", "did I live in 2024", "did I live before Oslo")
    found = [run_json("facts", "recall", f"Where {when}?", *copy)["facts"][0]["text"] for when in asked]
    assert found == [LIMA, OSLO, LEEDS]


def test_history_that_was_erased_or_never_approved_does_not_travel(core, tmp_path):
    distilled(core, tmp_path, f"2015-01-01\nUser: {LEEDS}.\n2020-01-01\nUser: {OSLO}.", small_model())
    core.approve_fact(id_of(core, "Oslo"))
    core.remember(LIMA)
    exported = run("facts", "export").stdout
    assert "Oslo" in exported and "Leeds" not in exported
    run("facts", "erase", id_of(core, "Oslo"), "--yes")
    run("facts", "import", "-", stdin=exported)
    assert "Oslo" not in run("facts", "list", "--history").stdout


@pytest.mark.parametrize("history", ["Oslo", ["Oslo"], [{"id": "b"}], [{"id": "a", "text": LIMA}]])
def test_a_history_that_is_no_list_of_other_facts_is_refused(history):
    line = json.dumps({"id": "a", "text": LIMA, "history": history})
    assert "line 1: " in run("facts", "import", "-", stdin=line, status=1).stderr
    assert run_json("facts", "list", "--history") == []


def test_a_year_in_a_facts_own_words_outweighs_the_day_on_which_it_was_saved(core):
    for text in ("I broke my wrist in 2019.", "I broke my ankle in 2021."):
        core.remember(text)
    assert ["wrist" in first(core, f"What did I break in {year}?") for year in (2019, 2021)] == [True, False]


def test_a_fact_that_is_said_again_is_current_and_keeps_its_past(core):
    load((OSLO, "2019"), (LIMA, "2021"))
    core.remember(OSLO)
    asked = ("do I live", "did I live in 2020", "did I live in 2022")
    assert [first(core, f"Where {when}?") for when in asked] == [OSLO, OSLO, LIMA]
    run(
        "facts",
        "import",
        "-",
        "--db",
        core.store.path.with_name("copy.db"),
        stdin=run("facts", "export").stdout,
    )
    assert (
        OSLO
        in run(
            "facts", "recall", "Where do I live?", "--limit", 1, "--db", core.store.path.with_name("copy.db")
        ).stdout
    )


def test_history_that_was_never_approved_reaches_no_model(core, tmp_path):
    distilled(core, tmp_path, f"2020-01-01\nUser: {OSLO}.\n2024-01-01\nUser: {LIMA}.", small_model())
    core.approve_fact(id_of(core, "Lima"))
    assert first(core, "Where did I live in 2021?") == f"{OSLO}."
    assert first(core, "Where did I live in 2021?", approved_only=True) is None


@pytest.mark.parametrize(
    ("everywhere", "here", "question"),
    [
        (
            "The database is Postgres 14.",
            "We have moved the database to SQLite.",
            "Which database do we use?",
        ),
        ("My manager is Dana.", "My manager is Omar.", "Who is my manager?"),
        ("Deploys happen on Tuesdays.", "This project deploys on Fridays now.", "When do deploys happen?"),
    ],
)
def test_a_projects_fact_comes_first_there_even_if_it_is_older(core, everywhere, here, question):
    core.memory.remember(here, date="2020", workspace="shop", cause="test")
    core.memory.remember(everywhere, cause="test")
    assert first(core, question, workspace="shop") == here and recalled(core, question) == [everywhere]


def test_in_another_script_the_later_of_two_like_facts_leads(core):
    load(
        ("本社は大阪にあります。", "2026"),
        ("本社は東京にあります。", "2020"),
        ("本社は京都にあります。", "2023"),
    )
    assert [text[3:5] for text in recalled(core, "本社はどこですか？")] == ["大阪", "京都", "東京"]


@pytest.mark.parametrize(
    ("given", "read"),
    [
        *((form, "2024-03-14") for form in ("14 March 2024", "March 14th, 2024", "14/03/2024", "3/14/2024")),
        *(
            (form, "2024-03-14")
            for form in ("2024/03/14", "14.3.2024", "2024-03-14T00:30:00+02:00", 20240314)
        ),
        (1710417600, "2024-03-14"),
        ("3 February 1935", "1935-02-03"),
        ("Thu, 14 Mar 2024 23:30:00 -0800", "2024-03-14"),
        ("March 2024", "2024-03"),
        (2024, "2024"),
        (None, ""),
    ],
)
def test_a_date_is_read_however_it_is_written(given, read):
    load((OSLO, given))
    assert run_json("facts", "list")[0]["date"] == read


@pytest.mark.parametrize(
    "given", ["01/02/2024", "last spring", "2024-13-01", "14 March", 45365, True, ["2024"]]
)
def test_a_date_that_is_unreadable_or_reads_two_ways_is_refused(given):
    assert "line 2: The date" in load((LIMA, "2020"), (OSLO, given), status=1).stderr
    assert "2024-03-01" in run("facts", "add", OSLO, "--date", given, status=1).stderr
    assert run_json("facts", "list") == []


def test_a_date_is_changed_by_a_second_import_or_an_edit(core):
    load((OSLO, "2024"), (LIMA, "2020"))
    assert "1 changed, 1 unchanged" in load((OSLO, "2024"), (LIMA, "2025")).stdout
    assert first(core, "Where do I live?") == LIMA
    run("facts", "edit", "f1", LIMA, "--date", "May 2021")
    assert first(core, "Where do I live?") == OSLO


def test_the_unchecked_dates_of_a_released_store_are_read_and_none_is_lost(home):
    home.mkdir()
    shutil.copy(Path(__file__).parents[1] / "store" / "released" / "format-7.db", home / "lessons.db")
    with closing(sqlite3.connect(home / "lessons.db")) as db, db:
        for name, day in (("a", "14 March 2024"), ("b", "01/02/2024"), ("c", "spring")):
            db.execute(
                """INSERT INTO facts (id, workspace, state, thread, subject, topic, date, source, line, created,
                   terms, text) VALUES (?, '', 'approved', 0, '', '', ?, 'old.jsonl', 1, 0, '', 'A fact.')""",
                (name, day),
            )
    *imported, by_hand = run_json("facts", "list")
    assert [fact["date"] for fact in imported] == ["", "2024", "2024-03-14"]
    assert imported[0]["source"] == "old.jsonl (dated spring)" and date.fromisoformat(by_hand["date"])


@pytest.mark.parametrize(
    "question",
    [
        "What do I take before bed?",
        "Where is the first aid kit?",
        "How old is the boiler?",
        "Which tool is used to deploy?",
        "What is the code for ticket 2024-117?",
        "Do we target ES2022?",
    ],
)
def test_words_of_time_in_another_sense_ask_about_the_present(question):
    assert (read_when(question).tense, read_when(question).bare) == ("present", question)
