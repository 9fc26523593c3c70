"""Every later version must open the stores in released/. Never rebuild one that has been released.

After a new migration, add one: `python -m tests.store.test_released_formats`.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from morrow_tui.store.format import FORMAT
from tests.support.commands import files_holding, run, run_json, selected, statuses
from tests.support.packs import BOTH_SIDES, EXAMPLES, always, write_pack

RELEASED = Path(__file__).with_name("released")
FACT = "The spare key hangs in the potting shed."


@pytest.mark.parametrize("name", sorted({path.name for path in RELEASED.glob("*.db")}))
def test_a_released_store_keeps_all_that_it_held_and_still_works(home, core, name):
    home.mkdir()
    shutil.copy(RELEASED / name, home / "lessons.db")
    assert statuses() == {"greeting": "live", "pnpm": "paused", "torn": "draft"}
    assert statuses("--workspace", "work")["formal"] == "live"
    assert not core.store.integrity_problems()
    first, second = (set(revision.lesson.examples) for revision in core.catalog.revisions("greeting"))
    assert [(e.text, e.pinned) for e in second - first] == [("Salute your captain", True)]
    assert "both a positive and a negative" in core.catalog.get_draft("torn").report.reasons[0]
    assert {"import", "refuse", "feedback", "pause"} <= {
        event.action for event in core.catalog.audit_events()
    }
    assert [fact["text"] for fact in run_json("facts", "list")] == [FACT]

    assert selected("Salute your captain", "--workspace", "work") == ["formal", "greeting"]
    assert FACT in run("facts", "recall", "Where is the spare key?").stdout
    run("resume", "pnpm")
    run("erase", "greeting", "--yes")
    assert selected("Add zod to this project") == ["pnpm"] and not files_holding(home, "Captain Maple")


def test_a_store_of_format_3_keeps_its_encoder_until_the_offer_is_taken(home, core):
    home.mkdir()
    shutil.copy(RELEASED / "format-3.db", home / "lessons.db")
    run("teach", "my son is allergic to peanuts", "--yes")
    assert len(core.snapshot().space.centre) == 384 and "morrow reembed" in run("doctor").stdout
    assert selected("satay sauce") and selected("Salute your captain") == ["greeting"]
    run("reembed")
    assert len(core.snapshot().space.centre) == 768 and "morrow reembed" not in run("doctor").stdout
    assert selected("Salute your captain") == ["greeting"]
    assert FACT in run("facts", "recall", "Where is the spare key?").stdout


def build():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MORROW_HOME"], folder = scratch, Path(scratch)
        os.environ.pop("MORROW_DB", None)
        run("import", write_pack(folder, EXAMPLES["greeting"], EXAMPLES["pnpm"], BOTH_SIDES), status=1)
        run("import", write_pack(folder, always("formal", "Write formally.")), "--workspace", "work")
        run("feedback", "greeting", "Salute your captain", "--fire")
        run("pause", "pnpm")
        run("facts", "add", FACT)
        run("backup", RELEASED / f"format-{FORMAT}.db")


if __name__ == "__main__":
    build()
