"""What the Teach tab shows while no lesson is open."""

from textual.content import Content

from morrow_tui.tui.text import ACCENT, MUTED, hanging, joined, lines, paragraphs, plain

SUGGESTIONS = (
    "use pnpm, not npm",
    "when I ask for a recipe, give the quantities in grams",
    "be brief",
)
_STEPS = (
    ("Type", "a correction above, and press enter."),
    ("Check", "the prompts that it should fire on, and the near misses."),
    ("Approve", "with one key. Two gates test it, and it goes live."),
    (
        "Connect",
        "your assistant with `morrow connect`. Each prompt then gets only the rules that apply to it.",
    ),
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
