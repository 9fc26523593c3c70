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


TABS = (
    TabSpec("teach", "morrow_tui.tui.teach.pane:TeachPane"),
    TabSpec("try", "morrow_tui.tui.workbench.pane:TryPane"),
    TabSpec("lessons", "morrow_tui.tui.lessons.pane:LessonsPane"),
    TabSpec("activity", "morrow_tui.tui.activity.pane:ActivityPane"),
    TabSpec("chat", "morrow_tui.tui.chat.pane:ChatPane"),
    TabSpec("inbox", "morrow_tui.tui.inbox:InboxPane"),
    TabSpec("audit", "morrow_tui.tui.audit:AuditPane"),
    TabSpec("facts", "morrow_tui.tui.facts:FactsPane"),
    TabSpec("lab", "morrow_tui.tui.lab:LabPane"),
)
