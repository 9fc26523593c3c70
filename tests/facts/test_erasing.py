import pytest

from morrow_tui.common.errors import NotFoundError
from morrow_tui.common.settings import save_settings
from tests.facts.helpers import distilled, id_of, imported, recalled, small_model, stored
from tests.support.commands import files_holding, run

CHAT = """User: My therapist is Quillfeather. I row for Vesta.
Assistant: Quillfeather sounds kind. Enjoy the river.
User: My locker is number 82.
"""


def test_an_erased_fact_leaves_no_bytes_and_its_neighbours_stay(core, tmp_path, home):
    distilled(core, tmp_path, CHAT, small_model())
    fact_id = id_of(core, "Quillfeather")
    core.memory.edit(fact_id, "My therapist is Dr. Marrowby.", cause="test")
    core.selector.select("As I said: My therapist is Quillfeather.", source="test")
    assert "Marrowby" in core.memory.notebook() and files_holding(home, "quillfeath")
    assert core.fact_eraser.erase([fact_id], cause="test").scrubbed
    for trace in ("quillfeath", "marrowb", "therapist", fact_id):
        assert files_holding(home, trace) == [], trace
    assert recalled(core, "Who is my therapist?") == []
    assert core.memory.notebook() == "I row for Vesta.\nMy locker is number 82."
    assert stored(core, "turn") == ["Enjoy the river.", "I row for Vesta.", "My locker is number 82."]
    assert recalled(core, "stream or waterway") == ["Enjoy the river."]


def test_a_sentence_that_gave_two_facts_goes_with_either(core, tmp_path, home):
    model = small_model("I see Quillfeather. | therapist\nI row for Vesta. | club")
    distilled(core, tmp_path, "User: I see Quillfeather and I row for Vesta. Lovely day.", model)
    core.fact_eraser.erase([id_of(core, "Quillfeather")], cause="test")
    assert (files_holding(home, "quillfeath"), stored(core)) == ([], ["I row for Vesta."])


def test_what_else_goes_is_shown_and_the_rest_of_its_sentence_stays(core, tmp_path):
    distilled(core, tmp_path, "User: I use pnpm at work and my boss is Ole.")
    fact = core.remember("I use pnpm")
    assert "I use pnpm at work" in run("facts", "erase", fact.id, status=1).stderr
    run("facts", "erase", fact.id, "--yes")
    assert stored(core, "turn") == ["My boss is Ole."]


def test_another_fact_that_holds_the_erased_one_is_named(core, tmp_path):
    imported(core, tmp_path, {"a": "I row for Vesta.", "b": "I row for Vesta on Sundays."})
    assert "still in the fact b" in run("facts", "erase", "a", "--yes").stderr


@pytest.mark.parametrize("transcript", [CHAT, f"2026-01-01\nUser: Hello again.\n{CHAT}"])
def test_distilling_again_does_not_bring_it_back(core, tmp_path, home, transcript):
    distilled(core, tmp_path, CHAT, small_model())
    core.fact_eraser.erase([id_of(core, "Quillfeather")], cause="test")
    distilled(core, tmp_path, transcript, small_model(), name="copy.txt")
    assert files_holding(home, "quillfeath") == [] and "I row for Vesta." in stored(core)


def test_importing_again_leaves_it_out_but_adding_it_by_hand_works(core, tmp_path, home):
    texts = {"secret-id": "My therapist is Quillfeather.", "club": "I row for Vesta."}
    imported(core, tmp_path, texts)
    core.fact_eraser.erase(["secret-id"], cause="test")
    assert imported(core, tmp_path, texts).erased == ["secret-id"]
    assert files_holding(home, "quillfeath") == files_holding(home, "secret-id") == []
    core.memory.remember(texts["secret-id"], cause="test")
    assert recalled(core, "Quillfeather") == [texts["secret-id"]]


def test_erasing_needs_no_encoder(core, tmp_path, home):
    distilled(core, tmp_path, CHAT, small_model())
    save_settings({"encoder": "ollama:down"})
    assert core.fact_eraser.erase([id_of(core, "Quillfeather")], cause="test").scrubbed
    assert files_holding(home, "quillfeath") == []
    save_settings({"encoder": "builtin"})
    assert recalled(core, "river") == ["Enjoy the river."]


def test_erasing_a_proposal_restores_what_it_would_have_replaced(core, tmp_path):
    distilled(core, tmp_path, "User: I live in Oslo.\nUser: I moved to Lima.", small_model())
    core.fact_eraser.erase([id_of(core, "Lima")], cause="test")
    assert recalled(core, "Where do I live?") == ["I live in Oslo."]


def test_a_source_turn_can_be_erased_for_good(core, tmp_path, home):
    distilled(core, tmp_path, CHAT)
    core.fact_eraser.erase([id_of(core, "locker", "turn")], cause="test")
    distilled(core, tmp_path, CHAT, small_model())
    assert files_holding(home, "locker") == []


def test_one_unknown_id_erases_nothing(core, tmp_path):
    imported(core, tmp_path, {"club": "I row for Vesta."})
    with pytest.raises(NotFoundError, match="'nope'"):
        core.fact_eraser.erase(["club", "nope"], cause="test")
    assert stored(core) == ["I row for Vesta."]


def test_erasing_a_lesson_clears_the_turns_that_hold_its_text(taught, tmp_path, home):
    transcript = f"User: {taught.catalog.get_lesson('greeting').correction}\nUser: I row for Vesta."
    distilled(taught, tmp_path, transcript, small_model())
    assert recalled(taught, "Captain Maple")
    taught.eraser.erase("greeting", cause="test")
    distilled(taught, tmp_path, transcript, small_model())
    assert files_holding(home, "captain maple") == [] and recalled(taught, "Captain Maple") == []
    assert stored(taught, "turn") == ["I row for Vesta."]
