"""Which rules a proxied request gets, and what happens when selection cannot run."""

import gzip
import json
import threading
from urllib.parse import quote

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.connect import bridge
from morrow_tui.connect.bridge import Amendment, Choices
from morrow_tui.connect.proxy import amending, headers
from morrow_tui.connect.proxy.amending import zstd
from morrow_tui.domain import Lesson
from morrow_tui.selection.injection import placed
from tests.bridges.rig import BONJOUR, CHAT, GREET, GREETING, always_on, chat, proxying, user

ODD_JSON = b'{ "messages" :[{"content":"%s \\u00e9","role":"user"}],\r\n "t": 1.50, "t": 1e0 }\n'


def told(reply):
    return reply.headers["X-Morrow-Status"], reply.headers["X-Morrow-Lessons"]


async def test_each_route_gets_the_rule_and_keeps_the_rest(proxy, upstream, taught):
    rest = {
        "system": "Own.",
        "tools": [{"type": "function"}],
        "seed": 2**63 - 1,
        "new": {"é": ["\ud83d", 0.1]},
    }
    shapes = [
        (CHAT, lambda text: {"messages": [user(text)]}),
        ("/api/chat", lambda text: {"messages": [user(text) | {"images": ["/no/file.png"]}]}),
        ("/api/generate", lambda text: {"prompt": text}),
        ("/v1/responses", lambda text: {"input": text}),
        ("/v1/responses", lambda text: {"input": [user([{"type": "input_text", "text": text}])]}),
    ]
    notes = taught.briefer.brief(GREET, bridge.Connection("precise"), source="").injection.text
    assert GREETING in notes
    for path, shape in shapes:
        assert told(await proxy.post(shape(GREET) | rest, path)) == ("injected", "greeting")
        assert (upstream.last.target, upstream.last.json) == (path, shape(placed(GREET, notes)) | rest)
    rows = [(row.source, row.prompt, row.selected) for row in taught.activity.recent()]
    assert rows == [("proxy", GREET, ["greeting"])] * len(shapes)


async def test_a_request_that_selects_nothing_goes_byte_for_byte(proxy, upstream):
    body = ODD_JSON % BONJOUR.encode()
    assert told(await proxy.post(body)) == ("none", "")
    assert upstream.last.raw == body


async def test_shadow_mode_names_and_logs_but_sends_nothing(proxy, upstream, taught):
    save_settings({"shadow": True})
    body = ODD_JSON % GREET.encode()
    assert told(await proxy.post(body)) == ("shadow", "greeting")
    assert upstream.last.raw == body
    assert [(row.shadow, row.selected) for row in taught.activity.recent()] == [(True, ["greeting"])]


async def test_pause_resume_and_erase_hold_from_the_next_request(proxy, upstream, core):
    async def gets_rule():
        await proxy.post(chat())
        return GREETING.encode() in upstream.last.raw

    assert await gets_rule()
    core.catalog.set_paused("greeting", True, cause="test")
    assert not await gets_rule()
    core.catalog.set_paused("greeting", False, cause="test")
    assert await gets_rule()
    assert core.eraser.erase("greeting", cause="test").scrubbed
    assert not await gets_rule()


async def test_a_follow_up_is_read_with_the_turn_before(proxy):
    turns = [
        user("Give me a recipe for onion soup"),
        {"role": "assistant", "content": "..."},
        user("Another one"),
    ]
    assert told(await proxy.post({"messages": turns})) == ("injected", "grams")


async def test_a_tool_loop_keeps_its_prefix_and_shows_once_in_the_feed(proxy, upstream, taught):
    step = [{"role": "assistant", "tool_calls": [{"id": "1"}]}, {"role": "tool", "content": "done"}]
    for steps in range(3):
        await proxy.post({"messages": [user(GREET), *step * steps]})
    assert len({seen.json["messages"][0]["content"] for seen in upstream.seen}) == 1
    assert GREETING.encode() in upstream.last.raw
    assert len(taught.activity.recent()) == 1


async def test_the_same_notes_are_not_added_twice(proxy, upstream):
    await proxy.post(chat())
    await proxy.post(upstream.last.raw)
    assert upstream.last.raw.count(GREETING.encode()) == 1


async def test_a_request_can_opt_out(proxy, upstream, taught):
    await proxy.post(chat(), headers={"X-Morrow-Skip": "1"})
    assert upstream.last.json == chat() and not taught.activity.recent()


async def test_one_projects_rules_never_reach_another(core, upstream, tmp_path):
    shop = tmp_path / "café shop"
    ids = [always_on(core, *lesson) for lesson in (("Say alpha.", str(shop)), ("Say beta.", "blog"))]
    async with proxying(core, upstream.url, workspace="blog") as proxy:
        for workspace, lessons in [
            (None, ids[1]),
            (quote(str(shop / "src")), ids[0]),
            (str(shop), ids[0]),
            (f"{shop}-two", ""),
            ("other", ""),
            ("", ""),
        ]:
            sent = {} if workspace is None else {"X-Morrow-Workspace": workspace}
            assert told(await proxy.post(chat(), headers=sent))[1] == lessons
            assert (b"alpha" in upstream.last.raw, b"beta" in upstream.last.raw) == tuple(
                i == lessons for i in ids
            )
            assert "X-Morrow-Workspace" not in upstream.last.headers
        assert (await proxy.post(chat(), headers={"X-Morrow-Workspace": "."})).status == 400


