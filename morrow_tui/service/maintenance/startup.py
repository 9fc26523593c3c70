"""What a long-lived front end does once, in the background, when it starts."""

import threading
from importlib import import_module

from morrow_tui.service.runtime import Runtime


def tidy_up(runtime: Runtime) -> str:
    """Drop expired prompts and finish what an erasure still owes. Returns a warning, or nothing."""
    from morrow_tui.service.lessons import erasure
    from morrow_tui.service.prompts import activity

    activity.expire(runtime)
    return "" if erasure.finish_erasures(runtime, wait=False) else erasure.BLOCKED


def warm_up(runtime: Runtime, *, demo: bool = False, cancel: threading.Event | None = None) -> str:
    """Load the encoder, the bank and the fitting code while the user is still typing.

    A `demo` also gets its lessons, and a prompt to start from is returned.
    """
    runtime.progress("Loading the encoder", 0, 0)
    runtime.encoder()
    runtime.background()
    runtime.progress("Getting ready", 0, 0)
    import_module("morrow_tui.teach.heads.planner")
    if not demo:
        return ""
    from morrow_tui.service.maintenance.demo import FIRST_PROMPT, fill

    fill(runtime, progress=runtime.progress, cancel=cancel)
    return FIRST_PROMPT
