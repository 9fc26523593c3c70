"""How slow jobs report and are stopped."""

import threading
from collections.abc import Callable

from morrow_tui.common.errors import CancelledError

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished and their total (0 when unknown)."""


def no_progress(label: str, done: int, total: int) -> None:
    """The default for callers that show nothing."""


def stop_if_cancelled(cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise CancelledError("Cancelled.")
