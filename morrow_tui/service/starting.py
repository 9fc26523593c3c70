"""What a long-lived front end does once, in the background, when it starts."""

from importlib import import_module

from morrow_tui.service.runtime import Runtime


def tidy_up(runtime: Runtime) -> str:
    """Drop expired prompts and finish what an erasure still owes. Returns a warning, or nothing."""
    from morrow_tui.service import activity, erasing

    activity.expire(runtime)
    return "" if erasing.finish_erasures(runtime, wait=False) else erasing.BLOCKED


def warm_up(runtime: Runtime) -> None:
    """Load the encoder, the bank and the fitting code while the user is still typing."""
    runtime.encoder()
    runtime.background()
    import_module("morrow_tui.teach.planning")
