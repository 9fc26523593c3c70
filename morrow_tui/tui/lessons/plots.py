"""A head's weights, drawn with characters. Signs and shapes say whatever the colours say."""

import math
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from textual.content import Content

from morrow_tui.domain import Example
from morrow_tui.lessons.inspection import Weights
from morrow_tui.selection.explanation import Word
from morrow_tui.tui.text import (
    ACCENT,
    BAD,
    COOL,
    MUTED,
    joined,
    line,
    lines,
    paragraphs,
    plain,
    signed,
    stretched,
)

_SHADES = 5
_STRIP_ROWS = 6


def drawn(weights: Weights, width: int, *, words: int, strip_rows: int = _STRIP_ROWS) -> Content:
    title = joined(
        plain("meaning", "bold"),
        line(f"{len(weights.dense):,} weights · encoder {weights.encoder}", MUTED),
        by=" · ",
    )
    facts = f"bias {signed(weights.bias)} · norm {weights.norm:.1f} · {weights.parameters:,} parameters"
    return paragraphs(
        word_columns(weights.words_for[:words], weights.words_against[:words], width),
        lines(title, heat_strip(weights.dense, width, strip_rows), line(facts, MUTED)),
        example_plot([*weights.examples, *weights.out_of_fold], width),
    )


def word_columns(favouring: Sequence[Word], opposing: Sequence[Word], width: int) -> Content:
    half = width // 2
    name_room = min(17, half // 2)
    largest = max((abs(word.contribution) for word in (*favouring, *opposing)), default=1.0)

    def cell(word: Word | None, style: str) -> Content:
        if word is None:
            return plain(" " * half)
        name = line(word.text).truncate(name_room - 1, ellipsis=True, pad=True) + " "
        length = max(round(abs(word.contribution) / largest * (half - name_room - 9)), 1)
        text = joined(name, plain(f"{signed(word.contribution)} ", MUTED), plain("━" * length, style))
        return text.truncate(half, pad=True)

    rows = [joined(cell(one, ACCENT), cell(other, COOL)) for one, other in zip_longest(favouring, opposing)]
    titles = joined(plain("words for".ljust(half), f"bold {ACCENT}"), plain("words against", f"bold {COOL}"))
    return lines(titles, *rows)


def heat_strip(dense: Sequence[float], width: int, most_rows: int) -> Content:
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


def example_plot(examples: Sequence[tuple[Example, float]], width: int) -> Content:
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
    scale = f"{'◀ quiet':<{side - 1}}0.5{'fires ▶':>{side - 1}}"
    return lines(joined(plain(f"{'examples':<12}", "bold"), plain(scale, MUTED)), *rows)


def _points(scores: Sequence[float], side: int, positive: bool, held_out: bool) -> Content:
    places = {_place(score, side) for score in scores}
    cells = []
    for at in range(-side, side + 1):
        if at not in places:
            cells.append(Content.styled("│", "") if at == 0 else Content.styled("·", "$faint"))
        elif (at > 0) != positive:
            cells.append(Content.styled("✗", f"bold {BAD}"))
        else:
            mark = "○" if held_out else "●"
            cells.append(Content.styled(mark, f"bold {ACCENT if positive else COOL}"))
    return Content().join(cells)


def _place(score: float, side: int) -> int:
    distance = max(math.ceil(abs(stretched(score) - 0.5) * 2 * side), 1)
    return distance if score > 0.5 else -distance
