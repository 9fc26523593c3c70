"""A lesson, its examples and its gates as rows of text. Home and the review sheet say them in the same words."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from textual.content import Content

from morrow_tui.common.text import canonical, one_line
from morrow_tui.domain import Effect, Entry, GateReport, GateVerdict, Guard, GuardExample, Lesson
from morrow_tui.guards.cases import example_line
from morrow_tui.guards.describing import (
    Enforcement,
    describe,
    enforcement,
    enforcement_line,
    guard_in_full,
    guard_line,
)
from morrow_tui.lessons.approval import Outcome
from morrow_tui.lessons.review import MARKS
from morrow_tui.lessons.sheets import AnyExample, Judged
from morrow_tui.morrow import Morrow
from morrow_tui.scopes import scope_name
from morrow_tui.tui.shell import Done
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    COOL,
    GOOD,
    MUTED,
    WARN,
    bar,
    figure,
    fires,
    joined,
    lines,
    paragraphs,
    plain,
    stretched,
)
from morrow_tui.tui.widgets.table import TextRow

ENFORCEMENT: dict[Enforcement, Content] = {
    "enforced": plain("■", ACCENT),
    "partly": plain("◧", ACCENT),
    "not enforced": plain("□", MUTED),
}
EVENTS = {
    "stopped": plain("■ stopped", BAD),
    "held": plain("◐ held", COOL),
    "breached": plain("▲ breach", WARN),
    "allowed": plain("○ allowed", MUTED),
    "failed": plain("failed", MUTED),
}
EFFECTS: dict[Effect, Content] = {
    "deny": plain("■ stops", BAD),
    "ask": plain("■ asks", BAD),
    "hold": plain("◐ holds", COOL),
    "remind": plain("○ reminds", GOOD),
}
_STYLES: dict[GateVerdict, str] = {"fail": BAD, "warn": WARN, "pass": GOOD, "not tested": MUTED}
"""The worst first."""
_LABELS = 8


def score_bar(score: float, width: int, style: str) -> Content:
    """Its middle is the threshold."""
    half, filled = width // 2, round(stretched(score) * width)
    return bar((max(filled, half + 1) if fires(score) else min(filled, half)) / width, width, style)


def scope_words(workspace: str) -> str:
    return f"only in {scope_name(workspace)}" if workspace else "everywhere"


def sharing_note(morrow: Morrow, lesson_id: str) -> str:
    """With the app's key in place of the command."""
    command = f"run `morrow team add {lesson_id}`"
    return morrow.team.sharing_note(lesson_id).replace(command, "press P on the live lesson")


def revised(outcome: Outcome, success: str) -> Done:
    """A refused change opens as a draft, where the ways out are."""
    if outcome.passed:
        return Done(f"{success} (revision {outcome.revision}).")
    return Done("The gates refused the change, so the lesson is as it was.", True, outcome.draft_id)


def labelled_rows(*pairs: tuple[str, Content | str]) -> list[TextRow]:
    """Empty values are left out."""
    return [TextRow(joined(value), plain(label.ljust(_LABELS), MUTED)) for label, value in pairs if value]


def heading(text: str, style: str = MUTED) -> TextRow:
    return TextRow(plain(text, f"bold {style}"))


def note(verdict: GateVerdict, text: str) -> TextRow:
    style = _STYLES[verdict]
    return TextRow(plain(text, style), plain(f"{MARKS[verdict]} ", style))


def wording_rows(lesson: Lesson) -> list[TextRow]:
    from morrow_tui.lessons.triggers import describe_trigger

    reworded = canonical(lesson.correction) != canonical(lesson.rule)
    source = plain(f"(from “{one_line(lesson.correction, 200)}”)" if reworded else "", MUTED)
    topics = "" if lesson.always else describe_trigger(lesson)
    when = joined(lesson.when, plain(topics, COOL) if topics != lesson.when else "", by=" · ")
    return labelled_rows(
        ("Rule", joined(plain(lesson.rule, "bold"), source, by="  ")),
        ("When", "Always: it goes with every prompt." if lesson.always else when),
        ("Guard", lines(enforcement_text(lesson), *describe(lesson))),
    )


def enforcement_text(lesson: Lesson | Entry) -> Content:
    return joined(ENFORCEMENT[enforcement(lesson)], enforcement_line(lesson), by=" ")


def programs(guards: Iterable[Guard]) -> Content:
    return paragraphs(*(lines(plain(guard_line(g), "bold"), plain(guard_in_full(g), COOL)) for g in guards))


def gate_rows(report: GateReport, lesson: Lesson) -> list[TextRow]:
    """One for each gate, with the worse verdict of the head's and the guards'."""
    rows = []
    for gate, same in groupby(report.lines, key=lambda found: found.gate):
        found = [*same]
        if enforcement(lesson) == "not enforced":  # Guards that stop nothing are only mentioned for a fault.
            found = [
                e for e in found if e not in report.guard_lines or e.verdict in ("warn", "fail")
            ] or found
        verdict = min((each.verdict for each in found), key=[*_STYLES].index)
        said = "; ".join(each.text.removesuffix(".") for each in found if each.text)
        text = joined(
            "not tested" * (verdict == "not tested"),
            said,
            "waived" * report.forced * (verdict == "warn"),
            by=": ",
        )
        style = "" if verdict == "pass" else _STYLES[verdict]
        rows.append(
            TextRow(text.stylize(style), plain(f"{MARKS[verdict]} {gate:<12}", f"bold {_STYLES[verdict]}"))
        )
    return rows


def example_words(example: AnyExample, style: str = "") -> Content:
    """Whole, with what comes before it."""
    if isinstance(example, GuardExample):
        before = [step for step in example.before if step != f"file {example.path}"]
        after = plain(f"given {' › '.join(one_line(step, 200) for step in before)}" * bool(before), MUTED)
        return joined(plain(example_line(example), style), after, by="  ")
    return joined(
        plain(example.text, style), plain(example.context and f"after “{example.context}”", MUTED), by="  "
    )


def example_rows(title: str, examples: Sequence[Judged], *, positive: bool) -> list[TextRow]:
    """A heading, and those of the examples that are on one side."""
    rows = []
    for judged in (each for each in examples if each.example.positive == positive):
        example = judged.example
        if isinstance(example, GuardExample):
            mark = plain("hold" if example.hold else " ■" if positive else " ○", MUTED)
            pinned = False
        else:
            mark = plain("" if judged.score is None else figure(judged.score), ACCENT if positive else COOL)
            pinned = example.pinned
        is_doubtful = judged.clashes or judged.certainty < 0.5
        flag = plain("✗", f"bold {BAD}") if judged.wrong else plain("?", WARN) if is_doubtful else ""
        text = joined(
            example_words(example, BAD * judged.wrong), plain("pinned" * pinned, f"italic {MUTED}"), by="  "
        )
        rows.append(TextRow(text, joined(mark, flag).truncate(5, pad=True), example))
    return [heading(f"{title} ({len(rows)})", ACCENT if positive else COOL), *rows] if rows else []
