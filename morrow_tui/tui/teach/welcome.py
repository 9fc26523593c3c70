"""What the Teach tab shows while no lesson is open."""

from textual.content import Content

from morrow_tui.tui.text import ACCENT, MUTED, hanging, joined, lines, paragraphs, plain

SUGGESTIONS = (
    "use pnpm, not npm",
    "never force push to main",
    "my son is allergic to peanuts",
    "be brief",
)
_STEPS = (
    ("Type", "a correction above, and press enter."),
    ("Approve", "what it will do, with one key."),
    ("Connect", "your assistant with f2. The rules that you have can be imported there too."),
)


def welcome(width: int) -> Content:
    steps = [
        hanging(plain(f"{number}  {verb:<9}", f"bold {ACCENT}"), rest, width)
        for number, (verb, rest) in enumerate(_STEPS, 1)
    ]
    examples = [joined(plain("›  ", ACCENT), plain(text, "italic")) for text in SUGGESTIONS]
    return paragraphs(
        plain("Correct your assistant once.", "bold"),
        lines(*steps),
        lines(plain("For example", MUTED), *examples),
    )
