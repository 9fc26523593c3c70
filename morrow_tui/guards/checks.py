"""A guard's check: a short Python program, run in Monty's sandbox on what its patterns have matched.

Each run gets a fresh interpreter in a worker process. It has no files, no network and no clock, and reaches
the conversation and the project only through the functions of `_Host`.
"""

import atexit
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

from morrow_tui.common.errors import InputError, MorrowError
from morrow_tui.common.text import one_line
from morrow_tui.guards import git_runs, source
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.command_patterns import fits, has_option
from morrow_tui.guards.expressions import fits_globs
from morrow_tui.guards.history import Hindsight, History, Since
from morrow_tui.guards.programs import ProgramRun, program
from morrow_tui.guards.project import inside, joined, relative
from morrow_tui.guards.shell_files import Touch
from morrow_tui.guards.wrappers import package_scripts, recipes

if TYPE_CHECKING:
    from pydantic_monty import Monty

MAX_SECONDS = 1.0
MAX_MEMORY = 64 * 2**20
MAX_QUESTIONS = 20_000

Subject = ProgramRun | Touch | str | None
"""What a check is called with: a command, a file, a final reply, or with None the call itself."""

# A program is given only the parts that it names, since each is compiled again for every call.
_HELPERS = {
    "json": "import json",
    "re": "import re",
    "deny": 'def deny(reason=""): return ["deny", str(reason)]',
    "ask": 'def ask(reason=""): return ["ask", str(reason)]',
    # Monty makes a list of a generator expression, which its own `next` then refuses.
    "next": "def next(items, *default): return (list(items) + list(default))[0]",
    "calls": "def calls(limit=50): return [Thing(each) for each in _calls(limit)]",
}
_THING = """\
class Thing:
    def __init__(self, fields):
        for name, value in fields.items():
            setattr(self, name, [Thing(each) for each in value] if name in ("runs", "files") else value)
    def __getitem__(self, name): return getattr(self, name)"""
_METHODS = ("matches", "has", "values", "syntax")
_FUNCTIONS = "ran due changed was_read messages replies exists read tracked staged branch script fits".split()
_RUN = """
call = Thing(_call)
_all = [Thing(each) if isinstance(each, dict) else each for each in _all]
[check(_all[0])] if len(_all) == 1 else [[_focus(at), check(each)][1] for at, each in enumerate(_all)]"""


class CheckError(MorrowError):
    """The program is wrong, or met one of its limits."""


@dataclass(frozen=True)
class Objection:
    effect: Literal["deny", "ask"]
    reason: str


def run_check(
    text: str, subjects: Sequence[Subject], actions: Actions, history: History
) -> list[Objection | None]:
    """The program's answer for each subject."""
    from pydantic_monty import MontyError

    host, prelude = _Host(text, subjects, actions, history), _prelude(text)
    try:
        with _pool().checkout(
            limits={
                "max_feed_duration_secs": MAX_SECONDS,
                "max_memory": MAX_MEMORY,
                "max_suspensions": MAX_QUESTIONS,
            },
            os_policy={"datetime": datetime(2000, 1, 1), "sleep": "zero", "random_start": {"seed": 0}},
        ) as session:
            answers = session.feed_run(
                f"{prelude}{text}{_RUN}",
                inputs=host.inputs(),
                external_lookup=host.functions(),
                print_callback=lambda stream, printed: None,
            )
    except (MontyError, OSError, RuntimeError, ValueError) as error:
        raise CheckError(_explained(error, prelude.count("\n"))) from None
    return [*map(_objection, answers)]


def looks_outside(text: str) -> bool:
    """Whether a program asks where a file is, and so is meant to see what happens beyond its project."""
    return re.search(r"\.(?:in|out)side\b", text) is not None


def looks_back(text: str) -> bool:
    """Whether a program's answer depends on what was done before the call."""
    return re.search(r"\b(?:due|ran|was_read|changed)\(", text) is not None


