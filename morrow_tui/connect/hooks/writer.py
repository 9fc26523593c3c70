"""The background process that writes examples for `morrow:` drafts, so that no prompt waits for it.

Given a draft, it finishes what `morrow: yes` had no time for.
"""

import os
from contextlib import closing

from morrow_tui.service.lessons import captures
from morrow_tui.service.runtime import Runtime


def main(draft_id: str = "", replacing: str = "") -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    with closing(Runtime(download=False)) as runtime:
        if draft_id:
            captures.make_live(runtime, draft_id, replacing)
        else:
            captures.write_captured(runtime)
