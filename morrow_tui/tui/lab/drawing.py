"""Bars and grades, as text."""

from textual.content import Content

from morrow_tui.lab.charts import Bar
from morrow_tui.lab.questions import ADAPTIVE, MODES
from morrow_tui.lab.record import Grade
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, joined, lines, plain


def drawn(bar: Bar, width: int) -> Content:
    """The baselines have another colour than Morrow's own modes. The interval runs from ├ to ┤."""
    colour = "$text-secondary" if bar.label in MODES and bar.label not in ADAPTIVE else ACCENT
    cells = [("·", "$faint")] * width

    def paint(start: float, end: float, glyph: str, style: str) -> None:
        first, last = sorted(round(share * width) for share in (start, end))
        cells[first:last] = [(glyph, style)] * (last - first)

    if bar.interval:
        paint(*bar.interval, "─", MUTED)
    paint(bar.start, bar.end, "■", colour)
    for share, glyph in zip(bar.interval or (), "├┤", strict=False):
        at = min(int(share * width), width - 1)
        cells[at] = (glyph, "$foreground")
    return Content.assemble(*cells)


def mark(grade: Grade | None, error: str = "") -> Content:
    if grade:
        return plain("✓", GOOD) if grade.passed else plain("✗", BAD)
    return plain("!", WARN) if error else plain("?", MUTED)


def grade_line(label: str, grade: Grade | None, error: str = "") -> Content:
    return joined(
        mark(grade, error), plain(label, "bold"), plain(grade.reason if grade else "", MUTED), by=" "
    )


def section(heading: str, text: str) -> Content:
    return lines(plain(heading, f"bold {ACCENT}"), text)
