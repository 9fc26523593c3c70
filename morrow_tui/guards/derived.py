"""A guard as it comes from a correction, with samples for both of its sides."""

from dataclasses import dataclass

from morrow_tui.domain import Guard


@dataclass(frozen=True)
class Derived:
    """The samples are commands, paths, lines of code or replies, by the guard's kind."""

    guard: Guard
    stops: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
