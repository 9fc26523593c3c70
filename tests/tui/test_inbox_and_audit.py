"""Drafts in bulk, and the audit trail."""

import csv
import json

from tests.support.fake_models import Fault
from tests.support.packs import SOURDOUGH, always, write_pack
from tests.tui.driving import SMALL, open_app


def statuses(core):
    return {entry.id: entry.status for entry in core.catalog.list_lessons(None)}


async def test_one_key_writes_all_and_one_approves_all_but_a_clash(taught, bank):
    docker = taught.drafts.create_draft("when writing a Dockerfile, pin the base image", origin="hook")
    polite = taught.drafts.create_draft("never apologise", origin="mcp", workspace="work")
    clash = taught.drafts.create_draft("Use pnpm, not npm.", origin="rules", always=True)
    async with open_app(taught, size=SMALL, tab="inbox") as user:
        assert "Inbox (3)" in user.text
        assert "to write" in user.row_with("hook")
        assert "work" in user.row_with("never apologise")
        assert "▲ read first" in user.row_with("Use pnpm")
        await user.press("w")
        assert "ready" in user.row_with("hook")
        await user.press("A")
        assert "2 approved, 1 held back" in user.toasts
        assert [statuses(taught)[draft.id] for draft in (docker, polite, clash)] == ["live", "live", "draft"]
        await user.press("a")
        assert "“Use pnpm, not npm” says the same" in user.boxed("#findings")
        await user.press("6", "x", "y")
        assert "Nothing waits for approval" in user.text


async def test_a_stopped_queue_goes_on_after_a_restart(core, server):
    first, second = (
        core.drafts.create_draft(
            f"sourdough starter note {word}", origin="rules", rule="Assume rye.", always=False
        )
        for word in ("one", "two")
    )
    written = {side: SOURDOUGH[side] for side in ("positives", "negatives")}
    server.script = [lambda body: Fault(end="hang") if core.catalog.get_draft(first.id).written else written]
    async with open_app(core, tab="inbox") as user:
        await user.press("w", wait=False)
        await user.until(server.hanging.is_set)
        await user.press("escape")
    done = core.catalog.get_draft(first.id)
    assert (done.written, core.catalog.get_draft(second.id).written) == (True, False)

    server.script = [written]
    async with open_app(core, tab="inbox") as user:
        await user.press("w")
        assert "2 ready" in user.text
    assert core.catalog.get_draft(first.id).updated == done.updated


async def test_the_audit_trail_is_filtered_and_exported(core, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    core.packs.import_pack(write_pack(tmp_path, always("brief"), always("kind", "Be kind.")), cause="test")
    core.catalog.set_paused("brief", True, cause="=sum(1)")
    async with open_app(core, size=SMALL, tab="audit") as user:
        assert "import test Be kind." in user.text
        await user.press("slash")
        await user.type("brief")
        assert "kind" not in user.boxed("Table")
        await user.press("enter", "e", "enter")
        assert "Wrote 2 events" in user.toasts
        await user.press("e", "enter")
        assert "exists already" in user.boxed("#problem")
        await user.press("ctrl+u")
        await user.type("audit.csv")
        await user.press("enter")
    events = [json.loads(line) for line in (tmp_path / "morrow-audit.jsonl").read_text().splitlines()]
    assert [(event["action"], event["subject"]) for event in events] == [
        ("import", "brief"),
        ("pause", "brief"),
    ]
    rows = csv.DictReader((tmp_path / "audit.csv").read_text().splitlines())
    assert [row["cause"] for row in rows] == ["test", "'=sum(1)"]
