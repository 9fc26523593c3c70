"""Morrow: correct your AI assistant once. Only the names in `__all__` are public."""

# Not imported from `typing`, which would slow every hook down.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from morrow_tui.common.errors import MorrowError
    from morrow_tui.connect.wrapping import wrap
    from morrow_tui.morrow import Check, Fact, Lesson, Morrow, Selection

__all__ = ["Check", "Fact", "Lesson", "Morrow", "MorrowError", "Selection", "wrap"]
__version__ = "0.3.0"

_HOMES = {
    "Check": "morrow",
    "Fact": "morrow",
    "Lesson": "morrow",
    "Morrow": "morrow",
    "MorrowError": "common.errors",
    "Selection": "morrow",
    "wrap": "connect.wrapping",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
