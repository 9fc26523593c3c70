"""The tabs, in order. Each is imported when it is first opened, which keeps the first frame quick."""

from dataclasses import dataclass
from importlib import import_module

from morrow_tui.tui.pane import Pane


@dataclass(frozen=True)
class TabSpec:
    name: str
    pane: str
    """`module:Class`."""

    @property
    def title(self) -> str:
        return self.name.capitalize()

    def load(self) -> type[Pane]:
        module, _, name = self.pane.partition(":")
        kind: type[Pane] = getattr(import_module(module), name)
        return kind


TABS = (TabSpec("teach", "morrow_tui.tui.pane:Pane"),)
