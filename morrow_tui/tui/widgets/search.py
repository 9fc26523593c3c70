"""The search box above a table."""

from typing import ClassVar

from textual.binding import Binding, BindingType

from morrow_tui.tui.widgets.fields import LineField

SEARCH_KEY = Binding("slash", "search", "Search", key_display="/")


class Search(LineField):
    """Enter and down go to the table and keep the search. Esc clears it first."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "app.focus_next", show=False),
        Binding("escape", "give_up", "Clear", tooltip="Clear the search"),
    ]
    KEYS_TITLE = "In the search box"

    def __init__(self, hint: str) -> None:
        super().__init__(placeholder=f"/ {hint}")

    def action_give_up(self) -> None:
        self.value = ""
        self.screen.focus_next()
