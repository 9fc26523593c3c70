"""What the open tab is for, and every key."""

from collections.abc import Iterable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from morrow_tui.tui.dialogs.base import Dialog
from morrow_tui.tui.keys import bindings_in, own_bindings
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.text import ACCENT, joined, lines, paragraphs, plain
from morrow_tui.tui.widgets.panel import Panel

_MOVING = (
    "Letters and digits are keys only outside a text box: esc or tab leaves one. Digits open the tabs. "
    "Arrows, j and k move in a list. Rows, tabs, keys and the status line can be clicked."
)


class Help(Dialog[None]):
    def __init__(self, title: str, pane: Pane) -> None:
        super().__init__(f"Help: {title}", large=True)
        self._pane = pane

    def body(self) -> ComposeResult:
        groups: dict[str, list[Binding]] = {}
        for node, binding in bindings_in(self._pane):
            groups.setdefault(getattr(node, "KEYS_TITLE", "Keys"), []).append(binding)
        groups["Everywhere"] = list(own_bindings(self.app))
        panel = Panel(classes="")
        panel.show(paragraphs(self._pane.HELP, *map(self._section, groups, groups.values()), _MOVING))
        yield panel

    def _section(self, title: str, bindings: Iterable[Binding]) -> Content:
        keys: dict[str, list[str]] = {}
        for binding in bindings:
            keys.setdefault(binding.tooltip or binding.description, []).append(
                self.app.get_key_display(binding)
            )
        rows = (
            joined(plain(f"{' '.join(dict.fromkeys(names)):>9}  ", f"bold {ACCENT}"), meaning)
            for meaning, names in keys.items()
        )
        return lines(plain(title, "bold"), *rows)
