"""Many lessons' guards, arranged so that a call costs no more with a thousand of them than with one."""

import json
import os
import re
import shlex
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from morrow_tui.assistants.tool_calls import ToolCall, is_mcp
from morrow_tui.common.text import storable
from morrow_tui.domain import Effect, Entry, Guard, GuardKind, Lesson
from morrow_tui.guards import checks
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.command_patterns import MENTIONS, CommandPattern, command_patterns, fits, keys_of
from morrow_tui.guards.expressions import ExpressionSet, compiled, glob_expression
from morrow_tui.guards.history import History
from morrow_tui.guards.programs import ProgramRun, other_names, program
from morrow_tui.guards.project import inside, relative
from morrow_tui.guards.replies import fault_in, offending_lines
from morrow_tui.guards.shell_files import Touch
from morrow_tui.guards.wrappers import RUN_THE_UNSEEN

ALL_CHECKS_SECONDS = 5.0
_ACTS = {"write": ("write", "delete"), "create": ("write",), "delete": ("delete",), "read": ("read",)}


@dataclass(frozen=True)
class Hit:
    """One guard's response to one command, file, call or reply."""

    lesson_id: str
    guard: Guard
    kind: GuardKind
    """Of what the call did, which is `path` or, for a command, `line`."""
    effect: Effect
    subject: checks.Subject = None
    line: str = ""
    path: str = ""
    why: str = ""
    """What is wrong, in the words of a check."""

    @property
    def stops(self) -> bool:
        return self.effect in ("ask", "deny")

    def offence(self, actions: Actions) -> str:
        return offence(actions, self.subject, self.line)


@dataclass(frozen=True)
class Fault:
    """A check that gave no answer."""

    lesson_id: str
    problem: str


@dataclass(frozen=True, eq=False)
class _Slot:
    lesson: Entry | Lesson
    guard: Guard

    def hit(self, kind: GuardKind, subject: checks.Subject, line: str = "", path: str = "") -> Hit:
        return Hit(self.lesson.id, self.guard, kind, self.guard.effect, subject, line, path)


