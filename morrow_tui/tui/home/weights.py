"""A head's weights: the words and examples that push a score, and the whole vector.

Signs and shapes say whatever the colours say.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING

from textual.content import Content

from morrow_tui.domain import Entry, Example
from morrow_tui.morrow import Morrow
from morrow_tui.tui.dialogs import Reader
from morrow_tui.tui.home.tabs import Viewed, remark
from morrow_tui.tui.shell import Shell
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    COOL,
    FAINT,
    GOOD,
    MUTED,
    figure,
    fires,
    joined,
    line,
    lines,
    named,
    paragraphs,
    plain,
    signed,
    stretched,
)
from morrow_tui.tui.widgets.table import TextRow
from morrow_tui.tui.wording import example_words, heading

if TYPE_CHECKING:  # They bring NumPy, which the first frame does without.
    from morrow_tui.lessons.inspection import Weights
    from morrow_tui.selection.explanation import Breakdown, Word

FOR, AGAINST = f"bold underline {ACCENT}", f"italic {COOL}"
_SHOWN_WHOLE, _AROUND = 500, 60
_WORDS, _EXAMPLES, _NOTABLE = 4, 2, 0.05
_NAME_ROOM = 18
_SHADES = 5


def weight_rows(morrow: Morrow, viewed: Viewed) -> list[TextRow]:
    """The cursor stops on each word and each example, which can then be mended."""
    from morrow_tui.conversation.feed import SIMILAR

    lesson, tried = viewed.lesson, viewed.tried
    if not (lesson and lesson.has_head):
        return remark(
            "This lesson does not go by the prompt, so it has no weights."
            if lesson
            else "What a lesson has learnt appears here."
        )
    weights = morrow.inspector.weights_of(lesson.id)
    gap = [TextRow(Content())] * viewed.roomy
    vector = [
        *gap,
        TextRow(_vector_title(weights)),
        TextRow(partial(_heat_strip, weights.dense, most_rows=3)),
    ]
    if not (tried and lesson.id in tried.scores and any(map(str.isalnum, tried.row.prompt))):
        words = [*weights.words_for[: _WORDS + 2], *weights.words_against[:_WORDS]]
        return [heading("Its strongest words"), *_word_rows(words), *vector]
    row = tried.row
    why = morrow.inspector.why(lesson.id, row.prompt, row.context)
    parts, cosine = why.breakdown, morrow.feed.cosine(row, lesson)
    terms = "  ".join(f"{name} {signed(value)}" for name, value in _terms(parts))
    score = plain(figure(parts.score), f"bold {GOOD if fires(parts.score) else ''}")
    rows = [
        TextRow(joined(plain(f"{terms}  = {signed(parts.logit)} → ", MUTED), score)),
        *remark("With the words of the prompt before it:") * (parts.view.kind == "follow-up"),
        *_word_rows(_notable(parts)),
    ]
    rows += gap
    for positive, side in ((True, plain("+ like ", ACCENT)), (False, plain("− like ", COOL))):
        nearest = [pair for pair in why.nearest if pair[0].positive == positive][:_EXAMPLES]
        rows += [
            TextRow(example_words(e), side + plain(f"{max(near, 0):.2f} ", MUTED), e) for e, near in nearest
        ]
    friend = ": a false friend, which similarity search would send" * (
        cosine > SIMILAR and not fires(parts.score)
    )
    return [
        *rows,
        TextRow(plain(f"cosine to its rule {max(cosine, 0):.2f}{friend}", COOL if friend else MUTED)),
        *vector,
    ]


def show_all(shell: Shell, lesson: Entry) -> None:
    def drawn(weights: "Weights", width: int) -> Content:
        half = width // 2
        largest = max(
            (abs(word.contribution) for word in (*weights.words_for, *weights.words_against)), default=1
        )
        sides = [
            [plain(title, f"bold {style}"), *(_word(word, largest, half - 2) for word in words)]
            for title, style, words in (
                ("words for", ACCENT, weights.words_for),
                ("words against", COOL, weights.words_against),
            )
        ]
        facts = f"bias {signed(weights.bias)} · norm {weights.norm:.1f} · {weights.parameters:,} parameters"
        return paragraphs(
            lines(_vector_title(weights), _heat_strip(weights.dense, width, 6), line(facts, MUTED)),
            _example_plot([*weights.examples, *weights.out_of_fold], width),
            lines(
                *(
                    left.truncate(half, pad=True) + right
                    for left, right in zip_longest(*sides, fillvalue=Content())
                )
            ),
        )

    def show(weights: "Weights") -> None:
        shell.push_screen(
            Reader(f"Weights · {named(lesson)}", partial(drawn, weights), large=True).quoting([lesson])
        )

    shell.jobs.run(lambda job: shell.morrow.inspector.weights_of(lesson.id), show, group="preview")


def highlighted(prompt: str, parts: "Breakdown") -> Content:
    """The prompt, faint outside the part that decided, with the words that counted marked."""
    at = prompt.find(parts.view.text)
    first, last = (at, at + len(parts.view.text)) if at >= 0 else (0, len(prompt))
    marked = [
        (span, FOR if word.contribution > 0 else AGAINST) for word in _notable(parts) for span in word.spans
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


def waterfall(parts: "Breakdown", width: int) -> Content:
    """Each term's bar starts where the one above ended. The upright line is a sum of 0, a score of .50."""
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
        track = plain(" " * zero + "│" + " " * (room - zero), FAINT)
        drawn = joined(track[:left], plain(arrow, style), track[left + length :])
        label = plain(f"{name:<8}", "bold" if name == "sum" else MUTED)
        rows.append(joined(label, plain(f"{signed(value):>6}  ", "bold" if name == "sum" else ""), drawn))
    return lines(*rows)


