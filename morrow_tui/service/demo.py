"""The example lessons that ship with Morrow."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.service.packs import import_pack
from morrow_tui.service.runtime import Runtime

EXAMPLE_PACK = Path(__file__).with_name("example_lessons.jsonl")


@contextmanager
def demo_runtime(progress: Progress = no_progress) -> Iterator[Runtime]:
    """A throwaway store that holds the example lessons."""
    with tempfile.TemporaryDirectory(prefix="morrow-demo-", ignore_cleanup_errors=True) as folder:
        runtime = Runtime(Path(folder) / "lessons.db", progress=progress)
        try:
            import_pack(runtime, EXAMPLE_PACK, cause="demo", progress=progress)
            yield runtime
        finally:
            runtime.close()
