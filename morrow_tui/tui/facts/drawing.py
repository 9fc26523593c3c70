"""How facts look."""

from collections.abc import Mapping

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.domain import StoredFact
from morrow_tui.facts.memory import Details, FactRow
from morrow_tui.tui.text import GOOD, MUTED, WARN, joined, labelled, line, lines, paragraphs, plain

_STATES = {
    "proposed": ("? proposed", WARN),
    "approved": ("● approved", GOOD),
    "superseded": ("↳ replaced", MUTED),
    "declined": ("✗ declined", MUTED),
    "turn": ("“ said", MUTED),
}


def state(row: FactRow) -> Content:
    if row.earlier and row.fact.state == "approved":
        return plain("↳ earlier", MUTED)
    return plain(*_STATES[row.fact.state])


def text(fact: StoredFact) -> Content:
    return line(fact.text, MUTED if fact.state in ("superseded", "declined") else "")


def described(details: Details, width: int) -> Content:
    rows = details.described()
    sources = [lines(plain(label, MUTED), value) for label, value in rows if label.startswith("Said in")]
    rest = [(label.lower(), value) for label, value in rows if not label.startswith(("Said in", "State"))]
    return paragraphs(lines(plain(details.fact.text, "bold"), labelled(rest, width)), *sources)


def totals(counts: Mapping[str, int], injecting: bool) -> Content:
    numbers = [f"{counts[key]:,} {key}" for key in ("proposed", "approved") if key in counts]
    turns = counted(counts["turn"], "turn") if "turn" in counts else ""
    return joined(*numbers, turns, f"injection {'on' if injecting else 'off'} (i)", by=" · ")
