"""The background process that writes examples for `morrow:` drafts, so that no prompt waits for it."""

import os
from contextlib import closing

from morrow_tui.service.lessons import captures
from morrow_tui.service.runtime import Runtime


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    with closing(Runtime(download=False)) as runtime:
        captures.write_captured(runtime)
