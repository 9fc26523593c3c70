import json
import threading

import pytest

from morrow_tui.common.errors import CancelledError, ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.models.chat import Reply
from morrow_tui.models.providers import open_chat_model
from morrow_tui.selection.injection import compose
from tests.facts.helpers import copy_sentences, distilled, id_of, recalled, small_model, stored
from tests.support.commands import files_holding
from tests.support.fake_models import ScriptedModel

CHAT = """2026-02-03
User: My boat is called Tern. Any tips for the winter?
Assistant: Cover it. My boat is called Ghost.
User: I row for Vesta.
Assistant: Good club.
User: My locker is number 82.
"""
FACTS = ["I row for Vesta.", "My boat is called Tern.", "My locker is number 82."]


def test_each_fact_has_its_subject_date_and_source_line_and_awaits_approval(core, tmp_path):
    result = distilled(core, tmp_path, CHAT, small_model())
    assert (stored(core, "proposed"), result.turns, result.unsupported) == (FACTS, 5, 0)
    details = core.memory.details(id_of(core, "Vesta"))
    fact = details.fact
    assert (fact.subject, fact.date, fact.source, fact.line) == ("user", "2026-02-03", "chat.txt", 4)
    assert [turn.text for turn in details.sources] == ["I row for Vesta."]


def _chatgpt_export(text):
    message = {
        "author": {"role": "user"},
        "create_time": 1.7e9,
        "content": {"content_type": "text", "parts": [text]},
    }
    return [
        {"id": "c", "current_node": "a", "mapping": {"a": {"id": "a", "parent": None, "message": message}}}
    ]


@pytest.mark.parametrize(
    "content",
    [
        [{"role": "user", "content": FACTS[0]}, {"role": "assistant", "content": "I row for Leander."}],
        {"type": "user", "sessionId": "s", "uuid": "u", "message": {"role": "user", "content": FACTS[0]}},
        _chatgpt_export(FACTS[0]),
    ],
    ids=["chat JSON", "Claude Code", "ChatGPT"],
)
def test_other_tools_transcripts_are_distilled(core, tmp_path, content):
    distilled(core, tmp_path, json.dumps(content), small_model(), name="chat.json")
    assert stored(core) == FACTS[:1]


def test_invented_and_cut_off_facts_are_not_saved(core, tmp_path):
    reply = Reply("I row for Leander. | club\n- I row for Vesta. | club\nI row | clu", cut_off=True)
    result = distilled(core, tmp_path, "User: I row for Vesta.", small_model(reply))
    assert (stored(core), result.unsupported) == (FACTS[:1], 1)


def test_a_fact_that_the_model_missed_is_still_found_in_its_turn(core, tmp_path):
    model = small_model("I row for Vesta. | club")
    distilled(core, tmp_path, "User: I row for Vesta. My locker is number 82.", model)
    assert recalled(core, "Which locker is mine?")[0] == "My locker is number 82."
    assert recalled(core, "Vesta") == ["I row for Vesta."]


def test_a_change_that_the_model_missed_is_still_proposed(core, tmp_path):
    chat = "User: My phone is a Pixel.\nUser: It drowned, so my phone is now a Nokia. I am on level 9 now."
    distilled(core, tmp_path, chat, small_model(copy_sentences, "none"))
    assert recalled(core, "Which phone do I have?")[0] == "My phone is now a Nokia."
    assert "I am on level 9 now." not in stored(core)


def test_a_fact_is_also_found_by_its_topic(core, tmp_path):
    distilled(core, tmp_path, "User: I see Quillfeather.", small_model("I see Quillfeather. | therapist"))
    assert recalled(core, "Who is my therapist?") == ["I see Quillfeather."]


def test_a_fact_with_a_borrowed_subject_is_erased_from_its_own_sentence(core, tmp_path):
    model = small_model("We own two Rohde kilns. | kilns\nWe fire the two Rohde kilns at 1240. | heat")
    distilled(core, tmp_path, "User: We own two Rohde kilns. We fire at 1240.", model)
    core.fact_eraser.erase([id_of(core, "1240")], cause="test")
    assert stored(core, "turn") == ["We own two Rohde kilns."]


def test_injected_text_is_neither_stored_nor_shown_to_the_model(core, tmp_path):
    notes, model = compose([], facts=["I live in Oslo."]).text, small_model()
    chat = [{"role": "user", "content": text} for text in (f"{notes}\n\nI row for Vesta.", notes[:-20])]
    distilled(core, tmp_path, json.dumps(chat), model, name="chat.json")
    assert stored(core, "turn", "proposed") == FACTS[:1] * 2
    assert "Oslo" not in str(model.calls)


def test_a_failed_run_resumes_where_it_stopped(core, tmp_path):
    with pytest.raises(ModelError, match=r"It broke.*1 fact proposed.*resume"):
        distilled(core, tmp_path, CHAT, small_model(copy_sentences, ModelError("It broke.")))
    model, steps = small_model(), []
    distilled(core, tmp_path, CHAT, model, progress=lambda *step: steps.append(step))
    assert (stored(core), len(model.calls), steps[-1][1:]) == (FACTS, 2, (1, 2))


