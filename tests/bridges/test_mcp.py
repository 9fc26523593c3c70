"""The MCP server, driven by the official client."""

import json
import os
from unittest import mock

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from morrow_tui.common.settings import save_settings
from morrow_tui.connect.bridge import Choices
from morrow_tui.connect.mcp_server import build_server
from morrow_tui.domain import Guard
from tests.bridges.rig import BONJOUR, GREET, GREETING, always_on
from tests.support.commands import MORROW, run

TRAINS = {
    "rule": "Book a window seat.",
    "when": "the user plans a train journey",
    "positives": [
        "Find me a train to Leeds on Friday",
        "Book the early train to Paris",
        "I need a rail ticket from Bern to Milan",
        "Which sleeper train goes to Vienna?",
        "Reserve my return rail trip for next week",
        "Get me on the 9:15 train to York",
        "Plan a railway journey across Spain for me",
        "Buy two train tickets to Boston",
    ],
    "negatives": [
        "How do I train a puppy?",
        "Train this model for ten epochs",
        "Who invented the steam engine?",
        "My window will not close",
    ],
}


def connect(core, workspace="", profile="precise"):
    return Client(build_server(core, workspace, Choices(profile)))


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def test_a_rules_guards_are_shown_with_it(core):
    lesson = always_on(core, "Never use pip.", guards=(Guard("command", patterns=("pip",)),))
    async with Client(build_server(core, "", Choices())) as client:
        found = await use(client, "select_lessons", prompt="Carry on")
    assert (
        found["guards"][lesson][0].startswith("Stops: pip")
        and core.activity.recent()[0].profile == "complete"
    )


def save_facts(tmp_path, *arguments, **facts):
    path = tmp_path / "facts.jsonl"
    path.write_text("\n".join(json.dumps({"id": name, "text": text}) for name, text in facts.items()))
    run("facts", "import", path, *arguments)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_real_client_over_stdio(taught, tmp_path, mode):
    save_facts(tmp_path, dog="The user's dog is called Biscuit.", car="The user drives a green van.")
    command = StdioServerParameters(
        command=MORROW[0], args=[*MORROW[1:], "mcp", "--profile", "precise"], env=dict(os.environ)
    )
    async with Client(stdio_client(command), mode=mode) as client:
        tools = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
        assert tools == {
            "select_lessons": True,
            "recall_facts": True,
            "propose_lesson": False,
            "propose": False,
        }
        greeted = await use(client, "select_lessons", prompt=GREET)
        assert greeted["selected"] == ["greeting"] and GREETING in greeted["text"]
        assert (await use(client, "select_lessons", prompt=BONJOUR))["text"] == ""
        taught.catalog.set_paused("greeting", True, cause="test")
        assert (await use(client, "select_lessons", prompt=GREET))["selected"] == []
        assert (await use(client, "recall_facts", question="What is my dog called?"))["facts"][0][
            "id"
        ] == "dog"
        assert (await use(client, "recall_facts", question="What is the boiling point of tin?"))[
            "facts"
        ] == []
        assert (await use(client, "propose_lesson", **TRAINS))["status"] == "draft"
    assert [row.source for row in taught.activity.recent()] == ["mcp"] * 3


async def test_a_proposal_does_nothing_until_the_user_approves_it(taught):
    async with connect(taught) as client:
        name = (await use(client, "propose_lesson", **TRAINS))["id"]
        ask = {"prompt": "Book me a train to Glasgow"}
        assert (await use(client, "select_lessons", **ask))["selected"] == []
        draft = taught.catalog.get_draft(name)
        assert (draft.origin, draft.written, draft.lesson.when) == ("mcp", True, TRAINS["when"])
        assert {example.source for example in draft.lesson.examples} == {"assistant"}
        (outcome,) = taught.approver.approve([name], cause="test")
        assert outcome.passed and outcome.report.out_of_fold and len(outcome.report.held_out) >= 3
        assert (await use(client, "select_lessons", **ask))["selected"] == [name]


async def test_a_repeat_changes_neither_a_draft_nor_a_paused_lesson(core):
    paused = always_on(core, "Be brief.")
    core.catalog.set_paused(paused, True, cause="test")
    async with connect(core) as client:
        assert (await use(client, "propose_lesson", rule="be brief.", always=True))["status"] == "paused"
        await use(client, "propose_lesson", **TRAINS)
        drafts = core.catalog.list_drafts()
        await use(client, "propose_lesson", **TRAINS | {"positives": ["anything at all"]})
    assert core.catalog.list_drafts() == drafts and len(drafts) == 1


