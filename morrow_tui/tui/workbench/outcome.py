"""What a connection would get with a prompt, and why, in plain sentences."""

from collections import Counter

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.conversation.briefing import REASONS
from morrow_tui.conversation.scoreboard import Score, Scoreboard
from morrow_tui.selection.injection import CLOSING, OPENING
from morrow_tui.selection.live import THRESHOLDS
from morrow_tui.tui.text import GOOD, MUTED, WARN, joined, lines, listed, named, plain

SURE = THRESHOLDS["precise"]


def applies(score: Score, threshold: float) -> bool:
    """Its own head chose it. A small store sends other rules too."""
    return not score.lesson.always and (score.value or 0.0) > threshold


def summary(board: Scoreboard, recipient: str) -> Content:
    live = [score for score in board.scores if score.lesson.status == "live"]
    if not live or not board.attempt.prompt.strip():
        return Content()
    sent = [score for score in live if score.sent]
    applying = [score for score in sent if applies(score, board.threshold)]
    if not sent:
        said = f"{recipient} would get no rule with this prompt."
    elif len(sent) == len(live):
        said = f"{recipient} would get {'your one rule' if len(live) == 1 else f'all {len(live):,} rules'}."
    else:
        said = f"{recipient} would get {len(sent):,} of {counted(len(live), 'rule')}."
    sure = [score.lesson for score in applying if (score.value or 0.0) > SURE]
    maybe = len(applying) - len(sure)
    which = f"{named(sure[0], 60)} applies to it" if len(sure) == 1 else f"{len(sure):,} apply to it"
    which = (
        f"{which}{f', and {maybe:,} more might' * bool(maybe)}." if sure else f"{maybe:,} might apply to it."
    )
    if not applying:
        which = (
            "" if all(score.lesson.always for score in sent) else "None is about this prompt in particular."
        )
    return joined(plain(said, "bold"), plain(which, GOOD if sure else MUTED), by=" ")


def sent_text(board: Scoreboard) -> Content:
    """The exact text, under what was left out of it and why."""
    notes = [plain(f"▲ {warning}", WARN) for warning in board.warnings]
    for reason, count in Counter(score.why_not for score in board.scores if score.why_not).items():
        if reason != "not selected":
            missing = [score.lesson for score in board.scores if score.why_not == reason]
            notes.append(plain(f"▲ Not sent ({count:,}): {listed(missing)}: {REASONS[reason]}.", WARN))
    rows = [
        plain(row or " ", MUTED if row in (OPENING, CLOSING) else GOOD if row[:2] in ("- ", "  ") else "")
        for row in board.injection.text.splitlines()
    ]
    nothing = "Nothing. The prompt goes to your assistant as it is."
    waiting = "The exact text that your assistant would be given appears here."
    return lines(*notes, *(rows or [plain(nothing if board.attempt.prompt.strip() else waiting, MUTED)]))
