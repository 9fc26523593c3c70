"""The keys that work right now. Textual's own footer cuts a key in half when they do not all fit."""

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.keys import key_to_character
from textual.style import Style
from textual.widget import Widget

from morrow_tui.tui.text import ACCENT, joined, plain

_GAP = "  "
_ALWAYS_SHOWN = ("help", "setup")


class Footer(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda screen: self.refresh())

    def render(self) -> Content:
        first: dict[str, Binding] = {}
        for _, binding, enabled, _ in self.screen.active_bindings.values():
            if enabled and binding.show and not self._is_typed(binding):
                first.setdefault(binding.action, binding)
        right = joined(*(self._entry(first.pop(name)) for name in _ALWAYS_SHOWN if name in first), by=_GAP)
        left, room = Content(), self.size.width - right.cell_length
        for binding in first.values():
            if (longer := joined(left, self._entry(binding), by=_GAP)).cell_length + len(_GAP) <= room:
                left = longer
        return joined(left, " " * (room - left.cell_length), right)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def _is_typed(self, binding: Binding) -> bool:
        """Whether the box that has the focus would take the key as a character."""
        character = binding.key_display or key_to_character(binding.key) or ""
        focused = self.screen.focused
        return bool(focused and len(character) == 1 and focused.check_consume_key(binding.key, character))

    def _entry(self, binding: Binding) -> Content:
        text = joined(plain(self.app.get_key_display(binding), f"bold {ACCENT}"), binding.description, by=" ")
        return text.stylize(Style.from_meta({"key": binding.key}))
