"""Text for the screen. Whatever passes through here is shown as it is: markup and escapes do nothing."""

import math
import os
import time
from collections.abc import Container, Iterable, Sequence

from textual.content import Content
from textual.style import Style

from morrow_tui.common.text import one_line, printable, rule_name
from morrow_tui.domain import THRESHOLD, Entry, Lesson

GOOD, BAD, WARN, MUTED, ACCENT = "$text-success", "$text-error", "$text-warning", "$muted", "$text-primary"
COOL, FAINT = "$text-secondary", "$faint"
_LONGEST_BLOCK = 20_000
_WIDEST_LOGIT = 9.0


def plain(text: str, style: str = "") -> Content:
    """Text that keeps its lines. The middle of a very long one is left out, since wrapping it would stall."""
    if len(text) > _LONGEST_BLOCK:
        half = _LONGEST_BLOCK // 2
        text = f"{text[:half]}\n… {len(text) - 2 * half:,} more characters …\n{text[-half:]}"
    return Content.styled(printable(text).expandtabs(4), style)


def line(text: str, style: str = "", limit: int = 300) -> Content:
    """Text on one line."""
    return Content.styled(one_line(text, limit), style)


def named(lesson: Entry | Lesson, limit: int = 48) -> str:
    """A lesson as a sentence names it: by the first words of its rule."""
    return rule_name(lesson.rule, limit)


def listed(lessons: Sequence[Entry], most: int = 2, limit: int = 40) -> str:
    names = [named(lesson, limit) for lesson in lessons[:most]]
    *first, last = [*names, f"{len(lessons) - most:,} more"] if len(lessons) > most else names
    return f"{', '.join(first)} and {last}" if first else last


def joined(*parts: Content | str, by: str = "") -> Content:
    """The parts that are not empty, with `by` between them."""
    return plain(by, MUTED).join([plain(part) if isinstance(part, str) else part for part in parts if part])


def lines(*parts: Content | str) -> Content:
    return joined(*parts, by="\n")


def paragraphs(*parts: Content | str) -> Content:
    return joined(*parts, by="\n\n")


def spread(left: Content, right: Content, width: int) -> Content:
    """At the two ends of a line. The left one gives way."""
    return (
        left.truncate(max(width - right.cell_length - bool(right), 1), ellipsis=True, pad=True)
        + " " * bool(right)
        + right
    )


def bar(share: float, width: int, style: str) -> Content:
    filled = round(min(max(share, 0.0), 1.0) * width)
    return joined(plain("━" * filled, style), plain("─" * (width - filled), FAINT))


def short_path(path: os.PathLike[str]) -> str:
    text, home = os.fspath(path), os.path.expanduser("~")
    return f"~{text[len(home) :]}" if text.startswith(home + os.sep) else text


def ago(moment: float | None) -> str:
    if moment is None:
        return "never"
    seconds = time.time() - moment
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def clock(moment: float, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(pattern, time.localtime(moment))


def labelled(rows: Iterable[tuple[str, Content | str]], width: int) -> Content:
    """Values beside their labels, each wrapped under its own start. Empty values are left out."""
    shown = [(label, joined(value)) for label, value in rows if value]
    indent = max((len(label) for label, _ in shown), default=0) + 2
    return lines(*(hanging(plain(label.ljust(indent), MUTED), value, width) for label, value in shown))


def hanging(start: Content, text: Content | str, width: int) -> Content:
    """Text that wraps to the right of `start`."""
    first, *rest = joined(text).wrap(max(width - start.cell_length, 10)) or [Content()]
    return lines(start + first, *(Content(" " * start.cell_length) + more for more in rest))


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")


def stretched(score: float) -> float:
    """A score's place from 0 to 1 on an axis that is even in the logit. Most scores are within 0.01 of an end."""
    logit = math.log(max(score, 1e-9) / max(1 - score, 1e-9))
    return min(max(0.5 + logit / (2 * _WIDEST_LOGIT), 0.0), 1.0)


def fires(score: float) -> bool:
    """The one threshold that the app shows, whatever else a connection is sent."""
    return score > THRESHOLD


def figure(score: float) -> str:
    """Rounding never moves it across the threshold."""
    return f"{min(max(score, 0.51), 0.99) if fires(score) else score:.2f}"[1:]


def clickable(text: Content, about: str) -> Content:
    """A click on it runs the verb of that name."""
    return text.stylize(Style.from_meta({"verb": about}))


def tab_strip(names: Iterable[tuple[int | None, str]], chosen: Container[str]) -> Content:
    """Each name stands after its digit, if that works now, and a click on it runs the verb `Show NAME`."""
    tabs = (
        clickable(
            joined(
                plain(f"{digit or ' '} ", f"not bold {MUTED}"),
                plain(name, f"bold {ACCENT}" if name in chosen else f"not bold {MUTED}"),
            ),
            f"Show {name}",
        )
        for digit, name in names
    )
    return joined(*tabs, by="  ")
