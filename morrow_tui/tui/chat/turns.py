"""A chat turn, as text."""

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.service.prompts.chat import Turn
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, joined, line, lines, plain


def rules_line(turn: Turn) -> Content:
    if not turn.selected:
        return Content()
    names = [line(f"{rule.id} {score:.2f}", GOOD) for rule, score in turn.sent]
    facts = plain(counted(len(turn.injection.facts), "fact"), GOOD) if turn.injection.facts else ""
    left_out = plain(f"{len(turn.injection.left_out)} did not fit", WARN) if turn.injection.left_out else ""
    erased = plain(counted(turn.erased, "erased rule"), MUTED) if turn.erased else ""
    sent = joined(*names, erased, facts, left_out, by=" · ")
    return joined(plain("● ", GOOD), sent) if sent else plain("○ no rules", MUTED)


def reply_text(turn: Turn) -> Content:
    problem = plain(f"✗ {turn.problem}", BAD) if turn.problem else ""
    return lines(plain(turn.reply.strip()), problem) or plain("…", MUTED)


def prompt_text(turn: Turn) -> Content:
    return joined(plain("› ", f"bold {ACCENT}"), plain(turn.prompt, "bold"))
