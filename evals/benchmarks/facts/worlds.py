"""The worlds on which recall is measured: a folder each, of model-written facts and model-labelled questions."""

from evals import FIXTURES
from morrow_tui.common.files import read_records

_UNDATED = "ferry household platform museum lumen vineyard lantern-team tidewell-bakery varga-family"
_DATED = "harbour-clinic nomad quillon riverside-choir"
UNDATED = [FIXTURES / "facts" / name for name in _UNDATED.split()]
FITTED = UNDATED + [FIXTURES / "facts" / name for name in _DATED.split()]
"""In those with dates, facts that give one thing for different times share a `series`."""
BLIND = [FIXTURES / "facts" / name for name in ("blind-ferry", "blind-maren")]
"""Written without sight of the code, and never fitted on."""


def rows(world, name):
    return [record.data for record in read_records(world / f"{name}.jsonl")]


def graded(question, ids):
    """The measure that a question counts towards, and whether it came out right."""
    if question["kind"] == "unanswerable":
        return "refused", not ids
    if question["kind"] == "two_hop":
        return "two-hop", set(question["expect"]) <= set(ids[:5])
    return "right first", bool(ids) and ids[0] in question["expect"]
