"""A chat turn, as text."""

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.conversation.chat import ChatTurn
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, joined, line, lines, listed, plain


def rules_line(turn: ChatTurn) -> Content:
    if not turn.selected:
        return Content()
    likeliest = [rule for rule, _ in sorted(turn.sent, key=lambda pair: -pair[1])]
    names = line(listed(likeliest, most=3), GOOD) if likeliest else ""
    facts = plain(counted(len(turn.injection.facts), "fact"), GOOD) if turn.injection.facts else ""
    left_out = plain(f"{len(turn.injection.left_out)} did not fit", WARN) if turn.injection.left_out else ""
    erased = plain(counted(turn.erased, "erased rule"), MUTED) if turn.erased else ""
    sent = joined(names, erased, facts, left_out, by=" · ")
    return joined(plain("● ", GOOD), sent) if sent else plain("○ no rules", MUTED)


def reply_text(turn: ChatTurn) -> Content:
    problem = plain(f"✗ {turn.problem}", BAD) if turn.problem else ""
    retried = (
        f"↻ The first reply broke {listed(turn.retried_for)}, and was sent back." if turn.retried_for else ""
    )
    breached = f"▲ This reply breaks {listed(turn.breaches)}." if turn.breaches else ""
    reply = lines(plain(turn.reply.strip()), problem) or plain("…", MUTED)
    return lines(line(retried, MUTED), reply, line(breached, WARN))


def prompt_text(turn: ChatTurn) -> Content:
    return joined(plain("› ", f"bold {ACCENT}"), plain(turn.prompt, "bold"))