async def test_a_flag_beats_the_settings_which_beat_the_default(proxy, upstream, taught):
    await proxy.post(chat())
    await proxy.post(chat(model="big:cloud"))
    save_settings({"connections.proxy.profile": "generous"})
    await proxy.post(chat())
    async with proxying(taught, upstream.url, choices=Choices("precise")) as flagged:
        await flagged.post(chat())
    assert [row.profile for row in taught.activity.recent()][::-1] == [
        "precise",
        "complete",
        "generous",
        "precise",
    ]


async def test_a_rule_over_the_budget_is_named_and_never_cut(core, upstream):
    long = always_on(core, "Mention the walrus. " * 30)
    async with proxying(core, upstream.url, choices=Choices(budget=400)) as proxy:
        assert (await proxy.post(chat())).headers["X-Morrow-Left-Out"] == long
    assert b"walrus" not in upstream.last.raw


def test_ids_stay_text_in_a_header_of_bounded_size():
    listed = headers.describing(Amendment("injected", None, ("a,b\r\nX: é", "+1", *["x" * 99] * 50)))
    names = listed["X-Morrow-Lessons"].split(",")
    assert names[:2] == ["a%2Cb%0D%0AX%3A%20%C3%A9", "%2B1"]
    assert len(names) - 1 + int(names[-1]) == 52 and len(listed["X-Morrow-Lessons"]) < 1100


@pytest.mark.parametrize(
    ("encode", "encoding"),
    [
        (lambda text: gzip.compress(text.encode()), "gzip"),
        (lambda text: zstd.compress(text.encode()), "zstd"),
        (lambda text: text.encode("utf-8-sig"), "identity"),
        (lambda text: text.encode("utf-16"), "identity"),
    ],
    ids=["gzip", "zstd", "bom", "utf-16"],
)
async def test_encoded_bodies_are_read_too(proxy, upstream, encode, encoding):
    await proxy.post(encode(json.dumps(chat())), headers={"Content-Encoding": encoding})
    assert GREETING.encode() in upstream.last.raw and "Content-Encoding" not in upstream.last.headers
    await proxy.post(body := encode(json.dumps(chat(BONJOUR))), headers={"Content-Encoding": encoding})
    assert (upstream.last.raw, upstream.last.headers["Content-Encoding"]) == (body, encoding)


async def test_an_unreadable_request_goes_through_and_is_recorded(proxy, upstream, taught, monkeypatch):
    monkeypatch.setattr(amending, "MAX_BODY_BYTES", 200_000)
    for body, encoding, fault in [
        (b'{"messages": [', "identity", "not valid JSON"),
        (b"[" * 100_000, "identity", "not valid JSON"),
        (b"(\xb5/\xfd", "zstd", "compressed"),
        (json.dumps(chat("x" * 2_000_000)).encode()[:900_000], "identity", "too large"),
        (gzip.compress(b" " * 300_000), "gzip", "too large"),
        (zstd.compress(b" " * 300_000), "zstd", "too large"),
    ]:
        reply = await proxy.post(body, headers={"Content-Encoding": encoding})
        assert (reply.status, told(reply), upstream.last.raw) == (200, ("failed", ""), body)
        assert fault in taught.activity.recent()[0].fault


async def test_a_failing_encoder_costs_only_the_lessons_and_is_said_once(proxy, upstream, taught, tmp_path):
    save_settings({"encoder": f"folder:{tmp_path / 'gone'}"})
    for _ in range(2):
        assert told(await proxy.post(chat())) == ("failed", "")
    assert upstream.last.json == chat()
    assert ["gone" in row.fault for row in taught.activity.recent()] == [True, True]
    assert len(proxy.warnings) == 1
    save_settings({"encoder": "builtin"})
    assert told(await proxy.post(chat())) == ("injected", "greeting")


async def test_broken_settings_do_not_stop_rules(proxy, home):
    (home / "settings.toml").write_text("not what it should be " * 20)
    assert told(await proxy.post(chat())) == ("injected", "greeting")
    assert "settings.toml" in proxy.warnings[0]


async def test_a_failed_selection_still_sends_the_rules_that_need_none(proxy, upstream, taught, monkeypatch):
    taught.packs.import_lessons([Lesson("brief", "x", "Be brief.", always=True)], cause="test")
    monkeypatch.setattr("morrow_tui.conversation.briefing.Briefer.brief", lambda *_, **__: 1 / 0)
    assert told(await proxy.post(chat()))[0] == "failed"
    assert "Be brief." in str(upstream.last.json) and GREETING not in str(upstream.last.json)


async def test_a_paused_rule_is_withdrawn_where_the_server_keeps_the_conversation(proxy, upstream, taught):
    body = {"input": GREET, "previous_response_id": "r"}
    await proxy.post(body, "/v1/responses")
    assert GREETING in upstream.last.json["input"] and "earlier notes" not in upstream.last.json["input"]
    taught.catalog.set_paused("greeting", True, cause="test")
    await proxy.post(body, "/v1/responses")
    assert GREETING not in upstream.last.json["input"] and "earlier notes" in upstream.last.json["input"]


async def test_a_damaged_store_does_not_stop_the_proxy(core, home, upstream):
    name = "lessons.db"
    home.mkdir(exist_ok=True)
    (home / name).write_text("not what it should be " * 20)
    async with proxying(core, upstream.url) as proxy:
        assert told(await proxy.post(chat())) == ("failed", "")
    assert upstream.last.json == chat() and name in proxy.warnings[0]


async def test_a_stalled_selection_is_left_behind(proxy, upstream, taught, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(amending, "DEADLINE_SECONDS", 0.05)
    monkeypatch.setattr(bridge.Bridge, "amend", lambda *_: release.wait() and Amendment("none"))
    try:
        assert told(await proxy.post(chat())) == ("failed", "")
    finally:
        release.set()
    assert upstream.last.json == chat() and "took more than" in taught.activity.recent()[0].fault
