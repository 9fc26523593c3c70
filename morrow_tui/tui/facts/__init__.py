"""The Facts tab."""

from morrow_tui.tui.facts.pane import FactsPane

__all__ = ["FactsPane"]
