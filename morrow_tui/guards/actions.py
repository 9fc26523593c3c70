"""All that a tool call does: the programs that it runs and the files that it touches."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, islice, takewhile

import bracex

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.guards import shell_files, windows
from morrow_tui.guards.branches import add_branch
from morrow_tui.guards.program_run import ProgramRun
from morrow_tui.guards.shell import SimpleCommand, simple_commands
from morrow_tui.guards.shell_files import Touch
from morrow_tui.guards.wrappers import ASSIGNMENT, inner_commands

_MAX_DEPTH = 8
_MAX_RUNS = 5000
_MAX_FILE_BYTES = 4_000_000


class Actions:
    """Each touch has a normalised path: absolute, unless the call has no folder."""

    def __init__(self, call: ToolCall) -> None:
        self.runs: list[ProgramRun] = []
        self.touches: list[Touch] = []
        self._branch, self._folder = "", call.folder.replace("\\", "/")
        for path in call.reads:
            self._touch(Touch("read", path), self._folder)
        for change in call.changes:
            touch = Touch("delete" if change.deleted else "write", change.path, change.text, change.replaced)
            self._touch(touch, self._folder)
        if call.command:
            is_powershell = call.tool.lower() in ("powershell", "pwsh")
            self._script(windows.from_powershell(call.command) if is_powershell else call.command, None, 0)

    def _script(self, script: str, wrapper: ProgramRun | None, depth: int) -> None:
        folders: dict[tuple[int, ...], str] = {(): wrapper.folder if wrapper else self._folder}
        runs: dict[SimpleCommand | None, ProgramRun] = {}
        for command in simple_commands(script):
            shell = command.subshell
            folder = next(folders[shell[:n]] for n in range(len(shell), -1, -1) if shell[:n] in folders)
            text = ""
            if command.words:
                run = runs[command] = ProgramRun(
                    command.words, command, folder, wrapper, runs.get(command.upstream)
                )
                self._run(run, depth)
                text = shell_files.printed_text(run)
                if run.name in ("cd", "pushd", "set-location") and run.operands:
                    folders[shell] = _joined(folder, run.operands[-1])
            for path in command.inputs:
                self._touch(Touch("read", path), folder)
            for path, appends in command.outputs:
                if not path.startswith("/dev/") and path.lower() not in ("nul", "$null"):
                    self._touch(Touch("write", path, text, "" if appends else None), folder)

    def _run(self, run: ProgramRun, depth: int) -> None:
        if len(self.runs) >= _MAX_RUNS:
            return
        self.runs.append(run)
        if run.name == "git":
            self._branch = add_branch(run, self._branch)
        for touch in shell_files.touches(run):
            for path in _expanded(touch.path):
                self._touch(replace(touch, path=path), run.folder)
        for inner in inner_commands(run) if depth < _MAX_DEPTH else ():
            if isinstance(inner, str):
                self._script(inner, run, depth + 1)
            elif words := [*dropwhile(ASSIGNMENT.match, inner)]:
                run.command.variables += takewhile(ASSIGNMENT.match, inner)
                self._run(ProgramRun(words, run.command, run.folder, run, run.upstream), depth + 1)

    def _touch(self, touch: Touch, folder: str) -> None:
        if touch.path:
            self.touches.append(replace(touch, path=_joined(folder, touch.path)))


def added_lines(touch: Touch) -> list[str]:
    """Lines that were there before do not count, so that old code never blocks an edit beside it."""
    before = _content(touch.path) if touch.replaced is None else touch.replaced
    old: dict[str, int] = {}
    for line in before.splitlines():
        old[line.strip()] = old.get(line.strip(), 0) + 1
    added = []
    for line in touch.text.splitlines():
        if old.get(line.strip()):
            old[line.strip()] -= 1
        else:
            added.append(line)
    return added


def _content(path: str) -> str:
    try:
        if os.path.isabs(path) and os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(_MAX_FILE_BYTES)
    except OSError:
        pass
    return ""


def _expanded(path: str) -> Sequence[str]:
    try:
        return [*islice(bracex.iexpand(path, limit=100), 100)] if "{" in path and len(path) < 500 else [path]
    except bracex.ExpansionLimitException:
        return [path]


def _joined(folder: str, path: str) -> str:
    path = path.replace("\\", "/").replace("\0", "")
    for home in ("$HOME/", "${HOME}/", "~/"):
        path = os.path.expanduser("~/") + path[len(home) :] if path.startswith(home) else path
    has_drive = path[1:3] == ":/"
    return os.path.normpath(path if has_drive else os.path.join(folder, path.removeprefix("$PWD/"))).replace(
        "\\", "/"
    )
