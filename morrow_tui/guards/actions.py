"""All that a tool call does: the programs that it runs and the files that it touches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

from morrow_tui.assistants.tool_calls import ToolCall, cell_code
from morrow_tui.guards import shell_files, source, windows
from morrow_tui.guards.expressions import alternatives
from morrow_tui.guards.git_runs import add_branch
from morrow_tui.guards.programs import ProgramRun, program
from morrow_tui.guards.project import MAX_MATCHES, Project, joined
from morrow_tui.guards.shell import MAX_CHARACTERS, SimpleCommand, TooLargeError, simple_commands
from morrow_tui.guards.shell_files import Touch
from morrow_tui.guards.wrappers import ASSIGNMENT, inner_commands, project_script

MAX_DEPTH = 12
MAX_RUNS = 5000
MAX_TOUCHES = 5000


class Actions:
    """Each touch has a normalised path: absolute, unless the call has no folder."""

    def __init__(self, call: ToolCall, project: Project) -> None:
        self.call, self.project = call, project
        self.folder = call.folder.replace("\\", "/")
        self.runs: list[ProgramRun] = []
        self.touches: list[Touch] = []
        self.unread = ""
        """Why a part of the call could not be read, if it could not."""
        self.switched_to = ""
        """The branch that it leaves checked out, if it changes that."""
        self._scripts: set[str] = set()
        is_too_long = sum(len(change.text) for change in call.changes) > MAX_CHARACTERS
        try:
            for path in call.reads:
                self._touch_all(Touch("read", path), self.folder)
            for change in call.changes:
                act: shell_files.Act = "delete" if change.deleted else "write"
                text = "" if is_too_long else change.text
                self._touch(Touch(act, change.path, text, change.replaced, change.created), self.folder)
            if is_too_long:
                raise TooLargeError(f"it writes more than {MAX_CHARACTERS:,} characters")
            if call.powershell or windows.looks_like_powershell(call.command):
                self._script(windows.from_powershell(call.command), None, 0)
            elif call.command:
                self._script(call.command, None, 0)
        except TooLargeError as error:
            self.unread = str(error)

    def before(self, touch: Touch) -> str:
        """The whole file as it is now. Of a notebook, its code."""
        text = "" if touch.created else self.project.text(touch.path)
        return cell_code(text) if touch.path.endswith(".ipynb") else text

    def after(self, touch: Touch) -> str:
        """The whole file as it would be. Where the edit cannot be placed, its text is taken to go at the end."""
        if touch.act == "delete":
            return ""
        if touch.replaced is None:
            return touch.text
        before = self.before(touch)
        if touch.replaced and touch.replaced in before:
            return before.replace(touch.replaced, touch.text, 1)
        return "\n".join(filter(None, (before, touch.text)))

    def added(self, touch: Touch) -> list[str]:
        """Lines that were there before do not count, so that old code never blocks an edit beside it."""
        return _beyond(touch.text, self.before(touch) if touch.replaced is None else touch.replaced)

    def removed(self, touch: Touch) -> list[str]:
        if touch.output:
            return []
        whole = touch.replaced is None or touch.act == "delete"
        return _beyond(self.before(touch) if whole else touch.replaced or "", touch.text)

    def lines(self, touch: Touch) -> list[source.SourceLine]:
        """The added lines, each parted into code and comment."""
        return source.added_lines(touch.path, self.after(touch), touch.text, self.added(touch))

    def creates(self, touch: Touch) -> bool:
        if touch.created is not None:
            return touch.created
        return touch.act == "write" and not (touch.replaced or self.project.exists(touch.path))

    def _script(self, script: str, wrapper: ProgramRun | None, depth: int, *, scripted: bool = False) -> None:
        folders: dict[tuple[int, ...], str] = {(): wrapper.folder if wrapper else self.folder}
        runs: dict[SimpleCommand | None, ProgramRun] = {}
        for command in simple_commands(script):
            shell = command.subshell
            folder = next(folders[shell[:n]] for n in range(len(shell), -1, -1) if shell[:n] in folders)
            text, run = "", None
            if command.words:
                run = ProgramRun(
                    command.words, command, folder, wrapper, runs.get(command.upstream), scripted
                )
                runs[command] = run
                self._run(run, depth)
                text = shell_files.printed_text(run)
                if run.name in ("cd", "pushd", "set-location"):
                    folders[shell] = joined(folder, run.operands[-1] if run.operands else "~")
            for path in command.inputs:
                self._touch(Touch("read", path, run=run), folder)
            for path, appends in command.outputs:
                if not path.startswith("/dev/") and path.lower() not in ("nul", "$null"):
                    self._touch(
                        Touch("write", path, text, "" if appends else None, run=run, output=not text), folder
                    )

    def _run(self, run: ProgramRun, depth: int) -> None:
        if len(self.runs) >= MAX_RUNS:
            raise TooLargeError(f"it runs more than {MAX_RUNS:,} commands")
        if depth > MAX_DEPTH:
            raise TooLargeError(f"its commands are nested more than {MAX_DEPTH} deep")
        self.runs.append(run)
        for option in program(run.name).folder_options:
            for folder in run.options.get(option, ()):
                # After a subcommand of Git, `-C` means something else.
                if (
                    run.name != "git"
                    or option not in run.words
                    or run.subcommand not in run.words[: run.words.index(option)]
                ):
                    run.folder = joined(run.folder, folder)
        if run.name == "git":
            if "--work-tree" not in run.options:
                for store in run.options.get("--git-dir", ()):
                    run.folder = joined(run.folder, store).removesuffix("/.git")
            self.switched_to = add_branch(run, self.switched_to, self.project)
        for touch in shell_files.touches(run, self.project):
            self._touch_all(replace(touch, run=run), run.folder)
        for inner in inner_commands(run):
            if isinstance(inner, str):
                self._script(inner, run, depth + 1)
            elif words := [*dropwhile(ASSIGNMENT.match, inner)]:
                run.command.variables += takewhile(ASSIGNMENT.match, inner)
                self._run(ProgramRun(words, run.command, run.folder, run, run.upstream), depth + 1)
        script = project_script(run, self.project)
        if script and script not in self._scripts:
            self._scripts.add(script)
            self._script(script, run, depth + 1, scripted=True)

    def _touch_all(self, touch: Touch, folder: str) -> None:
        """For a word of a command, which may stand for many files."""
        for word in alternatives(touch.path) if len(touch.path) < 500 else [touch.path]:
            for path in self._expanded(joined(folder, word)) if word else ():
                self._touch(replace(touch, path=path), "")

    def _expanded(self, path: str) -> Sequence[str]:
        if "*" not in path and "?" not in path:
            return [path]
        found = self.project.matching(path)
        if len(found) > MAX_MATCHES:
            raise TooLargeError(f"a wildcard in it stands for more than {MAX_MATCHES:,} files")
        # A search also looks further down, where `.env*` would find `.env`.
        return found or [*dict.fromkeys((path, path.rstrip("*").removesuffix("/") or "/"))]

    def _touch(self, touch: Touch, folder: str) -> None:
        if len(self.touches) >= MAX_TOUCHES:
            raise TooLargeError(f"it touches more than {MAX_TOUCHES:,} files")
        # What a project's own script does to its files is the sanctioned way to change them.
        if touch.path and not (touch.run and touch.run.scripted):
            self.touches.append(replace(touch, path=joined(folder, touch.path)))


def _beyond(text: str, other: str) -> list[str]:
    """The lines of the text that the other lacks, whatever their indentation."""
    left, found = Counter(map(str.strip, other.splitlines())), []
    for line in text.splitlines():
        left[line.strip()] -= 1
        if left[line.strip()] < 0:
            found.append(line)
    return found
