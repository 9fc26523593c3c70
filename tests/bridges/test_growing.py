"""A conversation only grows: what was added to a turn is added again, exactly, until it is erased."""

import json
import random

import pytest
from aiohttp import web

from morrow_tui import Morrow
from morrow_tui.common.settings import save_settings
from morrow_tui.connect.bridge import Bridge, Choices
from tests.bridges.rig import BONJOUR, CHAT, GREET, GREETING, always_on, proxying, user

MESSAGES = "/v1/messages"
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
WALRUS = "Mention the walrus."
both_profiles = pytest.mark.parametrize("profile", ["precise", "complete"])


def said(content):
    return {"role": "assistant", "content": content}


def tool_step(call):
    return [
        said([THOUGHT, {"type": "tool_use", "id": call, "name": "read", "input": {}}]),
        user([{"type": "tool_result", "tool_use_id": call, "content": "Give me a recipe for soup"}]),
    ]


@pytest.fixture
def send(core, upstream):
    """Each request goes through a new proxy with a new core, as after a restart."""

    async def through_a_new_proxy(messages, profile="precise", path=CHAT, headers=None, **fields):
        field, fresh = "input" if "responses" in path else "messages", Morrow()
        async with proxying(fresh, upstream.url, choices=Choices(profile)) as proxy:
            await proxy.post({field: messages, **fields}, path, headers=headers)
        fresh.close()
        return upstream.last.json[field]

    return through_a_new_proxy


@both_profiles
@pytest.mark.parametrize("path", [CHAT, MESSAGES, "/v1/responses"])
async def test_each_request_begins_with_the_last_whatever_happens_to_the_lessons(core, send, profile, path):
    walrus, messages, before = always_on(core, WALRUS), [], []

    def reword():
        draft = core.drafts.open_for_editing(walrus, origin="test")
        core.drafts.set_wording(draft.id, "Mention the seal.", "")
        assert core.approver.approve([walrus], cause="test")[0].passed

    for number, (change, expected, absent) in enumerate(
        [
            (lambda: None, "walrus", "withdrawn"),
            (lambda: always_on(core, "Say alpha."), "alpha", "withdrawn"),
            (reword, "seal", "walrus"),
            (lambda: core.catalog.set_paused(walrus, True, cause="test"), "withdrawn", "seal"),
            (lambda: None, "Question", "withdrawn"),
            (lambda: core.catalog.set_paused(walrus, False, cause="test"), "seal", "withdrawn"),
        ]
    ):
        change()
        messages += [user(f"Question {number}")]
        sent = await send(messages, profile, path)
        assert sent[: len(before)] == before
        assert expected in sent[-1]["content"] and absent not in sent[-1]["content"]
        messages, before = [*messages, said("ok")], sent


