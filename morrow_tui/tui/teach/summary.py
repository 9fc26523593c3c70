"""What a lesson or a draft says, as text."""

from collections.abc import Sequence

from textual.content import Content

from morrow_tui.common.text import canonical, counted
from morrow_tui.domain import Draft, Lesson
from morrow_tui.guards.describing import describe
from morrow_tui.lessons.review import Review
from morrow_tui.tui.scoping import scope_words
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    COOL,
    MUTED,
    WARN,
    hanging,
    labelled,
    line,
    lines,
    paragraphs,
    plain,
)

_EXAMPLES_SHOWN = 12
_CONFLICTS_SHOWN = 3


def wording(lesson: Lesson, draft: Draft | None, width: int, scope: str) -> Content:
    from morrow_tui.lessons.triggers import describe_trigger

    reworded = draft and not draft.base_revision and canonical(lesson.correction) != canonical(lesson.rule)
    fires_on = "" if lesson.always else describe_trigger(lesson)
    rows: list[tuple[str, Content | str]] = [
        ("rule", plain(lesson.rule, "bold")),
        ("does", lines(*describe(lesson))),
        ("when", plain("always: it goes with every prompt", ACCENT) if lesson.always else lesson.when),
        ("fires on", plain(fires_on, ACCENT) if fires_on != lesson.when else ""),
        ("scope", scope),
        ("you said", line(lesson.correction, MUTED) if reworded else ""),
    ]
    return labelled(rows, width)


def doubts(review: Review) -> list[str]:
    clashes = [conflict.reason for conflict in review.conflicts[:_CONFLICTS_SHOWN]]
    return clashes


def draft_summary(draft: Draft, warnings: Sequence[str], width: int) -> Content:
    lesson = draft.lesson
    refusals = draft.report.reasons if draft.report and not draft.report.passed else ()
    notes = [
        *(hanging(plain("✗ ", BAD), plain(reason, BAD), width) for reason in refusals),
        *(hanging(plain("▲ ", WARN), plain(note, WARN), width) for note in warnings),
        plain(f"An edit of revision {draft.base_revision}." if draft.base_revision else "", MUTED),
    ]
    sides = [_side(lesson, width, positive=side) for side in (True, False) if not lesson.always]
    return paragraphs(lines(*notes, wording(lesson, draft, width, scope_words(lesson.workspace))), *sides)


def _side(lesson: Lesson, width: int, *, positive: bool) -> Content:
    if not (texts := lesson.texts(positive=positive)):
        return Content()
    sign, style, title = ("+ ", ACCENT, "Fires on") if positive else ("− ", COOL, "Stays quiet on")
    rows = [plain(sign, style) + line(text, limit=width - 2) for text in texts[:_EXAMPLES_SHOWN]]
    more = len(texts) - _EXAMPLES_SHOWN
    return lines(
        plain(title, f"bold {style}"), *rows, plain(f"  and {counted(more, 'other')}" * (more > 0), MUTED)
    )
