"""A scored prompt or a stopped call, as a row and in full."""

import time
from collections.abc import Mapping

from textual.content import Content

from morrow_tui.domain import ActivityRow, Entry
from morrow_tui.scopes import scope_name
from morrow_tui.selection.live import THRESHOLDS
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    COOL,
    GOOD,
    MUTED,
    WARN,
    clock,
    joined,
    line,
    lines,
    named,
    paragraphs,
    plain,
    score_bar,
)
from morrow_tui.tui.widgets.table import Column

Lessons = Mapping[str, Entry]
_PROMPT_SHOWN = 1200
_KINDS = {
    "command": "$ ",
    "write": "edit ",
    "create": "create ",
    "text": "edit ",
    "delete": "delete ",
    "read": "read ",
    "reply": "reply: ",
}
_EVENTS = {
    "held": ("◐ held", COOL),
    "stopped": ("■ stopped", BAD),
    "breached": ("▲ breached", WARN),
    "allowed": ("○ allowed", MUTED),
}
_VERDICTS = {
    "held": "Held once, so that {} was read first.",
    "stopped": "Stopped by {}.",
    "breached": "It went through, and breaks {}.",
    "allowed": "You let it through, in spite of {}.",
}


def _time(row: ActivityRow) -> Content:
    today = clock(row.time, "%Y-%m-%d") == clock(time.time(), "%Y-%m-%d")
    return plain(clock(row.time, "%H:%M:%S" if today else "%b %d"), MUTED)


def _what(row: ActivityRow) -> Content:
    if not row.prompt:
        return line(row.fault, BAD)
    return joined(plain(_KINDS.get(row.kind, "") if row.event else "", MUTED), line(row.prompt))


def _outcome(row: ActivityRow, lessons: Lessons) -> Content:
    if row.fault:
        return plain("✗ not scored", BAD)
    if row.event:
        said, style = _EVENTS[row.event]
        said, style = (f"○ would be {row.event}", WARN) if row.shadow else (said, style)
        return joined(
            plain(said, style), *(line(_rule(name, lessons), MUTED) for name in row.selected), by="  "
        )
    if not row.selected:
        return plain("–", MUTED)
    more = f"{len(row.selected)} rules: " if len(row.selected) > 1 else ""
    # An always-on rule goes with every prompt, so another one says more about this prompt.
    first = next(
        (name for name in row.selected if name in lessons and not lessons[name].always), row.selected[0]
    )
    rules = f"{more}{_rule(first, lessons)}"
    return line(f"○ shadow: {rules}", WARN) if row.shadow else line(f"● {rules}", GOOD)


def _rule(lesson_id: str, lessons: Lessons) -> str:
    return lessons[lesson_id].rule if lesson_id in lessons else ""


def columns(lessons: Lessons) -> tuple[Column[ActivityRow], ...]:
    return (
        Column("time", _time, width=8),
        Column("from", lambda row: line(row.source, MUTED), width=11, needs=90),
        Column("prompt or call", _what, share=5),
        Column("rules", lambda row: _outcome(row, lessons), share=4),
    )


def described(row: ActivityRow, lessons: Lessons, width: int) -> Content:
    origin = joined(
        clock(row.time, "%Y-%m-%d %H:%M:%S"),
        row.source,
        row.profile,
        f"store revision {row.revision}" if row.revision else "",
        scope_name(row.workspace) if row.workspace else "",
        plain("shadow: nothing was sent", WARN) if row.shadow and not row.event else "",
        by=" · ",
    ).stylize_before(MUTED)
    text = plain(row.prompt[:_PROMPT_SHOWN] + ("…" if len(row.prompt) > _PROMPT_SHOWN else ""), "bold")
    if row.event:
        at_fault = line(f"at: {row.context}") if row.context and row.context != row.prompt else ""
        return lines(_verdict(row, lessons), at_fault, text, origin)
    before = line(f"after: {row.context}", MUTED) if row.context else ""
    fault = plain(f"✗ The prompt went through without its lessons. {row.fault}", BAD) if row.fault else ""
    return paragraphs(lines(before, text, fault, origin), _scores(row, lessons, width))


def _verdict(row: ActivityRow, lessons: Lessons) -> Content:
    lesson = next((lessons[name] for name in row.selected if name in lessons), None)
    said = _VERDICTS[row.event].format(named(lesson, 200) if lesson else "a lesson that is erased")
    if row.event == "stopped" and row.kind == "reply":
        said = said.replace("Stopped", "Sent back", 1)
    shadow = "Shadow mode let it through. Otherwise: " if row.shadow else ""
    mend = joined(plain("w", f"bold {ACCENT}"), plain("if that was wrong", MUTED), by=" ") if lesson else ""
    return joined(plain(shadow + said, WARN if row.shadow else _EVENTS[row.event][1]), mend, by="  ")


def _scores(row: ActivityRow, lessons: Lessons, width: int) -> Content:
    threshold = next((value for name, value in THRESHOLDS.items() if name == row.profile), None)
    room = min(max((len(_rule(name, lessons)) for name in row.scores), default=0), width // 2)
    return lines(
        *(
            joined(
                line(_rule(name, lessons), style if fired else "").truncate(room, ellipsis=True, pad=True),
                score_bar(score, min(width - room - 19, 60), style, threshold),
                plain(f"{score:.2f}{' ● fired' if fired else ''}", style),
                by="  ",
            )
            for name, score in row.scores.items()
            for fired in [name in row.selected]
            for style in [GOOD if fired else MUTED]
        )
    )
