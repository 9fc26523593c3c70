"""The Setup screen: everything that is set once, with how it stands now."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from morrow_tui.connect.hooks.setup import HostStatus
from morrow_tui.scopes import scope_name
from morrow_tui.tui.dialogs import Dialog, Field, Form, typed_path
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.pickers import choose_project, choose_writer, with_writer
from morrow_tui.tui.setup import connecting, importing, notices, sharing
from morrow_tui.tui.setup.copying import InstructionsDialog
from morrow_tui.tui.setup.proposition import Proposition, propose, show
from morrow_tui.tui.text import ACCENT, GOOD, MUTED, WARN, line, plain
from morrow_tui.tui.widgets.table import Column, Table

_CHATS = "A ChatGPT or Claude.ai export, a transcript, or a folder. Empty for Claude Code's and Codex's own"


@dataclass(frozen=True)
class MenuItem:
    name: str
    state: Content
    about: str
    run: Callable[[], object]


class SetupMenu(Dialog):
    def __init__(self) -> None:
        super().__init__("Setup")
        self._headings: dict[str, str] = {}
        self._about = Static(id="about")
        self._table: Table[MenuItem] = Table(
            Column("", lambda item: plain(self._headings.get(item.name, ""), f"bold {ACCENT}"), width=8),
            Column("", lambda item: item.name, width=20),
            Column("", lambda item: item.state),
            key=lambda item: item.name,
        )

    def body(self) -> ComposeResult:
        yield self._table
        yield self._about

    def on_mount(self) -> None:
        self.shell.changed.subscribe(self, lambda overview: self._load())
        self.shell.noticed.subscribe(self, lambda _: self._load())
        self._load()

    def on_table_highlighted(self) -> None:
        self._about.update(plain(self._table.current.about if self._table.current else "", MUTED))

    def verbs(self) -> Iterator[Verb]:
        if item := self._table.current:
            yield Key.OPEN.does(item.run, "choose")
        if self.shell.undos:
            yield Key.UNDO.does(self.shell.undo)
        yield from super().verbs()

    def _load(self) -> None:
        self.jobs.run(lambda job: self._sections(), self._loaded, group="load")

    def _loaded(self, sections: dict[str, list[MenuItem]]) -> None:
        self._headings = {items[0].name: heading for heading, items in sections.items() if items}
        self._table.show([item for items in sections.values() for item in items])

    def _sections(self) -> dict[str, list[MenuItem]]:
        found = sorted(connecting.known_assistants(self.workspace), key=lambda each: not each.installed)
        hooked = [] if self.shell.demo else [self._assistant(each) for each in found if each.installed]
        absent = [] if self.shell.demo else [self._assistant(each) for each in found if not each.installed]
        waiting = [
            *notices.waiting(
                self.morrow, self.workspace, [], has_questions=bool(self.shell.overview.fact_questions)
            ),
            *notices.slow_ones(self.morrow, self.workspace),
        ]
        return {
            "Offers": [self._notice(notice) for notice in waiting],
            "Connect": [*hooked, *self._without_hooks(), *absent],
            "Import": [*self._imports()],
            "Export": [*self._exports()],
            "Settings": [*self._settings()],
        }

    def _notice(self, notice: notices.Notice) -> MenuItem:
        run = partial(notice.open, self.shell)
        return MenuItem(
            notice.name, line(notice.headline, WARN), "Shows what would change, and asks you.", run
        )

    def _assistant(self, assistant: HostStatus) -> MenuItem:
        if assistant.outdated:
            state, about, plan = (
                plain("▲ lacks some hooks", WARN),
                "Adds the missing hooks.",
                connecting.connection,
            )
        elif connecting.is_connected(assistant):
            state, about, plan = (
                plain("● connected", GOOD),
                "Press enter to disconnect it.",
                connecting.disconnection,
            )
        else:
            state = plain("○ found on this machine") if assistant.installed else plain("not found", MUTED)
            about, plan = "Gives it your rules, and lets your lessons stop its calls.", connecting.connection
        load = partial(plan, self.morrow, assistant, self.workspace)
        return MenuItem(assistant.title, state, about, partial(propose, self.shell, load))

    def _without_hooks(self) -> Iterator[MenuItem]:
        yield MenuItem(
            "ChatGPT, Claude.ai",
            plain("copy your rules", MUTED),
            "They have no hooks, so paste your rules in as custom instructions.",
            lambda: self.app.push_screen(InstructionsDialog()),
        )
        kept = self.morrow.rule_block.files(self.workspace)
        yield MenuItem(
            "Any other tool",
            _kept_in(kept, "keep your rules in AGENTS.md"),
            "Keeps a marked block current, for tools that only read a rule file.",
            partial(self._with_file, sharing.agents_block, bool(kept), "~/.codex/AGENTS.md"),
        )

    def _imports(self) -> Iterator[MenuItem]:
        morrow, workspace = self.morrow, self.workspace
        names = ", ".join(path.name for path in morrow.rule_files.found(workspace))
        field = Field("A rule file, or a folder that has some", workspace if names else "", "CLAUDE.md")
        ask = partial(
            self._ask_path, "Import rule files", field, lambda path: importing.rule_files(morrow, [str(path)])
        )
        yield MenuItem(
            "Rule files",
            line(names) if names else plain("CLAUDE.md, AGENTS.md, Cursor rules", MUTED),
            "Turns each rule into a lesson. The files stay as they are.",
            partial(with_writer, self.shell, ask),
        )
        yield MenuItem(
            "Past chats",
            plain("find your corrections", MUTED),
            "Reads them on this machine, and offers your corrections as drafts.",
            partial(with_writer, self.shell, self._find_corrections),
        )
        field = Field("The pack's file", "", "lessons.json")
        yield MenuItem(
            "A pack",
            plain("lessons that Morrow exported", MUTED),
            "Shows its lessons, and asks you.",
            partial(
                self._ask_path, "Import a pack", field, lambda path: importing.pack(morrow, path, workspace)
            ),
        )

    def _exports(self) -> Iterator[MenuItem]:
        kept = self.morrow.team.file_of(self.workspace)
        in_project = os.path.isabs(self.workspace)
        yield MenuItem(
            "To your team" if in_project else "To another machine",
            _kept_in([kept] if kept else [], "one file, kept current"),
            "Whoever has the file is told what changed, and accepts it with one key.",
            partial(self._with_file, sharing.team_file, bool(kept), "a file in a folder that is synced"),
        )
        yield MenuItem(
            "To a pack",
            plain("a copy, written once", MUTED),
            "A .md file gets the rules alone.",
            self._export,
        )

    def _settings(self) -> Iterator[MenuItem]:
        shell, settings = self.shell, self.morrow.settings
        about = "Who turns a correction into a lesson. The bank needs no model."
        yield MenuItem("Writer", line(settings.writer or "bank"), about, partial(choose_writer, shell))
        state = plain("● on", WARN) if settings.shadow else plain("off")
        about = "Sends and stops nothing, and shows in Live what would have been."
        yield MenuItem("Shadow mode", state, about, partial(shell.switch, "shadow"))
        about = "The project whose lessons you see and teach, beside the global ones."
        yield MenuItem("Project", line(scope_name(self.workspace)), about, partial(choose_project, shell))

    def _with_file(self, plan: Callable[..., Proposition], is_kept: bool, example: str) -> None:
        """A project has a usual place for the file. Elsewhere the user names one."""
        load = partial(plan, self.morrow, self.workspace)
        if is_kept or os.path.isabs(self.workspace):
            propose(self.shell, load)
        else:
            self._ask_path("Which file?", Field("The file to keep current", "", example), load)

    def _ask_path(self, title: str, field: Field, load: Callable[[Path], Proposition]) -> None:
        self.app.push_screen(
            Form(
                title,
                [field],
                lambda text: load(typed_path(text)),
                verb="next",
                then=partial(show, self.shell),
            )
        )

    def _find_corrections(self) -> None:
        def find(text: str) -> Proposition:
            return importing.past_corrections(self.morrow, typed_path(text) if text.strip() else None)

        self.app.push_screen(
            Form("Find corrections", [Field(_CHATS)], find, verb="next", then=partial(show, self.shell))
        )

    def _export(self) -> None:
        morrow, workspace = self.morrow, self.workspace
        form = Form(
            f"Export the lessons of {scope_name(workspace)}" if workspace else "Export the global lessons",
            [Field("A new file: .json, .jsonl or .md", "lessons.json")],
            lambda text: importing.export(morrow, typed_path(text), workspace),
            verb="export",
        )
        self.app.push_screen(form)


def _kept_in(paths: Sequence[Path], otherwise: str) -> Content:
    return line(f"● {', '.join(path.name for path in paths)}", GOOD) if paths else plain(otherwise, MUTED)
