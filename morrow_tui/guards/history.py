"""What has been said and done in a conversation, and the questions that a check asks of it."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.command_patterns import fits
from morrow_tui.guards.expressions import fits_globs
from morrow_tui.guards.programs import ProgramRun
from morrow_tui.guards.project import Project, inside, relative

Since = Literal["start", "turn", "commit"]
_UNSTAGING = ("commit", "reset", "restore", "stash", "rm")
_IDLE = frozenset(("--help", "--version", "--collect-only", "--listTests"))
"""With one of these, a program has not done its work."""


@dataclass(eq=False)
class Step:
    """A message of the user's, a final reply of the assistant's, or a call that was let through."""

    kind: Literal["user", "reply", "call"]
    text: str = ""
    call: ToolCall = field(default_factory=ToolCall)
    state: Literal["started", "done", "failed"] = "done"
    actions: Actions | None = None
    """The call as it was read when it was judged. Without it, it is read when a check first needs it."""


class Deed(NamedTuple):
    """One program run, or one file read or changed."""

    position: tuple[int, int]
    """The step, and the place among its commands."""
    step: Step
    run: ProgramRun | None = None
    act: str = ""
    path: str = ""


class History:
    """Steps are only ever added, so each question is answered from where it last left off."""

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self.steps = [*steps]
        self.hears_results = False
        """Whether the host says how calls end. If not, a call that was let through is taken to have succeeded."""
        self._deeds: list[Deed] = []
        self._read = 0
        self._answers: dict[Hashable, tuple[int, list[Deed]]] = {}

    def said(self, kind: Literal["user", "reply"]) -> list[str]:
        return [step.text for step in self.steps if step.kind == kind]

    def succeeded(self, step: Step) -> bool:
        return step.state == "done" or (step.state == "started" and not self.hears_results)

    def read(self) -> None:
        """Work out what the new steps did, and let go of the rest of them."""
        project = Project()
        for at, step in enumerate(self.steps[self._read :], self._read):
            if step.kind == "call":
                self._deeds += _deeds(at, step, step.actions or Actions(step.call, project))
                step.actions = None
        self._read = len(self.steps)

    def deeds(self, question: Hashable, test: Callable[[Deed], bool]) -> list[Deed]:
        """Those that pass the test, oldest first. `question` names the test."""
        self.read()
        seen, found = self._answers.get(question, (0, []))
        found += filter(test, self._deeds[seen:])
        self._answers[question] = (len(self._deeds), found)
        return found


class Hindsight:
    """All that comes before one command: the conversation, and the earlier commands of the same call."""

    def __init__(self, history: History, actions: Actions, run: ProgramRun | None, root: str) -> None:
        self._history, self._root = history, root
        now = len(history.steps)
        end = (now, actions.runs.index(run) if run in actions.runs else -1)
        self._in_this_call = [deed for deed in _deeds(now, Step("call"), actions) if deed.position < end]

    def ran(self, patterns: Sequence[str], since: Since = "start", *, succeeded: bool = True) -> bool:
        last = next(self._runs(patterns, succeeded), None)
        return last is not None and last.position > self._start(since)

    def changed(self, globs: Sequence[str], since: Since = "start") -> list[str]:
        """Files of the project, as paths from its top."""
        start = self._start(since)
        paths = [relative(deed.path, self._root) for deed in self._changes(globs) if deed.position > start]
        return [*dict.fromkeys(reversed(paths))]

    def was_read(self, globs: Sequence[str]) -> bool:
        return any(self._history.succeeded(deed.step) for deed in self._files(("read",), globs))

    def due(self, patterns: Sequence[str], globs: Sequence[str], since: Since) -> bool:
        """Whether such a file has changed, and no such command has succeeded after it."""
        change = next(self._changes(globs), None)
        if change is None or change.position < self._start(since):
            return False
        run = next(self._runs(patterns, succeeded=True), None)
        return run is None or run.position < change.position

    def adds(self) -> list[ProgramRun]:
        """The `git add` commands whose files still wait, though Git may not show it, as when they are replayed."""
        start = next(self._runs([f"git {name}" for name in _UNSTAGING], succeeded=True), None)
        found = self._runs(["git add"], succeeded=True)
        return [d.run for d in found if d.run and (start is None or d.position > start.position)]

    def _start(self, since: Since) -> tuple[int, int]:
        if since == "commit":
            commit = next(self._runs(["git commit"], succeeded=True), None)
            return commit.position if commit else (-1, 0)
        steps = self._history.steps if since == "turn" else []
        return next(((at, 0) for at in reversed(range(len(steps))) if steps[at].kind == "user"), (-1, 0))

    def _runs(self, patterns: Sequence[str], succeeded: bool) -> Iterator[Deed]:
        def test(deed: Deed) -> bool:
            run = deed.run
            return run is not None and any(
                fits(run, pattern) and all(option in pattern for option in _IDLE.intersection(run.options))
                for pattern in patterns
            )

        found = self._newest_first(("run", *patterns), test)
        return (deed for deed in found if not succeeded or self._history.succeeded(deed.step))

    def _changes(self, globs: Sequence[str]) -> Iterator[Deed]:
        # A command line that failed may well have changed its files first.
        found = self._files(("write", "delete"), globs)
        return (deed for deed in found if self._history.succeeded(deed.step) or deed.step.call.command)

    def _files(self, acts: tuple[str, ...], globs: Sequence[str]) -> Iterator[Deed]:
        root = self._root

        def test(deed: Deed) -> bool:
            return (
                deed.act in acts and inside(deed.path, root) and fits_globs(relative(deed.path, root), globs)
            )

        return self._newest_first((acts, root, *globs), test)

    def _newest_first(self, question: Hashable, test: Callable[[Deed], bool]) -> Iterator[Deed]:
        yield from filter(test, reversed(self._in_this_call))
        yield from reversed(self._history.deeds(question, test))


def _deeds(at: int, step: Step, actions: Actions) -> list[Deed]:
    places = {run: place for place, run in enumerate(actions.runs)}
    found = [Deed((at, place), step, run) for run, place in places.items()]
    for touch in actions.touches:
        if touch.act != "name" and not touch.output:
            found.append(
                Deed((at, places[touch.run] if touch.run else -1), step, None, touch.act, touch.path)
            )
    return sorted(found, key=lambda deed: deed.position)
