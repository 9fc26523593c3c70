"""What matters, and History."""

import csv
import json
import time
from dataclasses import replace

from tests.support.packs import always, write_pack
from tests.tui.driving import open_app
from tests.tui.lessons import FORCE, GREET, statuses, teach


async def test_what_matters_ranks_a_period_marks_the_idle_and_takes_the_same_verbs(taught):
    ban = teach(taught, "never force push to main")
    for event in ("stopped", "allowed") * 3:
        [row] = taught.tally.record(event, taught.guards.try_line(FORCE).stops, source="codex")
    taught.tally.save(replace(row, event="stopped", time=time.time() - 20 * 86400))
    taught.selector.select(GREET, source="proxy")
    async with open_app(taught) as user:
        await user.press("escape", "m")
        first, second, third = user.lines_of("MattersPane Table")[1:4]
        assert (
            first.startswith("■ often overruled: never force") and " 3 · · " in first and first.endswith("▆")
        )
        assert "Reply with" in second and " · 1 · " in second and "idle:" in third
        assert "stops 3 · fires 1 · breaches 0" in user.text and "5 idle · 1 often overruled" in user.text
        await user.click("month")
        assert " 4 · · " in user.lines_of("MattersPane Table")[1] and "a month ago" in user.text
        await user.press("p")
        assert statuses(taught)[ban] == "paused"


async def test_the_history_is_filtered_and_exported(core, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    core.packs.import_pack(write_pack(tmp_path, always("brief"), always("kind", "Be kind.")), cause="test")
    core.catalog.set_paused("brief", True, cause="=sum(1)")
    async with open_app(core) as user:
        await user.press("escape", "6")
        assert "pause (=sum(1))" in user.boxed("#second") and "revision 1" in user.boxed("#second")
        await user.press("h")
        assert "import test Be kind." in user.text
        await user.press("/")
        await user.type("brief")
        assert "kind" not in user.boxed("AuditPane Table")
        await user.press("enter", "E", "enter")
        assert "Wrote 2 events" in user.toasts
        await user.press("E", "enter")
        assert "exists already" in user.boxed("#problem")
        await user.press("ctrl+u")
        await user.type("audit.csv", "enter")

    events = [json.loads(line) for line in (tmp_path / "morrow-audit.jsonl").read_text().splitlines()]
    assert [(event["action"], event["subject"]) for event in events] == [
        ("import", "brief"),
        ("pause", "brief"),
    ]
    rows = csv.DictReader((tmp_path / "audit.csv").read_text().splitlines())
    assert [row["cause"] for row in rows] == ["test", "'=sum(1)"]
