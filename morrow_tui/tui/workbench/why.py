"""Why a lesson scored a prompt as it did, as text."""

from itertools import pairwise

from textual.content import Content

from morrow_tui.common.text import one_line
from morrow_tui.conversation.briefing import REASONS
from morrow_tui.conversation.scoreboard import Score
from morrow_tui.domain import Example
from morrow_tui.lessons.inspection import Why
from morrow_tui.selection.explanation import Breakdown
from morrow_tui.tui.text import (
    ACCENT,
    COOL,
    GOOD,
    MUTED,
    WARN,
    joined,
    labelled,
    line,
    lines,
    paragraphs,
    plain,
    signed,
)
from morrow_tui.tui.workbench.outcome import SURE, applies

_VIEWS = {
    "whole": "the whole prompt",
    "request": "the request in it",
    "clause": "one clause",
    "context": "a sentence and its neighbour",
    "paste": "the request and the pasted text",
    "follow-up": "the prompt and the turn before",
}
_SHOWN_WHOLE = 500
_AROUND = 60
_WORDS = 6
_NOTABLE = 0.05
_TELLING = 0.5
"""A word must add this much to the logit before a sentence gives it as a reason."""
FOR, AGAINST = f"bold underline {ACCENT}", f"italic {COOL}"


def in_words(why: Why | None, score: Score, prompt: str, threshold: float) -> Content:
    """Without figures. There is no `why` for a lesson without a head."""
    fires = applies(score, threshold)
    if score.lesson.always:
        cause = "It is always on."
    elif why is None:
        cause = "It hangs on calls, files or replies, and not on the prompt."
    elif fires:
        verdict = "It applies" if (score.value or 0.0) > SURE else "It might apply"
        cause = f"{verdict}, because this is like {_like(why.nearest_positive)}{_helped(why.breakdown)}."
    elif score.short_by is not None:
        cause = f"It nearly applies: this is a little like {_like(why.nearest_positive)}."
    else:
        cause = f"It does not apply: it is for prompts like {_like(why.nearest_positive)}."
    if score.why_not:
        fate = f"Not sent: {REASONS[score.why_not]}."
    else:
        fate = "" if fires or score.lesson.always else "It is sent all the same, since there is room for it."
    return paragraphs(
        lines(plain(cause, GOOD if fires else ""), plain(fate, MUTED)),
        highlighted(prompt, why.breakdown) if why and _worth_marking(why, score, prompt, fires) else "",
    )


def _worth_marking(why: Why, score: Score, prompt: str, fires: bool) -> bool:
    """The prompt is shown again only if a part of it decided."""
    return (fires or score.short_by is not None) and why.breakdown.view.text.strip() != prompt.strip()


def _like(example: Example | None) -> str:
    return f"“{one_line(example.text, 80)}”" if example else "its rule"


def _helped(parts: Breakdown) -> str:
    words = [f"“{word.text}”" for word in parts.words if word.contribution >= _TELLING][:2]
    return f", and it says {' and '.join(words)}" if words else ""


def explained(why: Why, score: Score, prompt: str, threshold: float, width: int, *, roomy: bool) -> Content:
    parts = why.breakdown
    words = [
        joined(line(word.text, FOR if word.contribution > 0 else AGAINST), signed(word.contribution), by=" ")
        for word in parts.words[:_WORDS]
        if abs(word.contribution) >= _NOTABLE
    ]
    evidence = [
        ("words", joined(*words, by=" · ") or plain("none that it knows", MUTED)),
        ("nearest +", _quoted(why.nearest_positive)),
        ("nearest −", _quoted(why.nearest_negative)),
    ]
    verdict = _verdict(score, parts, threshold)
    if not roomy:
        terms = joined(*(f"{name} {signed(value)}" for name, value in _terms(parts)), by="  ")
        total = joined(terms, f"= {signed(parts.logit)}", by="  ")
        return lines(verdict, highlighted(prompt, parts), labelled([("sum", total), *evidence], width))
    return paragraphs(
        verdict, highlighted(prompt, parts), _waterfall(parts, width), labelled(evidence, width)
    )


