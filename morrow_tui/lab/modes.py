"""What each mode sends with a task."""

import sys
from collections.abc import Mapping

from morrow_tui.common.settings import DEFAULT_BUDGET, Profile

ORDINARY, INJECT_ALL = "ordinary", "inject-all"
RETRIEVAL, CALIBRATED = "retrieval", "retrieval-calibrated"
ADAPTIVE: Mapping[str, Profile] = {"adaptive-precise": "precise", "adaptive-generous": "generous"}
MODES = (ORDINARY, INJECT_ALL, RETRIEVAL, CALIBRATED, *ADAPTIVE)


def budget_of(mode: str) -> int:
    """Pasting every rule is measured as people do it, with none left out."""
    return sys.maxsize if mode == INJECT_ALL else DEFAULT_BUDGET