class GuardIndex:
    """Its hits are what the patterns match. `checked` then puts them to the guards' programs."""

    def __init__(self, lessons: Iterable[Entry | Lesson]) -> None:
        self._commands: dict[tuple[str, str], list[tuple[CommandPattern, _Slot]]] = defaultdict(list)
        self._by_glob: dict[str, list[_Slot]] = defaultdict(list)
        self._by_text: dict[str, list[_Slot]] = defaultdict(list)
        self._tools: list[_Slot] = []
        self._endings: list[_Slot] = []
        self._globs: set[str] = set()
        self._absolute: set[str] = set()
        self._from_the_top: set[str] = set()
        self._workspaces: set[str] = set()
        self.stops_calls = self._guards_deleting = False
        for lesson in lessons:
            for guard in lesson.guards:
                self._add(_Slot(lesson, guard))

    @property
    def checks_replies(self) -> bool:
        return bool(self._endings)

    def may_concern(self, call: ToolCall) -> bool:
        """A quick look at its text, for replaying thousands of calls. A call that is about to run is always read."""
        if self._tools or self._workspaces or ("", "") in self._commands or call.powershell:
            return True
        return bool(self._programs.search(re.sub(r"[\"'\\]", "", call.command.lower())))

    @cached_property
    def _programs(self) -> re.Pattern[str]:
        names = {name for name, _ in self._commands} | RUN_THE_UNSEEN
        return re.compile(
            "|".join([*map(re.escape, names), *(rf"\b{other}\b" for other in other_names(names))])
        )

    def hits(self, actions: Actions) -> list[Hit]:
        found = [*self.tool_hits(actions.call)]
        found += (hit for run in actions.runs for hit in self.run_hits(run))
        return found + [hit for touch in actions.touches for hit in self.touch_hits(actions, touch)]

    def tool_hits(self, call: ToolCall) -> Iterator[Hit]:
        for slot in self._tools if call.tool else ():
            named = any(_names_call(pattern, call) for pattern in slot.guard.patterns)
            if named and not any(_names_call(pattern, call) for pattern in slot.guard.unless):
                yield slot.hit("tool", None, arguments_of(call), call.tool)

    def run_hits(self, run: ProgramRun) -> Iterator[Hit]:
        if not self._commands:
            return
        candidates = (found for key in keys_of(run) for found in self._commands.get(key, ()))
        matched = (
            slot for pattern, slot in candidates if pattern.matches(run) and not _spared(run, pattern, slot)
        )
        for slot in dict.fromkeys(matched):
            yield slot.hit("command", run, run.command.source)

    def touch_hits(self, actions: Actions, touch: Touch) -> Iterator[Hit]:
        if not self._workspaces or touch.act == "name":
            return
        project = actions.project
        touches = {touch.path: touch}
        touches.setdefault(linked := project.resolved(touch.path), replace(touch, path=linked))
        if touch.act == "delete" and self._guards_deleting and project.is_folder(touch.path):
            touches |= {path: replace(touch, path=path) for path in project.tracked(touch.path)}
        found: dict[tuple[_Slot, str, str], Hit] = {}
        for each in touches.values():
            for workspace in self._workspaces:
                for slot, hit in self._file_hits(actions, each, workspace):
                    # Without a check, one file of a folder is as good as all.
                    found.setdefault((slot, hit.line, hit.path if slot.guard.check else ""), hit)
        yield from found.values()

    def reply_hits(self, reply: str) -> Iterator[Hit]:
        """An empty reply breaks no pattern, though its turn may have left something undone."""
        for slot in self._endings:
            if slot.guard.kind == "finish":
                yield slot.hit("finish", reply)
            elif reply.strip() and (fault := fault_in(reply, slot.guard)):
                yield replace(slot.hit("reply", reply, fault[1]), why=fault[0])

    def _add(self, slot: _Slot) -> None:
        guard = slot.guard
        if guard.kind in ("reply", "finish"):
            self._endings.append(slot)
            return
        self.stops_calls |= guard.stops
        self._guards_deleting |= guard.stops and guard.kind in ("write", "delete")
        if guard.kind == "tool":
            self._tools.append(slot)
        elif guard.kind == "command":
            for text in guard.patterns:
                for pattern in command_patterns(text, loose=not guard.stops):
                    self._commands[pattern.key].append((pattern, slot))
        else:
            self._workspaces.add(slot.lesson.workspace)
            for glob in guard.files if guard.kind == "text" else (*guard.patterns, *guard.unless):
                self._globs.add(_expression(glob, guard))
                if glob.startswith(("/", "~/")):
                    self._absolute.add(_expression(glob, guard))
                if glob.startswith("/") and "/" not in glob.strip("/"):
                    self._from_the_top.add(_expression(glob, guard))
            for text in guard.patterns:
                if guard.kind == "text":
                    self._by_text[text].append(slot)
                else:
                    self._by_glob[_expression(text, guard)].append(slot)

    @cached_property
    def _glob_set(self) -> ExpressionSet:
        return ExpressionSet(self._globs)

    @cached_property
    def _text_set(self) -> ExpressionSet:
        return ExpressionSet(self._by_text)

    def _file_hits(self, actions: Actions, touch: Touch, workspace: str) -> Iterator[tuple[_Slot, Hit]]:
        forms = actions.project.spellings(actions.folder, touch.path, workspace)
        whole = self._glob_set.matching(touch.path.lstrip("/"))
        if forms:
            # With a slash too, since the path may be a folder. A notebook holds Python.
            ends = ["", *["/"] * (touch.act == "delete"), *[".py"] * touch.path.endswith(".ipynb")]
            own = set().union(*(self._glob_set.matching(form + end) for form in forms for end in ends))
            fitting = own | (whole & self._absolute) - self._above(actions, touch)
            if (
                len(forms) == 1
                and "/" not in forms[0]
                and not inside(touch.path, actions.project.root(actions.folder))
            ):
                # In no project, `.ssh/` still names what must not be read, and `!tests/` what is spared.
                fitting, whole = (own | whole if touch.act == "read" else fitting), own | whole
            else:
                whole = fitting
        else:
            fitting = whole
        for expression in sorted(fitting):
            for slot in self._by_glob.get(expression, ()):
                guard = slot.guard
                reaches = (
                    forms
                    or expression in self._absolute
                    or guard.kind == "read"
                    or checks.looks_outside(guard.check)
                )
                spared = any(_expression(glob, guard) in fitting for glob in guard.unless)
                if slot.lesson.workspace != workspace or spared or not reaches:
                    continue
                hit = slot.hit("read" if touch.act == "name" else touch.act, touch, "", touch.path)
                if touch.act in _ACTS[guard.kind] and (guard.kind != "create" or actions.creates(touch)):
                    yield slot, hit
                elif not guard.stops:  # The call only looks at a file whose edits would be held.
                    yield slot, replace(hit, effect="remind")
        if forms and touch.text and self._by_text:
            yield from self._text_hits(actions, touch, workspace, whole)

    def _above(self, actions: Actions, touch: Touch) -> set[str]:
        """In a repository at /app, `/app` means the folder of that name inside it, and not all of it."""
        root = actions.project.root(actions.folder)
        if not (self._from_the_top and inside(touch.path, root) and actions.project.exists(f"{root}/.git")):
            return set()
        return self._glob_set.matching(f"{root.lstrip('/')}/") & self._from_the_top

    def _text_hits(
        self, actions: Actions, touch: Touch, workspace: str, fitting: set[str]
    ) -> Iterator[tuple[_Slot, Hit]]:
        for pattern in sorted(self._text_set.matching(touch.text)):
            for slot in self._by_text[pattern]:
                guard = slot.guard
                fitted = [glob for glob in guard.files if _expression(glob, guard) in fitting]
                is_limited = any(not glob.startswith("!") for glob in guard.files)
                left_out = any(glob.startswith("!") for glob in fitted) or (is_limited and not fitted)
                if left_out or slot.lesson.workspace != workspace:
                    continue
                if guard.in_code:
                    parted = actions.lines(touch)
                    added, code = "\n".join(n.text for n in parted), "\n".join(n.code for n in parted)
                else:
                    added, code = "\n".join(actions.added(touch)), None
                lines = offending_lines(storable(added), pattern, guard.unless, code)
                yield from ((slot, slot.hit("text", touch, line, touch.path)) for line in lines)


