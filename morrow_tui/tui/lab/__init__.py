"""The lab's tab, and the screen that asks whether a model obeys one lesson."""

from morrow_tui.tui.lab.obey import ObeyScreen
from morrow_tui.tui.lab.pane import LabPane

__all__ = ["LabPane", "ObeyScreen"]
