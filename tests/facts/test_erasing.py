import pytest

from morrow_tui.common.errors import NotFoundError
from morrow_tui.common.settings import save_settings
from morrow_tui.service.facts import browsing, keeping
from morrow_tui.service.facts.erasing import erase
from morrow_tui.service.lessons import catalog, erasure
from morrow_tui.service.prompts import selector
from tests.facts.helpers import distilled, id_of, imported, recalled, small_model, stored
from tests.support.commands import files_holding

CHAT = """User: My therapist is Quillfeather. I row for Vesta.
Assistant: Quillfeather sounds kind. Enjoy the river.
User: My locker is number 82.
"""


def test_an_erased_fact_leaves_no_bytes_and_its_neighbours_stay(runtime, tmp_path, home):
    distilled(runtime, tmp_path, CHAT, small_model())
    fact_id = id_of(runtime, "Quillfeather")
    keeping.edit(runtime, fact_id, "My therapist is Dr. Marrowby.", cause="test")
    selector.select(runtime, "As I said: My therapist is Quillfeather.", source="test")
    assert "Marrowby" in browsing.notebook(runtime) and files_holding(home, "quillfeath")
    assert erase(runtime, [fact_id], cause="test").scrubbed
    for trace in ("quillfeath", "marrowb", "therapist", fact_id):
        assert files_holding(home, trace) == [], trace
    assert recalled(runtime, "Who is my therapist?") == []
    assert browsing.notebook(runtime) == "I row for Vesta.\nMy locker is number 82."
    assert stored(runtime, "turn") == ["Enjoy the river.", "I row for Vesta.", "My locker is number 82."]
    assert recalled(runtime, "stream or waterway") == ["Enjoy the river."]


def test_a_sentence_that_gave_two_facts_goes_with_either(runtime, tmp_path, home):
    model = small_model("I see Quillfeather. | therapist\nI row for Vesta. | club")
    distilled(runtime, tmp_path, "User: I see Quillfeather and I row for Vesta. Lovely day.", model)
    erase(runtime, [id_of(runtime, "Quillfeather")], cause="test")
    assert (files_holding(home, "quillfeath"), stored(runtime)) == ([], ["I row for Vesta."])


@pytest.mark.parametrize("transcript", [CHAT, f"2026-01-01\nUser: Hello again.\n{CHAT}"])
def test_distilling_again_does_not_bring_it_back(runtime, tmp_path, home, transcript):
    distilled(runtime, tmp_path, CHAT, small_model())
    erase(runtime, [id_of(runtime, "Quillfeather")], cause="test")
    distilled(runtime, tmp_path, transcript, small_model(), name="copy.txt")
    assert files_holding(home, "quillfeath") == [] and "I row for Vesta." in stored(runtime)


def test_importing_again_leaves_it_out_but_adding_it_by_hand_works(runtime, tmp_path, home):
    texts = {"secret-id": "My therapist is Quillfeather.", "club": "I row for Vesta."}
    imported(runtime, tmp_path, texts)
    erase(runtime, ["secret-id"], cause="test")
    assert imported(runtime, tmp_path, texts).erased == ["secret-id"]
    assert files_holding(home, "quillfeath") == files_holding(home, "secret-id") == []
    keeping.remember(runtime, texts["secret-id"], cause="test")
    assert recalled(runtime, "Quillfeather") == [texts["secret-id"]]


def test_erasing_needs_no_encoder(runtime, tmp_path, home):
    distilled(runtime, tmp_path, CHAT, small_model())
    save_settings({"encoder": "ollama:down"})
    assert erase(runtime, [id_of(runtime, "Quillfeather")], cause="test").scrubbed
    assert files_holding(home, "quillfeath") == []
    save_settings({"encoder": "builtin"})
    assert recalled(runtime, "river") == ["Enjoy the river."]


def test_erasing_a_proposal_restores_what_it_would_have_replaced(runtime, tmp_path):
    distilled(runtime, tmp_path, "User: I live in Oslo.\nUser: I moved to Lima.", small_model())
    erase(runtime, [id_of(runtime, "Lima")], cause="test")
    assert recalled(runtime, "Where do I live?") == ["I live in Oslo."]


def test_a_source_turn_can_be_erased_for_good(runtime, tmp_path, home):
    distilled(runtime, tmp_path, CHAT)
    erase(runtime, [id_of(runtime, "locker", "turn")], cause="test")
    distilled(runtime, tmp_path, CHAT, small_model())
    assert files_holding(home, "locker") == []


def test_one_unknown_id_erases_nothing(runtime, tmp_path):
    imported(runtime, tmp_path, {"club": "I row for Vesta."})
    with pytest.raises(NotFoundError, match="'nope'"):
        erase(runtime, ["club", "nope"], cause="test")
    assert stored(runtime) == ["I row for Vesta."]


def test_erasing_a_lesson_clears_the_turns_that_hold_its_text(taught, tmp_path, home):
    transcript = f"User: {catalog.get_lesson(taught, 'greeting').correction}\nUser: I row for Vesta."
    distilled(taught, tmp_path, transcript, small_model())
    assert recalled(taught, "Captain Maple")
    erasure.erase(taught, "greeting", cause="test")
    distilled(taught, tmp_path, transcript, small_model())
    assert files_holding(home, "captain maple") == [] and recalled(taught, "Captain Maple") == []
    assert stored(taught, "turn") == ["I row for Vesta."]