@both_profiles
async def test_erasing_wins_and_nothing_saved_holds_a_users_words(core, send, upstream, home, profile):
    walrus, _ = always_on(core, WALRUS), always_on(core, "Say alpha.")
    options = {"thinking": {"type": "adaptive"}, "headers": {"anthropic-beta": "own"}}
    await send([user("Question")], profile, MESSAGES, **options)
    messages = [user("Question"), *tool_step("a")]
    await send(messages, profile, MESSAGES, **options)
    assert upstream.last.json["thinking"] == {"type": "adaptive"}
    saved = (home / "lessons.db.turns").read_bytes()
    assert not any(word in saved for word in (b"walrus", b"alpha", b"Question"))

    core.eraser.erase(walrus, cause="test")
    sent = await send([*messages, *tool_step("b")], profile, MESSAGES, **options)
    assert b"walrus" not in upstream.last.raw and "Say alpha." in sent[0]["content"]
    assert upstream.last.json["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert upstream.last.headers["anthropic-beta"] == "own,thinking-binding-controls-2026-08-01"


async def test_a_fact_is_repeated_until_it_is_erased(send):
    save_settings({"inject_facts": True})
    with Morrow() as morrow:
        fact = morrow.remember("My dog is called Waffle.")
        messages = [user("What is my dog called?")]
        (first,) = await send(messages)
        messages += [said("ok"), user("Name a prime number.")]
        assert "Waffle" in first["content"] and (await send(messages))[0] == first
        morrow.erase_fact(fact.id)
    assert await send(messages) == messages


async def test_rules_hold_through_tool_results_that_are_user_messages(taught, send):
    messages = [user([{"type": "text", "text": GREET}])]
    before = await send(messages, path=MESSAGES)
    for call in "ab":
        messages += tool_step(call)
        messages[-1]["content"].append({"type": "text", "text": "<system-reminder>Recipe.</system-reminder>"})
        assert await send(messages, path=MESSAGES) == [*before, *messages[1:]]
    assert GREETING in json.dumps(before) and len(taught.activity.recent()) == 1

    taught.catalog.set_paused("greeting", True, cause="test")
    *earlier, newest = await send([*messages, *tool_step("c")], path=MESSAGES)
    assert earlier[0] == before[0] and [part["type"] for part in newest["content"]] == ["tool_result", "text"]
    assert "item 1 of the notes in user message 1" in newest["content"][1]["text"]


async def test_a_turn_that_was_signed_without_notes_never_gets_any(taught, send):
    messages = [user(GREET), *tool_step("a")]
    sent = await send(messages, path=MESSAGES)
    assert sent[:2] == messages[:2] and GREETING in sent[2]["content"][1]["text"]
    assert (await send([*messages, *tool_step("b")], path=MESSAGES))[:3] == sent


async def test_conversations_that_begin_alike_keep_their_own_notes(core, send, upstream):
    firsts = {}
    for word in ("alpha", "beta"):

        async def answer(request, word=word):
            return web.json_response(
                {"choices": [{"message": said(f"I say {word}."), "finish_reason": "stop"}]}
            )

        upstream.answer = answer
        always_on(core, f"Say {word}.")
        (firsts[word],) = await send([user("Hello")])
    assert firsts["alpha"] != firsts["beta"]
    for word, first in firsts.items():
        assert (await send([user("Hello"), said(f"I say {word}."), user("Go on")]))[0] == first


async def test_earlier_notes_survive_a_failing_encoder(taught, send, tmp_path):
    (first,) = await send([user(GREET)])
    save_settings({"encoder": f"folder:{tmp_path / 'gone'}"})
    assert await send([user(GREET), said("ok"), user(BONJOUR)]) == [first, said("ok"), user(BONJOUR)]


async def test_a_damaged_memory_is_begun_again(taught, send, home):
    (home / "lessons.db.turns").write_text("not what it should be " * 20)
    (first,) = await send([user(GREET)])
    assert GREETING in first["content"] and (await send([user(GREET), said("ok"), user(BONJOUR)]))[0] == first


async def test_the_upstreams_query_joins_the_requests(taught, upstream):
    async with proxying(taught, f"{upstream.url}/openai?api-version=1") as proxy:
        for path in ("/responses", "/responses?a=b", "/responses?api-version=2"):
            await proxy.post({}, path)
    assert [seen.target.removeprefix("/openai/responses?") for seen in upstream.seen] == [
        "api-version=1",
        "a=b&api-version=1",
        "api-version=2",
    ]


def test_interleaved_conversations_each_only_grow(core):
    """Seeded. All begin alike and are answered in the same words, so only signatures tell them apart."""
    dice, bridge = random.Random(0), Bridge(core, "proxy", Choices(), pytest.fail)
    lessons = [always_on(core, f"Say {word}.") for word in ("alpha", "beta", "gamma")]
    chats = [([], []) for _ in range(6)]
    for step in range(80):
        if dice.random() < 0.4:
            core.catalog.set_paused(dice.choice(lessons), dice.random() < 0.5, cause="test")
        number = dice.randrange(len(chats))
        messages, before = chats[number]
        messages.append(tool_step("call")[1] if messages and dice.random() < 0.4 else user("Go on"))
        url = "https://api.example.com" if number % 2 else "http://127.0.0.1"
        amendment = bridge.amend("messages", {"messages": messages}, url, "")
        sent = (amendment.body or {"messages": messages})["messages"]
        assert sent[: len(before)] == before
        before[:] = sent
        reply = said([THOUGHT | {"signature": str(step)}, {"type": "text", "text": "ok"}])
        amendment.exchange.hear([reply])
        messages.append(reply)
    assert all("withdrawn" in json.dumps(before) for _, before in chats)
