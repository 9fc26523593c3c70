import json

import pytest

from morrow_tui import Morrow, MorrowError
from morrow_tui.common.settings import save_settings
from tests.facts.helpers import copy_sentences
from tests.support.commands import run, run_json
from tests.support.fake_models import FakeModelServer

FACTS = [
    {"id": "kiln", "text": "The kiln fires at 1240 °C."},
    {"id": "glaze", "text": "The glaze is celadon."},
]
LINES = "\n".join(json.dumps(fact, ensure_ascii=False) for fact in FACTS)


def listed(*options):
    return {fact["id"]: fact["text"] for fact in run_json("facts", "list", *options)}


def test_a_batch_prints_one_line_for_each_question_in_order():
    run("facts", "import", "-", stdin=LINES)
    questions = (
        '{"question": "How hot is the kiln?", "kind": 1}\n{"question": "wibble zonk"}\n{"question": 3}\n{'
    )
    hit, miss, *bad = map(
        json.loads, run("facts", "recall", "--batch", "-", stdin=questions).stdout.splitlines()
    )
    assert hit["facts"][0].items() >= FACTS[0].items() and 0 < hit["facts"][0]["score"] <= 1
    assert miss == {"facts": []}
    assert [(line["facts"], f"line {3 + at}" in line["error"]) for at, line in enumerate(bad)] == [
        ([], True)
    ] * 2


@pytest.mark.parametrize(
    "raw",
    [LINES.encode("utf-16"), LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"), json.dumps(FACTS).encode()],
)
def test_import_reads_a_file_however_it_was_saved(tmp_path, raw):
    (tmp_path / "facts.jsonl").write_bytes(raw)
    run("facts", "import", tmp_path / "facts.jsonl")
    assert listed() == {fact["id"]: fact["text"] for fact in FACTS}


@pytest.mark.parametrize(
    "bad",
    ["{", '{"id": "x"}', '{"text": "x"}', '{"id": "x", "text": " "}', '{"id": "kiln", "text": "Other."}'],
)
def test_a_malformed_file_saves_nothing_and_names_the_line(bad):
    assert "line 3" in run("facts", "import", "-", stdin=f"{LINES}\n{bad}", status=1).stderr
    assert listed() == {}


def test_an_export_imports_again_and_a_changed_text_takes_its_ids_place():
    run("facts", "import", "-", stdin=LINES)
    exported = run("facts", "export").stdout.replace("celadon", "tenmoku")
    assert "0 facts added, 1 changed, 1 unchanged" in run("facts", "import", "-", stdin=exported).stdout
    assert "Earlier wording: The glaze is celadon." in run("facts", "show", "glaze").stdout


def test_a_transcript_goes_through_distil_approve_edit_and_erase(tmp_path):
    (tmp_path / "chat.txt").write_text("User: I row for Vesta.")
    assert "No model is set" in run("facts", "distil", tmp_path / "chat.txt").stderr
    with FakeModelServer(lambda request: copy_sentences(request["messages"])) as server:
        save_settings({"ollama_host": server.url, "writer": "ollama:fake"})
        result = run("facts", "distil", tmp_path / "chat.txt")
    assert "ollama:fake (local)" in result.stderr and "1 fact proposed" in result.stdout
    (fact_id,) = listed()
    assert "[proposed]" in run("facts", "recall", "Vesta").stdout
    assert "Said in chat.txt, line 1: I row for Vesta." in run("facts", "show", fact_id).stdout
    run("facts", "approve", "--all")
    run("facts", "edit", fact_id, "I row for \x1b[31mLeander.")
    assert run("facts", "notebook").stdout == "I row for Leander.\n"
    assert "--yes" in run("facts", "erase", fact_id, status=1).stderr
    run("facts", "erase", fact_id, "--yes")
    assert listed("--history") == {}


def test_add_says_what_it_replaces_and_keeps_to_its_workspace():
    run("facts", "add", "I live in Oslo", "--workspace", "travel")
    assert (
        "replaces “I live in Oslo”" in run("facts", "--workspace", "travel", "add", "I moved to Lima").stdout
    )
    assert (len(listed("--history", "--workspace", "travel")), listed()) == (2, {})


def test_the_python_api_reaches_facts(tmp_path):
    (tmp_path / "chat.txt").write_text("User: I row for Vesta.")
    with Morrow() as memory, FakeModelServer("I row for Vesta. | club") as server:
        save_settings({"ollama_host": server.url, "inject_facts": True})
        home = memory.remember("I live in Oslo.")
        (club,) = memory.distil(tmp_path / "chat.txt", model="ollama:fake")
        assert memory.recall("Vesta") == [] and memory.recall("Vesta", approved_only=False)[0].id == club.id
        memory.approve_fact(club.id)
        assert "I row for Vesta." in memory.select("Which club do I row for?").text
        memory.erase_fact(club.id)
        assert (memory.facts(), memory.notebook()) == ([home], "I live in Oslo.")
        with pytest.raises(MorrowError, match="No fact"):
            memory.erase_fact(club.id)