def checked(hits: Iterable[Hit], actions: Actions, history: History) -> tuple[list[Hit], list[Fault]]:
    """The hits that stand once each guard's program has had its say, and the programs that gave none."""
    standing: list[Hit] = []
    waiting: dict[tuple[str, Guard], dict[checks.Subject, Hit]] = defaultdict(dict)
    for hit in hits:
        if hit.guard.check:
            waiting[hit.lesson_id, hit.guard].setdefault(hit.subject, hit)
        else:
            standing.append(hit)
    faults, deadline = [], time.monotonic() + ALL_CHECKS_SECONDS
    for (lesson_id, guard), asked in waiting.items():
        if time.monotonic() > deadline:
            why = "Other checks took so long that this one was not run."
            standing += [replace(hit, effect="ask", why=why) for hit in asked.values() if hit.stops]
            continue
        try:
            answers = checks.run_check(guard.check, [*asked], actions, history)
        except checks.CheckError as error:
            faults.append(Fault(lesson_id, str(error)))
            continue
        for hit, answer in zip(asked.values(), answers, strict=True):
            if answer:
                # A program can soften its guard's effect, and never sharpen it. A turn can only be sent back.
                softens = hit.effect == "deny" and hit.kind not in ("reply", "finish")
                standing.append(
                    replace(
                        hit, effect=answer.effect if softens else hit.effect, why=answer.reason or hit.why
                    )
                )
    return standing, faults


