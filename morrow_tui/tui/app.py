"""The full-screen app: tabs, the keys that work everywhere, and what happens at start."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static, Tab, Tabs

from morrow_tui.common import workspaces
from morrow_tui.morrow import Morrow
from morrow_tui.tui import themes
from morrow_tui.tui.commands import Commands
from morrow_tui.tui.dialogs.help import Help
from morrow_tui.tui.dialogs.workspaces import choose_workspace
from morrow_tui.tui.keys import bindings_in, own_bindings
from morrow_tui.tui.messages import Handover, OpenLesson, StartCorrection, TryPrompt
from morrow_tui.tui.pane import Pane
from morrow_tui.tui.setup.banner import Banner
from morrow_tui.tui.shell import Shell
from morrow_tui.tui.tabs import TABS, TabSpec
from morrow_tui.tui.text import joined, plain
from morrow_tui.tui.widgets.footer import Footer
from morrow_tui.tui.widgets.status import StatusLine
from morrow_tui.upkeep.tasks import Overview

_POLL_SECONDS = 0.7
_SWITCH_SECONDS = 0.001
_ROOMY = 100


class MorrowApp(Shell):
    TITLE = "Morrow"
    CSS_PATH = ["app.tcss", "panes.tcss"]  # noqa: RUF012
    COMMANDS = {Commands}  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1,question_mark", "help", "Help", tooltip="Show this tab's keys"),
        Binding("f2,0", "setup", "Setup", tooltip="Connect an assistant, import, export and settings"),
        Binding("f3", "open_notice", "Notice", show=False, tooltip="Open the notice under the tabs"),
        Binding("ctrl+n", "step_tab(1)", "Next tab"),
        Binding("ctrl+b", "step_tab(-1)", "Previous tab", show=False),
        Binding("ctrl+o", "choose_writer", "Writer", show=False, tooltip="Choose who writes the examples"),
        Binding("ctrl+g", "choose_workspace", "Project", show=False, tooltip="Go to another project"),
        Binding(
            "C", "copy_rules", "Copy rules", show=False, tooltip="Copy the rules for ChatGPT or Claude.ai"
        ),
        Binding("ctrl+t", "toggle_theme", "Theme", show=False, tooltip="Switch between light and dark"),
        Binding("ctrl+p", "command_palette", "Commands", show=False, tooltip="Open the command palette"),
        Binding("ctrl+q", "quit", "Quit", show=False, priority=True, tooltip="Quit. Drafts are kept"),
        *(Binding(str(at + 1), f"tab_at({at})", show=False) for at in range(9)),
    ]

    def __init__(
        self, morrow: Morrow, workspace: str = "", tabs: Sequence[TabSpec] = TABS, *, demo: bool = False
    ) -> None:
        """A `demo` fills the store with the example lessons, and opens on a prompt that two of them fire on."""
        super().__init__(morrow, workspaces.normalise(workspace))
        self.demo = demo
        self._specs = {spec.name: spec for spec in tabs}
        self._panes: dict[str, Pane] = {}
        self.tab = ""
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.overview = Overview(settings=morrow.settings)
        saved = self.overview.settings.theme
        self.theme = self._saved_theme = saved if saved in self.available_themes else themes.DARK.name

    def run_to_end(self) -> int:
        """Run until the user quits and the last job has stopped. Returns the exit status."""
        # A keystroke hands the interpreter's lock back and forth many times, and a busy job keeps it this long.
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            self.run()
        finally:
            self.wait_for_jobs()
        return self.return_code or 0

    @property
    def pane(self) -> Pane:
        return self._panes[self.tab]

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return themes.FALLBACKS

    def compose(self) -> ComposeResult:
        self._tabs = Tabs(*(Tab(self._label(name), id=name) for name in self._specs))
        self._tabs.can_focus = False
        self._stage = Container(id="stage")
        with Horizontal(id="top"):
            yield Static("◒ Morrow", id="brand")
            yield self._tabs
        self._banner = Banner()
        yield self._banner
        yield self._stage
        yield StatusLine()
        yield Footer()

    async def on_mount(self) -> None:
        await self.open_tab("try" if self.demo else next(iter(self._specs)))
        self.changed.subscribe(self, self._store_changed)
        self.theme_changed_signal.subscribe(self, lambda theme: self._save_theme())

    def on_ready(self) -> None:
        self.check_store()
        self.set_interval(_POLL_SECONDS, self.check_store)
        self.jobs.run(lambda job: self.morrow.upkeep.tidy_up(), self._tidied)
        self.jobs.run(lambda job: self.morrow.upkeep.warm_up(demo=self.demo, cancel=job.cancel), self._warm)

    def on_resize(self) -> None:
        self.call_later(self._relabel)

    @on(OpenLesson)
    @on(StartCorrection)
    @on(TryPrompt)
    async def hand_over(self, handover: Handover) -> None:
        (await self.open_tab(handover.TAB)).receive(handover)

    async def open_tab(self, name: str) -> Pane:
        if name not in self._panes:
            self._panes[name] = self._specs[name].load()()
            await self._stage.mount(self._panes[name])
        if name != self.tab:
            self.tab = name
            with self._tabs.prevent(Tabs.TabActivated):
                self._tabs.active = name
            for other, pane in self._panes.items():
                pane.display = other == name
            self.pane.take_focus()
            # The first poll loads the first tab, after the first frame.
            if self.overview.changes >= 0 or self.fault:
                self.pane.reload()
        return self.pane

    async def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        if event.tabs is self._tabs and event.tab.id == self._tabs.active:
            await self.open_tab(self._tabs.active)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return len(self.screen_stack) == 1 or action not in (
            "help",
            "step_tab",
            "tab_at",
            "copy_rules",
            "setup",
            "open_notice",
        )

    async def action_tab_at(self, position: int) -> None:
        if position < len(self._specs):
            await self.open_tab(list(self._specs)[position])

    async def action_step_tab(self, step: int) -> None:
        await self.action_tab_at((list(self._specs).index(self.tab) + step) % len(self._specs))

    def action_help(self) -> None:
        self.push_screen(Help(self._specs[self.tab].title, self.pane))

    def action_toggle_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name

    def action_choose_writer(self) -> None:
        from morrow_tui.tui.dialogs.models import choose_writer

        choose_writer(self)

    def action_setup(self) -> None:
        from morrow_tui.tui.setup.menu import SetupMenu

        self.push_screen(SetupMenu())

    def action_open_notice(self) -> None:
        self._banner.open()

    def action_copy_rules(self) -> None:
        from morrow_tui.tui.setup.copying import InstructionsDialog

        self.push_screen(InstructionsDialog())

    def action_choose_workspace(self) -> None:
        choose_workspace(self)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        if screen is not self.screen_stack[0]:
            return
        title = self._specs[self.tab].title
        commands: dict[str, tuple[str, Callable[[], object]]] = {}
        for node, binding in [*bindings_in(self.pane), *((self, b) for b in own_bindings(self))]:
            action = binding.action.partition("(")[0]
            if action != "command_palette" and (node is self or node.check_action(action, ())):
                name = f"{'App' if node is self else title}: {binding.tooltip or binding.description}"
                run = partial(self.run_action, binding.action, node)
                commands.setdefault(name, (self.get_key_display(binding), run))
        for at, spec in enumerate(self._specs.values()):
            commands[f"Go to {spec.title}"] = (str(at + 1), partial(self.open_tab, spec.name))
        commands["App: Choose any theme"] = ("", self.search_themes)
        commands["App: Switch shadow mode, which logs but sends and stops nothing"] = ("", self.toggle_shadow)
        yield from (SystemCommand(name, *rest) for name, rest in commands.items())

    def _label(self, name: str) -> Content:
        waiting = self.overview.drafts + self.overview.fact_questions if name == "inbox" else 0
        at, roomy = list(self._specs).index(name), self.size.width >= _ROOMY
        number = plain(f"{at + 1} " if roomy else "¹²³⁴⁵⁶⁷⁸⁹"[at], "not bold")
        return joined(number, self._specs[name].title, f" ({waiting})" if waiting else "")

    def _relabel(self) -> None:
        for tab in self.screen_stack[0].query("#top Tab").results(Tab):
            tab.label = self._label(str(tab.id))

    def _store_changed(self, overview: Overview) -> None:
        self._relabel()
        self.pane.reload()

    def _warm(self, first_prompt: str) -> None:
        if first_prompt and self.tab == TryPrompt.TAB:
            self.post_message(TryPrompt(first_prompt))
        self.check_store()

    def _save_theme(self) -> None:
        if self.theme != self._saved_theme:
            self._saved_theme = self.theme
            self.save_settings({"theme": self.theme})

    def _tidied(self, warning: str) -> None:
        if warning:
            self.tell(warning, severity="warning")
