"""Recall, behind every front end and bridge."""

from morrow_tui.facts.ranking import Recalled as Recalled
from morrow_tui.facts.ranking import rank
from morrow_tui.service.facts.memory import check_space, memory
from morrow_tui.service.runtime import Runtime
from morrow_tui.store.records import GLOBAL


def recall(
    runtime: Runtime, question: str, *, workspace: str = GLOBAL, limit: int = 5, approved_only: bool = False
) -> list[Recalled]:
    """Best first, and empty to abstain. `approved_only` leaves out proposed facts and source turns."""
    with runtime.store.read() as connection:
        index = memory(runtime).index(connection, workspace, approved_only)
        if not index.size:
            return []
        encoder = runtime.encoder()
        check_space(connection, memory(runtime).space_of(encoder))
        return rank(connection, index, question, encoder.embed([question])[0], limit)