def offence(actions: Actions, subject: checks.Subject, line: str = "") -> str:
    """Names exactly what was done, so that excusing or allowing it covers nothing else. Secrets are not hidden."""
    root = actions.project.root(actions.folder)
    if isinstance(subject, Touch) and subject.run is None:
        parts = [subject.act, relative(subject.path, root), line]
    elif isinstance(subject, Touch | ProgramRun):
        run = subject if isinstance(subject, ProgramRun) else subject.run
        assert run
        chain = [each for each in run.with_wrappers() if not each.scripted]
        parts = [
            relative(chain[0].folder, root) or ".",
            *(shlex.join(earlier.words) for earlier in chain[0].piped_from()),
        ]
        for each in chain:
            command = each.command
            files = [*command.inputs, *(path for path, _ in command.outputs if path != "/dev/null")]
            # Quoted only where it must be, so that a word reads the same once its secret is hidden.
            words = (
                shlex.quote(w) if re.search(r"[\s']", w) else w
                for w in (*command.variables, *each.words, *each.implied, *files)
            )
            parts += [" ".join(words), command.stdin]
        if any(
            "$" in part or "`" in part for part in parts
        ):  # The rest of the call may say what that stands for.
            parts.append(actions.call.command.strip())
    elif subject is None:
        parts = [actions.call.tool, arguments_of(actions.call)]
    else:
        parts = ["reply", line or subject]
    return "\n".join(parts)


def arguments_of(call: ToolCall) -> str:
    return storable(json.dumps(call.arguments, ensure_ascii=False, sort_keys=True))


def _expression(glob: str, guard: Guard) -> str:
    """On macOS and Windows `.ENV` is `.env`. Case counts only where a rule is about how new files are named."""
    plain = glob_expression(os.path.expanduser(glob.removeprefix("!") if guard.kind == "text" else glob))
    return plain if guard.kind == "create" or "[" in glob else f"(?i){plain}"


def _names_call(pattern: str, call: ToolCall) -> bool:
    """Each host joins a server's name to its tool's in another way, and Cursor leaves the server out."""
    wanted, _, expression = pattern.partition(MENTIONS)
    name, forms = _letters(call.tool), [_letters(wanted)]
    if is_mcp(call.tool):
        name = "mcp" + name.removeprefix("mcp")
        forms += [] if forms[0].startswith("mcp") else [f"mcp*{forms[0]}"]
    own_name = wanted.rpartition("__")[2]
    if call.tool.lower().startswith("mcp:") and own_name != "*":
        forms.append(f"mcp{_letters(own_name)}")
    if not any(fnmatchcase(name, form) for form in forms):
        return False
    return not expression or bool(compiled(expression).search(arguments_of(call).replace("\\n", "\n")))


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9*?]", "", name.lower())


def _spared(run: ProgramRun, pattern: CommandPattern, slot: _Slot) -> bool:
    """An exception may name a wrapper, as `uv run` does in a ban on bare `pytest`."""
    guard = slot.guard
    if (
        guard.effect != "remind"
        and (pattern.operands or pattern.options or pattern.expression)
        and _changes_nothing(run, guard)
    ):
        return True
    if run.scripted and _is_recommended([*run.with_wrappers()], slot.lesson.rule):
        return True
    return any(
        exception.matches(outer) and not _permits_another_option(exception, pattern, guard)
        for text in guard.unless
        for exception in command_patterns(text)
        for outer in run.with_wrappers()
    )


def _permits_another_option(exception: CommandPattern, matched: CommandPattern, guard: Guard) -> bool:
    """Leave for one banned option, such as `--force-with-lease`, is no leave for `--force` beside it."""
    banned = (pattern for text in guard.patterns for pattern in command_patterns(text))
    return not matched.names_options_of(exception) and any(p.names_options_of(exception) for p in banned)


def _changes_nothing(run: ProgramRun, guard: Guard) -> bool:
    """As when it asks for help or makes a dry run, unless the guard is about that very thing."""
    if "--help" in run.options:
        return True
    harmless = [pattern for pattern in program(run.name).harmless if fits(run, pattern)]
    if not harmless or "--no-dry-run" in run.options:
        return False
    named = set(re.findall(r"[\w-]+", " ".join(guard.patterns)))
    return not any(named & set(re.findall(r"[\w-]+", pattern.split()[-1])) for pattern in harmless)


def _is_recommended(chain: Sequence[ProgramRun], rule: str) -> bool:
    """Whether the rule itself names the script, as in "use `make test`, not pytest"."""
    launchers = [run for run in chain if not run.scripted][:1]
    return any(
        re.search(rf"\b{re.escape(run.name)}(?: run)? {re.escape(word)}\b", rule)
        for run in launchers
        for word in run.operands
        if word != "run"
    )
