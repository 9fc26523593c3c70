"""The example lessons that ship with Morrow."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.service.lessons.packs import import_pack
from morrow_tui.service.prompts import selector
from morrow_tui.service.runtime import Runtime

EXAMPLE_PACK = Path(__file__).with_name("example_lessons.jsonl")
FIRST_PROMPT = "Write a migration that adds quantities to the recipes table, then write the commit message"
_SCORED_PROMPTS = (
    "What's a good recipe for weeknight noodles?",
    "Why do salmon migrate upstream?",
    "Write to Priya that the report will be a day late",
    "Add playwright to the web app's dev dependencies",
)
_CAUSE = "demo"


@contextmanager
def throwaway_runtime() -> Iterator[Runtime]:
    """An empty store that is deleted afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="morrow-demo-", ignore_cleanup_errors=True) as folder,
        closing(Runtime(Path(folder) / "lessons.db")) as runtime,
    ):
        yield runtime


def fill(
    runtime: Runtime, *, progress: Progress = no_progress, cancel: threading.Event | None = None
) -> None:
    """Teach the example lessons, and score a few prompts so that the activity feed has something to show."""
    progress("Teaching the example lessons", 0, 0)
    import_pack(runtime, EXAMPLE_PACK, cause=_CAUSE, progress=progress, cancel=cancel)
    for prompt in _SCORED_PROMPTS:
        selector.select(runtime, prompt, source=_CAUSE)
