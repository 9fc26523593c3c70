"""The full-screen app: its pages, the keys that work on all of them, and what happens at its start."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen

from morrow_tui.common import workspaces
from morrow_tui.common.settings import save_settings
from morrow_tui.morrow import Morrow
from morrow_tui.tui import themes
from morrow_tui.tui.desk import Desk, follow_with_heads
from morrow_tui.tui.dialogs import Choice, Dialog, Picker, Reader
from morrow_tui.tui.home.pane import HomePane
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb, shown_as
from morrow_tui.tui.pickers import choose_project, choose_writer
from morrow_tui.tui.setup.banner import Banner
from morrow_tui.tui.shell import POLL_SECONDS, Done, Pane, Shell
from morrow_tui.tui.text import ACCENT, MUTED, hanging, lines, paragraphs, plain
from morrow_tui.tui.widgets.bars import KeyBar, TopBar

if TYPE_CHECKING:
    from morrow_tui.tui.review.pane import ReviewPane

_SWITCH_SECONDS = 0.001
_PAGES = {
    "What matters": ("matters:MattersPane", Key.MATTERS.about),
    "History": ("audit:AuditPane", Key.HISTORY.about),
    "Chat": ("chat:ChatPane", "Chat: talk to a model, with your lessons"),
    "Facts": ("facts:FactsPane", "Facts: what Morrow knows about you"),
    "Lab": ("lab.pane:LabPane", "Lab: experiments and their results"),
}
"""Each is imported when it is first opened, which keeps the first frame quick."""
_HOME = "Home: correct, watch and revoke"
_NOT_COMMANDS = {key.about for key in (Key.OPEN, Key.BACK, Key.DOWN, Key.LEFT, Key.RIGHT, Key.PALETTE)}
_MOVING = (
    "Letters and digits are keys only outside a text box, and esc leaves one. Tab moves between panes, and arrows, "
    "j and k move in a list. A digit chooses what the screen numbers. Rows, tabs and keys can be clicked."
)


class _MainScreen(Screen[None]):
    AUTO_FOCUS = ""  # As a dialog closes, Textual would focus the first box, even on a page that is hidden.


class MorrowApp(Shell):
    TITLE = "Morrow"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, morrow: Morrow, workspace: str = "", *, demo: bool = False) -> None:
        """A `demo` fills the store with example lessons, and plays a conversation into it."""
        super().__init__(morrow, workspaces.normalise(workspace), demo=demo)
        self.desk = Desk(self)
        self._home, self._banner = HomePane(self.desk), Banner()
        self._panes: dict[str, Pane] = {"Home": self._home}
        self._stage = Container(self._home, id="stage")
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        saved = self.overview.settings.theme
        self.theme = saved if saved in self.available_themes else themes.DARK.name

    def run_to_end(self) -> int:
        """Run until the user quits and the last job has stopped. Returns the exit status."""
        # A keystroke hands the interpreter's lock back and forth many times, and a busy job keeps it this long.
        sys.setswitchinterval(_SWITCH_SECONDS)
        try:
            self.run()
        finally:
            self.board.wait()
        return self.return_code or 0

    @property
    def pane(self) -> Pane:
        return self._panes[self.page]

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return themes.FALLBACKS

    def compose(self) -> ComposeResult:
        pages = [(name, about) for name, (_, about) in _PAGES.items()]
        yield TopBar([("Home", _HOME), *pages, ("Setup", Key.SETUP.about)])
        yield self._banner
        yield self._stage
        yield KeyBar()

    def get_default_screen(self) -> Screen[None]:
        return _MainScreen(id="_default")

    def on_mount(self) -> None:
        self._home.take_focus()
        self.changed.subscribe(self, lambda _: self.pane.reload() if self.pane.is_mounted else None)

    def on_ready(self) -> None:
        if self.demo:
            self.query_one("#live").focus()
        self.check_store()
        self.set_interval(POLL_SECONDS, self.check_store)
        self.jobs.run(lambda job: Done(self.morrow.upkeep.tidy_up(), warns=True), self.report)
        self.jobs.run(self._warm_up)

    def go_to(self, page: str) -> Pane:
        if page not in self._panes:
            self._panes[page] = self._make(page)
            self._stage.mount(self._panes[page])
        self.page = page
        for name, pane in self._panes.items():
            pane.display = name == page
        if self.pane.is_mounted:
            self._enter()
        else:
            self.screen_stack[0].set_focus(None)
            self.pane.call_later(self._enter)
        return self.pane

    def open_sheet(self, *lesson_ids: str) -> None:
        self.clear_notifications()  # An earlier one would hide the gates.
        cast("ReviewPane", self.go_to("Review")).open(lesson_ids)

    def verbs(self) -> Iterator[Verb]:
        if isinstance(self.screen, Dialog):
            if self.screen.is_mounted:
                yield from self.screen.verbs()
            yield from self._stop_verb()
            yield Key.QUIT.does(self.exit)._replace(keys=("ctrl+q",))
            return
        if self.pane.is_mounted:
            yield from self.pane.verbs()
        yield from self._banner.verbs()
        if self.undos or self.jobs.running("change"):
            yield Key.UNDO.does(self.undo)
        yield from self._stop_verb()
        if self.page != "Home":
            yield Key.BACK.does(partial(self.go_to, "Home"), "home")
            yield Verb(_HOME, partial(self.go_to, "Home"))
        yield Key.CORRECT.does(self._correct, "")
        for page, (_, about) in _PAGES.items():
            key = next((key for key in Key if key.about == about), None)
            opens = partial(self.go_to, page)
            yield key.does(opens, None if self.page == "Home" else "") if key else Verb(about, opens)
        yield Key.SETUP.does(self._setup)
        yield Key.WRITER.does(partial(choose_writer, self))
        yield Key.PROJECT.does(partial(choose_project, self))
        yield Key.COPY_RULES.does(self._copy_rules)
        yield Verb(
            "Switch shadow mode, which logs but sends and stops nothing", partial(self.switch, "shadow")
        )
        yield Verb("Switch between light and dark", self._switch_theme)
        yield Verb("Choose any theme", self._choose_theme)
        yield Key.PALETTE.does(self._palette)
        yield Key.HELP.does(self._help)
        yield Key.QUIT.does(self.exit)

    def _stop_verb(self) -> Iterator[Verb]:
        if self.desk.writing or self.jobs.running("accept"):
            yield Key.STOP.does(self.desk.stop)

    def _make(self, page: str) -> Pane:
        module, _, name = (_PAGES[page][0] if page in _PAGES else "review.pane:ReviewPane").partition(":")
        make = getattr(import_module(f"morrow_tui.tui.{module}"), name)
        return cast(Pane, make(self.desk) if page in ("Review", "Chat") else make())

    def _enter(self) -> None:
        self.pane.take_focus()
        self.pane.reload()
        self.refresh_bindings()

    def _warm_up(self, job: Job) -> None:
        self.morrow.upkeep.warm_up()
        if not self.demo:
            return follow_with_heads(self)
        from morrow_tui.tui import demo

        project = self.workspace
        demo.furnish(self.morrow, project, job.progress)
        job.send(self.jobs.run, lambda job: demo.converse(self.morrow, project, job.cancel))

    def _correct(self) -> None:
        self.go_to("Home")
        self._home.correct(None)

    def _setup(self) -> None:
        from morrow_tui.tui.setup.menu import SetupMenu

        self.push_screen(SetupMenu())

    def _copy_rules(self) -> None:
        from morrow_tui.tui.setup.copying import InstructionsDialog

        self.push_screen(InstructionsDialog())

    def _switch_theme(self) -> None:
        self._set_theme((themes.LIGHT if self.current_theme.dark else themes.DARK).name)

    def _choose_theme(self) -> None:
        choices = [Choice(name, name) for name in self.available_themes]
        self.push_screen(Picker("Theme", choices, self._set_theme, current=self.theme))

    def _set_theme(self, name: str) -> None:
        self.theme = name
        self.change(lambda job: save_settings({"theme": name}))

    def _palette(self) -> None:
        """The pages come first, and a key that another verb has taken here is not shown."""
        verbs, taken = dict[str, Verb](), set[str]()
        for verb in self.verbs():
            if verb.about not in _NOT_COMMANDS:
                verbs.setdefault(verb.about, verb._replace(keys=()) if taken & {*verb.keys} else verb)
            taken.update(verb.keys)
        pages = [_HOME, *(about for _, about in _PAGES.values()), Key.SETUP.about]
        order = dict.fromkeys([*pages, *(key.about for key in Key), *verbs])
        choices = [
            Choice(name, name, "".join(map(shown_as, verbs[name].keys[:1])))
            for name in order
            if name in verbs
        ]
        self.push_screen(Picker("Commands", choices, lambda name: verbs[name].run()))

    def _help(self) -> None:
        here, about = {verb.about for verb in self.verbs()}, self.pane.HELP

        def section(title: str, keys: list[Key], width: int) -> Content:
            names = (plain(f"{' '.join(map(shown_as, key.keys)):>7}  ", f"bold {ACCENT}") for key in keys)
            return lines(
                plain(title, "bold"), *(hanging(n, k.about, width) for n, k in zip(names, keys, strict=True))
            )

        def text(width: int) -> Content:
            return paragraphs(
                about,
                section("Keys that work here", [key for key in Key if key.about in here], width),
                section("Keys that work elsewhere", [key for key in Key if key.about not in here], width),
                plain(_MOVING, MUTED),
            )

        self.push_screen(Reader(f"Help: {self.page}", text, large=True))
