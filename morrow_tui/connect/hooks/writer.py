"""The background process that writes examples for `morrow:` drafts, so that no prompt waits for it.

Given a draft, it finishes what `morrow: yes` had no time for.
"""

import os
from contextlib import closing

from morrow_tui.morrow import Morrow


def main(draft_id: str = "", replacing: str = "") -> None:
    if hasattr(os, "nice"):
        os.nice(5)
    with closing(Morrow(download=False)) as morrow:
        if draft_id:
            morrow.teacher.make_live(draft_id, replacing)
        else:
            morrow.teacher.write_captured()