def highlighted(prompt: str, parts: Breakdown) -> Content:
    """The prompt, faint outside the part that decided, with the words that counted marked."""
    at = prompt.find(parts.view.text)
    first, last = (at, at + len(parts.view.text)) if at >= 0 else (0, len(prompt))
    marked = [
        (span, FOR if word.contribution > 0 else AGAINST)
        for word in parts.words[:_WORDS]
        if abs(word.contribution) >= _NOTABLE
        for span in word.spans
    ]
    start, end = 0, len(prompt)
    if len(prompt) > _SHOWN_WHOLE:
        anchor = first if at >= 0 or not marked else marked[0][0][0]
        start = max(anchor - _AROUND, 0)
        end = min(start + _SHOWN_WHOLE, last + _AROUND, len(prompt))
    edges = {start, end, first, last, *(edge for span, _ in marked for edge in span)}
    cuts = sorted(edge for edge in edges if start <= edge <= end)
    pieces = []
    for left, right in pairwise(cuts):
        style = next((style for (a, b), style in marked if a <= left < b), "")
        text = plain(prompt[left:right].replace("\n", " "), style or ("" if first <= left < last else MUTED))
        partial = last - first < len(prompt.strip()) and at >= 0
        pieces += [plain("«", MUTED)] if partial and left == first else []
        pieces += [text, plain("»", MUTED)] if partial and right == last else [text]
    return joined("…" if start else "", *pieces, "…" if end < len(prompt) else "")


def _verdict(score: Score, parts: Breakdown, threshold: float) -> Content:
    if applies(score, threshold):
        said = plain(f"● Fires at {parts.score:.2f}", f"bold {GOOD}")
    else:
        style = f"bold {WARN}" if score.short_by is not None else "bold"
        said = plain(f"○ Quiet at {parts.score:.2f}, {threshold - parts.score:.2f} short", style)
    return joined(said, plain(f"decided by {_VIEWS.get(parts.view.kind, 'a part of it')}", MUTED), by=" · ")


def _terms(parts: Breakdown) -> list[tuple[str, float]]:
    terms = [("bias", parts.bias), ("meaning", parts.meaning), ("words", parts.words_total)]
    return [*terms, ("partial", -parts.view.handicap)] if parts.view.handicap else terms


def _waterfall(parts: Breakdown, width: int) -> Content:
    """Each term's bar starts where the one above ended. The upright line is a sum of 0, a score of 0.5."""
    steps, total = [], 0.0
    for name, value in _terms(parts):
        steps.append((name, value, total, total + value))
        total += value
    steps.append(("sum", parts.logit, 0.0, parts.logit))
    ends = [edge for *_, start, end in steps for edge in (start, end)]
    low, room = min(ends), width - 17
    scale = (room - 1) / max(max(ends) - low, 1.0)
    zero, rows = round(-low * scale), []
    for name, value, start, end in steps:
        left, right = sorted(round((edge - low) * scale) for edge in (start, end))
        length = max(right - left, 1)
        arrow = "━" * (length - 1) + "▶" if value > 0 else "◀" + "━" * (length - 1)
        style = (GOOD if value > 0 else MUTED) if name == "sum" else ACCENT if value > 0 else COOL
        left += left == zero
        track = plain(" " * zero + "│" + " " * (room - zero), "$faint")
        drawn = joined(track[:left], plain(arrow, style), track[left + length :])
        label = plain(f"{name:<8}", "bold" if name == "sum" else MUTED)
        rows.append(joined(label, plain(f"{signed(value):>6}  ", "bold" if name == "sum" else ""), drawn))
    return lines(*rows, plain(f"score = sigmoid({signed(parts.logit)}) = {parts.score:.2f}", MUTED))


def _quoted(example: Example | None) -> Content:
    return line(example.text, limit=140) if example else Content()
