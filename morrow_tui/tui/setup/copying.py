"""Copying rules for an assistant that Morrow cannot connect to."""

from collections.abc import Callable, Iterator

import pyperclip
from textual.app import ComposeResult
from textual.widgets import Static

from morrow_tui.common.errors import MorrowError
from morrow_tui.common.text import counted
from morrow_tui.conversation import instructions
from morrow_tui.conversation.instructions import TARGETS, Pasteable
from morrow_tui.tui.dialogs import Dialog
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import Shell
from morrow_tui.tui.text import BAD, GOOD, MUTED, WARN, line, lines, paragraphs, plain
from morrow_tui.tui.widgets.panel import Panel

_THROUGH_TERMINAL = "If nothing pastes, your terminal forbids copying"


def copy(shell: Shell, text: str, then: Callable[[bool], object]) -> None:
    """Through the terminal, which also works over SSH, and through the system. `then` hears if that took it."""

    def work(job: Job) -> bool:
        try:
            pyperclip.copy(text)
        except (pyperclip.PyperclipException, OSError):
            return False
        return True

    shell.copy_to_clipboard(text)
    shell.jobs.run(work, then, group="clipboard")


def copy_prompt(shell: Shell, prompt: str, workspace: str) -> None:
    def ready(paste: Pasteable) -> None:
        def copied(surely: bool) -> None:
            said = f"Copied the prompt with {paste.summary}{'' if surely else f' {_THROUGH_TERMINAL}.'}"
            shell.tell(said, "warning" if paste.left_out else "information")

        copy(shell, paste.text, copied)

    shell.jobs.run(lambda job: instructions.prompt_with_rules(shell.morrow, prompt, workspace), ready)


class InstructionsDialog(Dialog):
    """Copies the live rules as it opens, and shows them with what did not fit."""

    def __init__(self, target: str = "chatgpt") -> None:
        super().__init__("Custom instructions", large=True)
        self._target = target
        self._said, self._text = Static(classes="intro"), Panel(classes="")

    def body(self) -> ComposeResult:
        yield self._said
        yield self._text

    def on_mount(self) -> None:
        self._load()

    def verbs(self) -> Iterator[Verb]:
        yield Key.RECIPIENT.does(self._next_target, "for another assistant")
        yield from super().verbs()

    def _next_target(self) -> None:
        names = list(TARGETS)
        self._target = names[(names.index(self._target) + 1) % len(names)]
        self._load()

    def _load(self) -> None:
        target, workspace = self._target, self.workspace
        self.jobs.run(
            lambda job: instructions.custom_instructions(self.morrow, workspace, target),
            self._loaded,
            group="load",
            failed=self._failed,
        )

    def _failed(self, error: MorrowError) -> None:
        self._said.update(plain(f"✗ {error}", BAD))

    def _loaded(self, paste: Pasteable) -> None:
        self.quoting([*paste.included, *paste.left_out])
        missing = [line(f"- {rule.rule}", WARN) for rule in paste.left_out]
        heading = f"▲ {counted(len(missing), 'rule')} did not fit in {paste.limit:,} characters:"
        self._text.show(
            paragraphs(lines(plain(heading, WARN), *missing) if missing else "", plain(paste.text))
        )
        if paste.text:
            copy(self.shell, paste.text, lambda surely: self._copied(paste, surely))
        else:
            self._said.update(
                plain("Nothing was copied." if missing else "No rule is live yet. Teach one first.")
            )

    def _copied(self, paste: Pasteable, surely: bool) -> None:
        target = TARGETS[self._target]
        self._said.update(
            lines(
                plain(f"✓ Copied {counted(len(paste.included), 'rule')} for {target.name}.", f"bold {GOOD}"),
                f"Paste into {target.place}.",
                plain("" if surely else f"{_THROUGH_TERMINAL}: select it below.", MUTED),
            )
        )
