"""A scored prompt, as a row and in full."""

import time

from textual.content import Content

from morrow_tui.domain import ActivityRow
from morrow_tui.select.selection import THRESHOLDS
from morrow_tui.tui.text import (
    BAD,
    GOOD,
    MUTED,
    WARN,
    clock,
    joined,
    line,
    lines,
    paragraphs,
    plain,
    score_bar,
)
from morrow_tui.tui.widgets.table import Column

_PROMPT_SHOWN = 1200


def _time(row: ActivityRow) -> Content:
    today = clock(row.time, "%Y-%m-%d") == clock(time.time(), "%Y-%m-%d")
    return plain(clock(row.time, "%H:%M:%S" if today else "%b %d"), MUTED)


def _fired(row: ActivityRow) -> Content:
    if row.fault:
        return plain("✗ not scored", BAD)
    if not row.selected:
        return plain("–", MUTED)
    names = ", ".join(f"{name} {row.scores.get(name, 1.0):.2f}" for name in row.selected[:6])
    return line(f"○ shadow: {names}", WARN) if row.shadow else line(f"● {names}", GOOD)


COLUMNS: tuple[Column[ActivityRow], ...] = (
    Column("time", _time, width=8),
    Column("from", lambda row: line(row.source, MUTED), width=11),
    Column("prompt", lambda row: line(row.prompt) if row.prompt else line(row.fault, BAD), share=5),
    Column("fired", _fired, share=3),
)


def described(row: ActivityRow, width: int) -> Content:
    origin = joined(
        clock(row.time, "%Y-%m-%d %H:%M:%S"),
        row.source,
        row.profile,
        f"store revision {row.revision}" if row.revision else "",
        row.workspace,
        plain("shadow: nothing was sent", WARN) if row.shadow else "",
        by=" · ",
    ).stylize_before(MUTED)
    threshold = next((value for name, value in THRESHOLDS.items() if name == row.profile), None)
    name_room = min(max(map(len, row.scores), default=0), width // 3)
    scores = [
        joined(
            line(name, style if fired else "").truncate(name_room, ellipsis=True, pad=True),
            score_bar(score, min(width - name_room - 17, 60), style, threshold),
            plain(f"{score:.2f}{' ● fired' if fired else ''}", style),
            by="  ",
        )
        for name, score in row.scores.items()
        for fired in [name in row.selected]
        for style in [GOOD if fired else MUTED]
    ]
    cut = "…" if len(row.prompt) > _PROMPT_SHOWN else ""
    before = line(f"after: {row.context}", MUTED) if row.context else ""
    fault = plain(f"✗ The prompt went through without its lessons. {row.fault}", BAD) if row.fault else ""
    return paragraphs(
        lines(before, plain(row.prompt[:_PROMPT_SHOWN] + cut, "bold"), fault, origin), lines(*scores)
    )