def _terms(parts: "Breakdown") -> list[tuple[str, float]]:
    terms = [("bias", parts.bias), ("meaning", parts.meaning), ("words", parts.words_total)]
    return [*terms, ("partial", -parts.view.handicap)] if parts.view.handicap else terms


def _notable(parts: "Breakdown") -> list["Word"]:
    return [word for word in parts.words[:_WORDS] if abs(word.contribution) >= _NOTABLE]


def _word_rows(words: Sequence["Word"]) -> list[TextRow]:
    largest = max([1.0, *(abs(word.contribution) for word in words)])  # A trifle gets no long bar.
    return [TextRow(partial(_word, word, largest), item=word.text) for word in words]


def _word(word: "Word", largest: float, width: int) -> Content:
    style = ACCENT if word.contribution > 0 else COOL
    name = line(word.text, "bold").truncate(_NAME_ROOM - 1, ellipsis=True, pad=True)
    length = max(round(abs(word.contribution) / largest * (width - _NAME_ROOM - 8)), 1)
    return joined(plain(f"{signed(word.contribution)} ", style), name, plain("━" * length, style), by=" ")


def _vector_title(weights: "Weights") -> Content:
    size = f"{len(weights.dense):,} weights · encoder {weights.encoder}"
    return joined(plain("meaning", "bold"), line(size, MUTED), by=" · ")


def _heat_strip(dense: Sequence[float], width: int, most_rows: int) -> Content:
    """About a cell for each weight. Where several share a cell, it shows the strongest."""
    count = width * min(max(round(len(dense) / width), 1), most_rows)
    starts = [at * len(dense) // count for at in range(count + 1)]
    cells = [max(dense[start : max(end, start + 1)], key=abs) for start, end in pairwise(starts)]
    full = sorted(map(abs, cells))[int(count * 0.95)] or 1.0

    def cell(weight: float) -> Content:
        shade = min(round(abs(weight) / full * _SHADES), _SHADES)
        sign = " " if shade < 3 else "+" if weight > 0 else "−"
        return Content.styled(
            sign, f"$background on {'$primary' if weight > 0 else '$secondary'} {shade * 19 + 5}%"
        )

    rows = [Content().join(map(cell, cells[at : at + width])) for at in range(0, count, width)]
    return lines(*rows)


def _example_plot(examples: Sequence[tuple[Example, float]], width: int) -> Content:
    """Examples by score. ✗ is one on the wrong side of the threshold."""
    side = (width - 14) // 2
    rows = []
    for positive in (True, False):
        for held_out in (False, True):
            scores = [
                s for e, s in examples if (e.positive, e.held_out and not e.pinned) == (positive, held_out)
            ]
            if scores:
                label = f"{'+' if positive else '−'} {'held out' if held_out else 'trained'}"
                rows.append(joined(plain(f"{label:<12}", MUTED), _points(scores, side, positive, held_out)))
    scale = f"{'◀ quiet':<{side - 1}}.50{'fires ▶':>{side - 1}}"
    return lines(joined(plain(f"{'examples':<12}", "bold"), plain(scale, MUTED)), *rows)


def _points(scores: Sequence[float], side: int, positive: bool, held_out: bool) -> Content:
    places = {_place(score, side) for score in scores}
    cells = []
    for at in range(-side, side + 1):
        if at not in places:
            cells.append(Content.styled("│", "") if at == 0 else Content.styled("·", FAINT))
        elif (at > 0) != positive:
            cells.append(Content.styled("✗", f"bold {BAD}"))
        else:
            mark = "○" if held_out else "●"
            cells.append(Content.styled(mark, f"bold {ACCENT if positive else COOL}"))
    return Content().join(cells)


def _place(score: float, side: int) -> int:
    distance = max(math.ceil(abs(stretched(score) - 0.5) * 2 * side), 1)
    return distance if fires(score) else -distance
