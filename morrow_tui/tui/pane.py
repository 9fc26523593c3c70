"""The base of every tab."""

from typing import ClassVar

from textual.containers import Vertical

from morrow_tui.tui.messages import Handover
from morrow_tui.tui.shell import InShell


class Pane(InShell, Vertical):
    """Mounted when its tab is first opened."""

    HELP: ClassVar[str] = ""
    """A few sentences for the help screen, which lists the keys by itself."""
    FIRST_FOCUS: ClassVar[str] = "Table"
    """A selector for the widget that takes the focus when the tab is opened."""

    def reload(self) -> None:
        """Start a job that reads what the pane shows.

        Called when the tab is opened, and while it is open whenever any process changes the store or the
        settings, or the user changes workspace.
        """

    def receive(self, handover: Handover) -> None:
        """Take over what another tab has sent, once this one is open."""

    def take_focus(self) -> None:
        for widget in self.query(self.FIRST_FOCUS):
            if widget.focusable and all(node.display for node in widget.ancestors_with_self):
                self.screen.set_focus(widget)
                return
