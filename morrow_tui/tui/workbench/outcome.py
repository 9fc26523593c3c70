"""What a connection would get with a prompt, and why, in plain sentences."""

from collections import Counter

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.select.injection import CLOSING, OPENING
from morrow_tui.service.prompts.briefing import REASONS
from morrow_tui.service.prompts.scoreboard import Score, Scoreboard
from morrow_tui.tui.text import GOOD, MUTED, WARN, joined, lines, listed, plain


def applies(score: Score, threshold: float) -> bool:
    """Its own head chose it. A small store sends other rules too."""
    return not score.lesson.always and (score.value or 0.0) > threshold


def summary(board: Scoreboard, recipient: str) -> Content:
    live = [score for score in board.scores if score.lesson.status == "live"]
    if not live or not board.attempt.prompt.strip():
        return Content()
    sent = [score for score in live if score.sent]
    applying = [score.lesson for score in sent if applies(score, board.threshold)]
    if not sent:
        said = f"{recipient} would get no rule with this prompt."
    elif len(sent) == len(live):
        said = f"{recipient} would get {'your one rule' if len(live) == 1 else f'all {len(live):,} rules'}."
    else:
        said = f"{recipient} would get {len(sent):,} of {counted(len(live), 'rule')}."
    verb = "applies" if len(applying) == 1 else "apply"
    which = f"{listed(applying)} {verb} here." if applying else ""
    if sent and not applying and not all(score.lesson.always for score in sent):
        which = "None is about this prompt in particular."
    return joined(plain(said, "bold"), plain(which, GOOD if applying else MUTED), by=" ")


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