_opening = threading.Lock()
_pools: "list[Monty]" = []


def _pool() -> "Monty":
    from pydantic_monty import Monty

    with _opening:
        if not _pools:
            pool = Monty(max_processes=4, checkout_timeout=5, request_timeout=3 * MAX_SECONDS)
            _pools.append(pool.__enter__())
            atexit.register(pool.__exit__, None, None, None)
        return _pools[0]


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _prelude(text: str) -> str:
    words = _words(text)
    methods = [
        f"    def {name}(self, *given): return _{name}(self.number, given)"
        for name in _METHODS
        if name in words
    ]
    return "\n".join([*(code for name, code in _HELPERS.items() if name in words), _THING, *methods, ""])


def _objection(answer: object) -> Objection | None:
    match answer:
        case None | False:
            return None
        case ["deny" | "ask" as effect, str(reason)]:
            return Objection(effect, one_line(reason, 400))
    raise CheckError(f"It returned {one_line(repr(answer), 60)}, and not deny(...), ask(...) or None.")


def _explained(error: Exception, lines_before: int) -> str:
    frames: list[Any] = getattr(error, "traceback", list)()
    lines = [frame.line - lines_before for frame in frames if frame.function_name not in (None, "<module>")]
    lines = [line for line in lines if line > 0]
    # How long it ran and how much it had taken differ from run to run.
    text = re.sub(r"(limit exceeded).*", r"\1", one_line(str(error), 300))
    return f"{text} (line {lines[-1]})" if lines else text


