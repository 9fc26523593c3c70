"""The table of live scores."""

from typing import Any

from textual.content import Content

from morrow_tui.conversation.scoreboard import Score, Scoreboard
from morrow_tui.domain import Effect
from morrow_tui.tui.text import COOL, GOOD, MUTED, WARN, line, plain, score_bar, stretched
from morrow_tui.tui.widgets.table import Cell, Column, Table
from morrow_tui.tui.workbench.actions import REMARKS, TriedCall
from morrow_tui.tui.workbench.outcome import SURE, applies


class Scores(Table[Score]):
    def __init__(self) -> None:
        super().__init__(key=lambda score: score.lesson.id, classes="box")
        self.border_title = "Scores"
        self._threshold = 0.5
        self._effects: dict[str, Effect | None] = {}

    def show_board(self, board: Scoreboard, call: TriedCall | None, *, cosine: bool, from_top: bool) -> None:
        self._effects = {found.lesson.id: found.effect for found in call.verdict.findings} if call else {}
        scores = sorted(board.scores, key=self._rank)
        self._threshold = board.threshold
        similarity: list[Column[Any]] = [Column("cosine", _cosine, width=6, right=True)] if cosine else []
        self.set_columns(
            Column("rule", self._rule, share=3),
            Column(self._scale, self._bar, share=2),
            Column("score", self._value, width=5, right=True),
            *similarity,
            Column("", self._remark, width=14 if cosine else 13),
        )
        self.show(scores, cursor=0 if from_top else None)
        live = sum(score.lesson.status == "live" for score in board.scores)
        sent = sum(score.sent for score in board.scores)
        self.border_title = f"Scores · {sent} of {live:,} sent" if sent else "Scores"

    def _rank(self, score: Score) -> tuple[bool, bool, bool, bool]:
        """What concerns this very line comes first. Always-on lessons would otherwise head every list."""
        lesson = score.lesson
        near = applies(score, self._threshold) or score.short_by is not None
        return lesson.id not in self._effects, lesson.status == "paused", not near, not lesson.always

    def _scale(self, width: int) -> Content:
        scale = " " * width
        for tick in (self._threshold, 0.99, 0.01):
            at, label = min(int(stretched(tick) * width), width - 1), f"╷{f'{tick:g}'.lstrip('0')}"
            if scale[max(at - 1, 0) : at + len(label) + 1].isspace() and at + len(label) <= width:
                scale = scale[:at] + label + scale[at + len(label) :]
        return plain(scale, MUTED)

    def _style(self, score: Score) -> str:
        return GOOD if applies(score, self._threshold) else WARN if score.short_by is not None else MUTED

    def _rule(self, score: Score) -> Content:
        style = f"bold {GOOD}" if applies(score, self._threshold) else ""
        return line(score.lesson.rule, MUTED if score.lesson.status == "paused" else style)

    def _bar(self, score: Score) -> Cell:
        if (value := score.value) is None or not score.lesson.has_head:
            return ""
        return lambda width: score_bar(value, width, self._style(score), self._threshold)

    def _value(self, score: Score) -> Content:
        return plain(
            "" if score.value is None or not score.lesson.has_head else f"{score.value:.2f}",
            self._style(score),
        )

    def _remark(self, score: Score) -> Content:
        if score.lesson.status == "paused":
            return plain("‖ paused", MUTED)
        if score.lesson.id in self._effects:
            return REMARKS[self._effects[score.lesson.id]]
        if score.why_not not in (None, "not selected"):
            return plain(f"▲ {score.why_not}", WARN)
        if score.lesson.always:
            return plain("● always on", GOOD)
        if applies(score, self._threshold):
            return plain("● fires" if (score.value or 0.0) > SURE else "◐ might apply", GOOD)
        if score.false_friend:
            return plain("≈ false friend", COOL)
        if score.sent:
            return plain("○ also sent", MUTED)
        if score.short_by is not None:
            return plain(f"◐ {score.short_by:.2f} short", WARN)
        return plain("" if score.value is None else "  not sent", MUTED)


def _cosine(score: Score) -> Content:
    if score.cosine is None:
        return Content()
    return plain(f"{max(score.cosine, 0):.2f}", f"bold {COOL}" if score.false_friend else MUTED)