@pytest.mark.parametrize(
    "reply",
    [
        *("", " \n", "<think>Well, a boat</think>", Reply("My boat is cal", cut_off=True)),
        *("I'm sorry, but I can't help with that.", "None of this may be shared.", "Das kann ich nicht tun."),
    ],
    ids=repr,
)
def test_an_empty_reply_or_a_refusal_is_an_error_and_leaves_only_its_turn_undone(core, tmp_path, reply):
    with pytest.raises(ModelError, match=r"empty reply, for 1 turn.*2 facts proposed"):
        distilled(core, tmp_path, CHAT, small_model(reply, copy_sentences))
    model = small_model()
    distilled(core, tmp_path, CHAT, model)
    assert (stored(core), len(model.calls)) == (FACTS, 1)


def test_a_model_that_never_replies_is_not_asked_about_every_turn(core, tmp_path):
    model = small_model("")
    with pytest.raises(ModelError, match="empty reply"):
        distilled(
            core, tmp_path, "\n".join(f"User: I own crate {n}.\nAssistant: Ok." for n in range(9)), model
        )
    assert len(model.calls) == 3


@pytest.mark.parametrize("reply", ["none", "None.", "There are no lasting facts in this message."])
def test_finding_no_facts_is_no_error_and_is_not_asked_again(core, tmp_path, reply):
    model = small_model(reply)
    for _ in range(2):
        distilled(core, tmp_path, "User: I row for Vesta.", model)
    assert len(model.calls) == 1


def test_a_turn_that_is_always_refused_holds_up_no_other(core, tmp_path):
    def answer(messages):
        if "Tern" in messages[-1]["content"]:
            raise ModelError("It refused.")
        return copy_sentences(messages)

    for _ in range(2):
        with pytest.raises(ModelError, match="refused"):
            distilled(core, tmp_path, CHAT, small_model(answer))
    assert stored(core) == [FACTS[0], FACTS[2]]


def test_a_word_that_a_small_model_slips_in_gives_way_to_the_speakers_own(core, tmp_path):
    model = small_model("I coach and row for Vesta. | club")
    distilled(core, tmp_path, "User: Hello there. I row for Vesta, as ever.", model)
    assert stored(core) == ["I row for Vesta, as ever."]


def test_no_break_spaces_read_as_spaces(core, tmp_path):
    distilled(core, tmp_path, "User: I\u00a0row\u00a0for\u00a0Vesta.", small_model())
    assert stored(core) == FACTS[:1]


def test_a_secret_is_neither_stored_nor_sent(core, tmp_path, home):
    model = small_model()
    distilled(core, tmp_path, "User: My staging server runs with DB_PASSWORD=hunter2x9 set.", model)
    assert model.calls and "hunter2" not in str(model.calls) and files_holding(home, "hunter2") == []


def test_cancelling_keeps_what_was_done(core, tmp_path):
    cancel = threading.Event()
    model = small_model(copy_sentences, lambda messages: cancel.set() or "none")
    with pytest.raises(CancelledError):
        distilled(core, tmp_path, CHAT, model, cancel=cancel)
    assert stored(core) == ["My boat is called Tern."]


def test_a_renamed_and_longer_transcript_adds_only_what_is_new(core, tmp_path):
    distilled(core, tmp_path, CHAT, small_model())
    model = small_model()
    result = distilled(core, tmp_path, f"{CHAT}User: Hi. I row for Vesta.", model, name="later.txt")
    assert (result.turns, result.repeated, len(model.calls), stored(core)) == (1, 1, 1, FACTS)
    assert len(core.memory.details(id_of(core, "Vesta")).sources) == 2


def test_turns_stored_without_a_model_are_distilled_later(core, tmp_path):
    assert not distilled(core, tmp_path, CHAT).new
    assert len(distilled(core, tmp_path, CHAT, small_model()).new) == 3


def test_a_long_transcript_reaches_a_large_model_in_chunks_and_whole(core, tmp_path):
    model = ScriptedModel("none")
    distilled(core, tmp_path, "User: " + " ".join(f"Crate {n} holds spare parts." for n in range(300)), model)
    sent = [call["messages"][-1]["content"] for call in model.calls]
    assert len(sent) == 2 and "".join(sent).count("spare parts") == 300


def test_what_several_people_say_of_themselves_stays_theirs(core, tmp_path):
    distilled(core, tmp_path, "Maya: I live in Oslo.\nJon: I live in Lima.", small_model())
    assert stored(core) == ["Jon: I live in Lima.", "Maya: I live in Oslo."]
    assert core.memory.notebook() == ""


def test_a_real_model_yields_only_facts_that_its_source_holds(core, tmp_path, real_ollama):
    model = open_chat_model(f"ollama:{real_ollama.chat_model}", Settings(ollama_host=real_ollama.url))
    result = distilled(core, tmp_path, "User: My cat is called Pepper.", model)
    assert result.new and all("Pepper" in fact.text or "cat" in fact.text for fact in result.new.values())