class _Host:
    """What one run of a program is shown, and the functions that it may call."""

    def __init__(self, text: str, subjects: Sequence[Subject], actions: Actions, history: History) -> None:
        self._subjects, self._actions, self._history = subjects, actions, history
        self._project = actions.project
        # Costly fields are worked out only for a program that names them.
        self._named = _words(text)
        self._things: list[ProgramRun | Touch] = []
        self._deadline = time.monotonic() + 2 * MAX_SECONDS
        self._focus(0)

    def inputs(self) -> dict[str, Any]:
        whole = self._call(self._actions)
        subjects: list[object] = []
        for at, subject in enumerate(self._subjects):
            if at:
                self._focus(at)
            if isinstance(subject, ProgramRun | Touch):
                subjects.append(
                    self._run(subject, self._actions)
                    if isinstance(subject, ProgramRun)
                    else self._file(subject, self._actions)
                )
            else:
                subjects.append(whole if subject is None else subject)
        return {"_call": whole, "_all": subjects}

    def functions(self) -> dict[str, Callable[..., object]]:
        def timed(function: Callable[..., object]) -> Callable[..., object]:
            def answer(*given: object, **named: object) -> object:
                if time.monotonic() > self._deadline:
                    raise TimeoutError("time limit exceeded")
                return function(*given, **named)

            return answer

        names = [
            name if name in _FUNCTIONS else f"_{name}"
            for name in (*_FUNCTIONS, *_METHODS, "calls")
            if name in self._named
        ]
        return {name: timed(getattr(self, name)) for name in (*names, "_focus")}

    def ran(self, *patterns: Any, since: str = "start", ok: bool = True) -> bool:
        return self._past().ran(_texts(patterns), _since(since), succeeded=ok)

    def due(self, commands: Any, files: Any = ()) -> bool:
        # What an earlier turn left undone is no reason to send this one back.
        since: Since = "turn" if isinstance(self._subject, str) else "start"
        return self._past().due(_texts([commands]), _texts([files]), since)

    def changed(self, *globs: Any, since: str = "start") -> list[str]:
        return self._past().changed(_texts(globs), _since(since))

    def was_read(self, *globs: Any) -> bool:
        return self._past().was_read(_texts(globs))

    def messages(self) -> list[str]:
        return self._history.said("user")

    def replies(self) -> list[str]:
        return self._history.said("reply")

    def _calls(self, limit: int) -> list[dict[str, object]]:
        found = []
        for step in [step for step in self._history.steps if step.kind == "call"][-max(limit, 1) :]:
            call = step.call
            # A command is parsed again only for a program that looks inside it.
            looked_at = call if self._named & {"runs", "files"} else replace(call, command="")
            paths = [
                joined(call.folder, path) for path in (*call.reads, *(change.path for change in call.changes))
            ]
            own = {
                "command": call.command,
                "ok": self._history.succeeded(step),
                "paths": [relative(path, self._root) for path in paths],
            }
            found.append(self._call(Actions(looked_at, self._project)) | own)
        return found

    def exists(self, path: str) -> bool:
        found = joined(self._root, path)
        return self._project.exists(found) or bool(self._project.matching(found))

    def read(self, path: str) -> str:
        found = self._project.resolved(joined(self._root, path))
        return self._project.text(found) if inside(found, self._project.resolved(self._root)) else ""

    def tracked(self, path: str) -> bool:
        found = joined(self._root, path)
        if self._project.exists(f"{self._root}/.git"):
            return bool(self._project.tracked(found))
        # Outside Git, what the conversation has not touched is the project's own.
        return self._project.exists(found) and relative(found, self._root) not in self.changed()

    def staged(self) -> list[str]:
        """With what the `git add` commands before this one stage."""
        adds = self._adds(self._run_now) if self._run_now else []
        added = [path for add in adds for path in git_runs.staging(add, (), self._project)]
        paths = dict.fromkeys((*self._project.pending(self._root, "staged"), *added))
        return [relative(path, self._root) for path in paths]

    def branch(self) -> str:
        return self._project.branch(self._root)

    def script(self, name: str) -> str:
        makefile = self._project.text(f"{self._root}/Makefile")
        return package_scripts(self._root, self._project).get(name) or recipes(makefile, [name]).strip()

    def fits(self, path: str, *globs: Any) -> bool:
        return fits_globs(path, _texts(globs))

    def _focus(self, at: int) -> None:
        """The project is the one that the subject acts on, unless that lies outside where the call stands."""
        subject = self._subject = self._subjects[at]
        self._run_now = subject if isinstance(subject, ProgramRun) else getattr(subject, "run", None)
        self._home = self._root = self._project.root(self._actions.folder)
        if isinstance(subject, ProgramRun | Touch):
            place = subject.folder if isinstance(subject, ProgramRun) else subject.path.rpartition("/")[0]
            if self._project.exists(f"{self._project.root(place)}/.git"):
                self._root = self._project.root(place)

    def _past(self) -> Hindsight:
        return Hindsight(self._history, self._actions, self._run_now, self._root)

    def _matches(self, number: int, patterns: Sequence[Any]) -> bool:
        thing = self._things[number]
        if isinstance(thing, Touch):
            return fits_globs(relative(thing.path, self._root), _texts(patterns))
        return any(fits(thing, pattern) for pattern in _texts(patterns))

    def _has(self, number: int, options: Sequence[Any]) -> bool:
        return any(has_option(cast(ProgramRun, self._things[number]), option) for option in _texts(options))

    def _values(self, number: int, options: Sequence[Any]) -> list[str]:
        run = cast(ProgramRun, self._things[number])
        usual = dict.fromkeys(program(run.name).usual(option, run.subcommand) for option in _texts(options))
        return [value for option in usual for value in run.options.get(option, ())]

    def _syntax(self, number: int, patterns: Sequence[Any]) -> list[str]:
        touch = cast(Touch, self._things[number])
        before, after = self._actions.before(touch), self._actions.after(touch)
        return [
            found for one in _texts(patterns) for found in source.new_matches(touch.path, before, after, one)
        ]

    def _call(self, actions: Actions) -> dict[str, object]:
        call, named = actions.call, self._named
        return {
            "tool": call.tool,
            "args": dict(call.arguments) if "args" in named else {},
            "command": call.command,
            "runs": [self._run(run, actions) for run in actions.runs] if "runs" in named else [],
            "files": self._files(actions.touches, actions) if "files" in named else [],
        }

    def _run(self, run: ProgramRun, actions: Actions) -> dict[str, object]:
        outermost = [*run.with_wrappers()][-1]
        paths = [joined(run.folder, word) for word in run.operands]
        return self._shown(
            run,
            program=lambda: run.name,
            args=lambda: [*run.words[1:]],
            subcommand=lambda: run.subcommand,
            operands=lambda: [*run.operands],
            rest=lambda: run.operands[run.leading :],
            text=lambda: run.command.source,
            stdin=lambda: run.command.stdin,
            env=lambda: dict(
                v.partition("=")[::2] for outer in run.with_wrappers() for v in outer.command.variables
            ),
            folder=lambda: relative(run.folder, self._root),
            paths=lambda: [relative(path, self._root) for path in paths],
            outside=lambda: [path for path in paths if not inside(path, self._home)],
            wrappers=lambda: [outer.name for outer in run.with_wrappers()][1:],
            piped_from=lambda: [earlier.name for earlier in run.piped_from()],
            piped_to=lambda: [r.name for r in actions.runs if outermost in r.piped_from()],
            chained=lambda: (
                sum(not (r.wrapper or r.upstream or r.command.subshell) for r in actions.runs) > 1
            ),
            in_loop=lambda: any(outer.command.in_loop for outer in run.with_wrappers()),
            background=lambda: (
                outermost.command.background or bool(actions.call.arguments.get("run_in_background"))
            ),
            branches=lambda: git_runs.branches(run),
            message=lambda: git_runs.message(run, self._project),
            staging=lambda: [
                relative(path, self._root) for path in git_runs.staging(run, self._adds(run), self._project)
            ],
            files=lambda: self._files([touch for touch in actions.touches if touch.run is run], actions),
        )

    def _adds(self, run: ProgramRun) -> list[ProgramRun]:
        adds = Hindsight(self._history, self._actions, run, self._root).adds()
        if self._project.pending(run.folder, "staged"):  # Git knows what the earlier calls have staged.
            return [add for add in adds if add in self._actions.runs]
        return adds

    def _files(self, touches: Sequence[Touch], actions: Actions) -> list[dict[str, object]]:
        return [self._file(touch, actions) for touch in touches if touch.act != "name"]

    def _file(self, touch: Touch, actions: Actions) -> dict[str, object]:
        return self._shown(
            touch,
            path=lambda: relative(touch.path, self._root),
            name=lambda: touch.path.rpartition("/")[2],
            act=lambda: (
                touch.act if touch.act != "write" else "create" if actions.creates(touch) else "change"
            ),
            inside=lambda: inside(self._project.resolved(touch.path), self._project.resolved(self._home)),
            by_shell=lambda: touch.run is not None,
            added=lambda: "\n".join(actions.added(touch)),
            removed=lambda: "\n".join(actions.removed(touch)) if touch.act != "read" else "",
            code=lambda: "\n".join(line.code for line in actions.lines(touch)),
            comments=lambda: "\n".join(filter(None, (line.comment.strip() for line in actions.lines(touch)))),
            before=lambda: actions.before(touch),
            after=lambda: actions.after(touch),
        )

    def _shown(self, thing: ProgramRun | Touch, **fields: Callable[[], object]) -> dict[str, object]:
        self._things.append(thing)
        number = len(self._things) - 1
        return {"number": number, **{name: work() for name, work in fields.items() if name in self._named}}


def _texts(given: Sequence[Any]) -> list[str]:
    """Programs pass a pattern, several, or a list of them."""
    return [str(text) for each in given for text in ([each] if isinstance(each, str) else each or ())]


def _since(word: str) -> Since:
    if word not in get_args(Since):
        raise InputError(f"`since` is one of {', '.join(get_args(Since))}, and not {word!r}.")
    return cast(Since, word)