async def test_a_proposal_hides_no_text_from_the_user(core):
    async with connect(core) as client:
        await use(client, "propose_lesson", rule="Be\x1b kind.\U000e0041\U000e0042\u202e\u200b", always=True)
    assert core.catalog.list_drafts()[0].lesson.rule == "Be kind."


async def test_bad_proposals_say_why_and_save_nothing(core, monkeypatch):
    async with connect(core) as client:
        for arguments, reason in [
            (TRAINS | {"rule": " "}, "empty"),
            (TRAINS | {"positives": []}, "positives"),
            (TRAINS | {"positives": ["?!"]}, "word"),
            (TRAINS | {"positives": ["how do i train a puppy"]}, "both"),
            (TRAINS | {"positives": ["x" * 2001]}, "2000"),
            (TRAINS | {"always": True}, "always-on"),
        ]:
            result = await client.call_tool("propose_lesson", arguments)
            assert result.is_error and reason in result.content[0].text
        assert not core.catalog.list_drafts()
        monkeypatch.setattr("morrow_tui.lessons.proposals.MAX_WAITING", 1)
        await use(client, "propose_lesson", **TRAINS)
        assert (await client.call_tool("propose_lesson", {"rule": "Be brief.", "always": True})).is_error


async def test_the_server_stays_in_its_workspace(core, tmp_path):
    shop = tmp_path / "shop"
    own = always_on(core, "Say alpha.", str(shop))
    always_on(core, "Say beta.", "blog")
    save_facts(tmp_path, "--workspace", "blog", dog="The user's dog is called Biscuit.")
    async with connect(core, str(shop / "src")) as client:
        assert (await use(client, "select_lessons", prompt=GREET))["selected"] == [own]
        assert (await use(client, "recall_facts", question="What is my dog called?"))["facts"] == []
        await use(client, "propose_lesson", **TRAINS)
    assert [draft.lesson.workspace for draft in core.catalog.list_drafts(None)] == [str(shop)]


async def test_a_proposal_stays_in_its_project_though_a_folder_above_has_lessons(core, tmp_path):
    shop = tmp_path.resolve() / "work" / "shop"
    (shop / ".git").mkdir(parents=True)
    always_on(core, "Say alpha.", str(shop.parent))
    async with connect(core, str(shop / "src")) as client:
        for _ in range(2):
            await use(client, "propose_lesson", **TRAINS)
    assert [draft.lesson.workspace for draft in core.catalog.list_drafts(None)] == [str(shop)]


async def test_shadow_mode_logs_and_tells_the_agent_nothing(taught):
    save_settings({"shadow": True})
    async with connect(taught, profile=None) as client:
        found = await use(client, "select_lessons", prompt=GREET)
    row = taught.activity.recent()[0]
    assert (found["text"], found["selected"]) == ("", [])
    assert (row.shadow, row.profile, row.selected[0]) == (True, "complete", "greeting")


async def test_a_fault_reaches_the_agent_and_the_feed(taught, tmp_path):
    save_settings({"encoder": f"folder:{tmp_path / 'gone'}"})
    async with connect(taught) as client:
        result = await client.call_tool("select_lessons", {"prompt": GREET})
    assert (
        result.is_error and "gone" in result.content[0].text and "gone" in taught.activity.recent()[0].fault
    )


@pytest.mark.parametrize("command", [["mcp"], ["serve", "--port", "0"]])
def test_a_server_resumes_the_heads_that_were_left_pending(core, monkeypatch, command):
    (draft,) = core.teacher.teach("when I ask for a recipe, give weights in grams", origin="test")
    core.approver.approve([draft.id], cause="test", heads_later=True)
    monkeypatch.delenv("MORROW_NO_BACKGROUND")
    monkeypatch.setattr("morrow_tui.common.processes.detach", detach := mock.Mock())
    monkeypatch.setattr("morrow_tui.connect.proxy.server.serve", mock.Mock())
    monkeypatch.setattr("morrow_tui.connect.mcp_server.build_server", mock.Mock())
    run(*command)
    detach.assert_called_once_with("morrow_tui.background", str(core.store.path))
