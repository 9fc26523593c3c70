"""Changing a lesson's guards, with no model, so that they heed the user's word on one call."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from morrow_tui.common.errors import InputError
from morrow_tui.common.secrets import HIDDEN
from morrow_tui.domain import Effect, Guard, GuardExample, Lesson
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import GuardTrial, call_of, example_text
from morrow_tui.guards.command_patterns import MENTIONS, command_patterns
from morrow_tui.guards.expressions import compiled, literal
from morrow_tui.guards.programs import program, program_name
from morrow_tui.guards.project import SCENE_ROOT, Scene
from morrow_tui.guards.replies import length_of

_USERS_OWN = ("user", "feedback")


def usable(guard: Guard) -> Guard:
    """Refuses a guard that cannot work, or that would stop everything."""
    if guard.kind == "finish" and (guard.patterns or not guard.check):
        raise InputError("A `finish` guard needs a check, and takes no patterns.")
    has_patterns = guard.patterns or guard.limit or guard.kind == "finish"
    if not (has_patterns and all(map(str.strip, (*guard.patterns, *guard.unless)))):
        raise InputError("A guard needs a pattern that is not empty.")
    if guard.kind != "reply" and (guard.limit or guard.required):
        raise InputError("Only a `reply` guard can have a length or require a pattern.")
    if guard.kind != "text" and (guard.files or guard.in_code):
        raise InputError("Only a `text` guard can be limited to some files, or to code.")
    if guard.kind in ("reply", "finish") and guard.effect != "deny":
        raise InputError(f"A `{guard.kind}` guard can only send the turn back: its effect must be `deny`.")
    if guard.check and not re.search(r"^def check\(", guard.check, re.MULTILINE):
        raise InputError("A check must define `def check(x)`.")
    for pattern in (*guard.patterns, *guard.unless):
        if (
            guard.kind in ("text", "reply")
            and compiled(pattern).search("")
            and not (guard.required or guard.check)
        ):
            raise InputError(f"The pattern `{pattern}` matches any text.")
        if guard.kind in ("command", "tool"):
            compiled(pattern.partition(MENTIONS)[2])
        if guard.kind == "command" and not command_patterns(pattern):
            raise InputError(f"The pattern `{pattern}` names no program.")
    return guard


def misplaced(lesson: Lesson) -> list[GuardExample]:
    trial = GuardTrial([lesson])
    return [example for example in lesson.guard_examples if not trial.is_right(example)]


def no_longer_stopped(before: Lesson, after: Lesson) -> list[str]:
    """In words, the cases that an edit lets through, or else the guards if it leaves none that stops."""
    if before.guards == after.guards:
        return []
    old, new = GuardTrial([before]), GuardTrial([after])
    cases = [case for case in before.guard_examples if case.positive and not case.hold]
    lost = [example_text(case) for case in cases if old.is_right(case) and not new.is_right(case)]
    if lost or any(guard.stops for guard in after.guards):
        return lost
    return [guard.label or ", ".join(guard.patterns) for guard in before.guards if guard.stops]


def with_guard(lesson: Lesson, guard: Guard) -> Lesson:
    return _overruled(replace(lesson, guards=tuple(dict.fromkeys((*lesson.guards, usable(guard))))), lesson)


def without_guards(lesson: Lesson, guards: Sequence[Guard]) -> Lesson:
    """The cases that only they caught go with them."""
    lesson = replace(lesson, guards=tuple(guard for guard in lesson.guards if guard not in guards))
    wrong = misplaced(lesson) if lesson.guards else lesson.guard_examples
    return replace(lesson, guard_examples=tuple(e for e in lesson.guard_examples if e not in wrong))


def with_example(lesson: Lesson, new: GuardExample | None, old: GuardExample | None = None) -> Lesson:
    """Add, edit, flip or drop a case. The newest word on a call overrides any earlier one.

    A call to let through is excused, exactly as it stands. For a call to stop, a guard is added.
    """
    if new and not new.positive and GuardTrial([lesson]).hits(replace(new, hold=True)):
        new = replace(new, source="feedback")
    examples = [new if example == old else example for example in lesson.guard_examples]
    if old not in lesson.guard_examples:
        examples.append(new)
    kept = [e for e in examples if e and (e == new or not (new and _same_call(e, new)))]
    changed = replace(lesson, guard_examples=tuple(dict.fromkeys(kept)))
    if new and new.positive and not GuardTrial([changed]).is_right(new):
        changed = replace(changed, guards=(*changed.guards, _guard_against(new, changed)))
    return _overruled(changed, lesson)


def with_guard_feedback_of(live: Lesson, incoming: Lesson) -> Lesson:
    """A pack does not undo the user's word on a call, nor, if it stops nothing, guards that the user accepted."""
    if not any(guard.stops for guard in incoming.guards):
        accepted = live.rule == incoming.rule and any(e.source != "pack" for e in live.guard_examples)
        guards = tuple(dict.fromkeys((*live.guards, *incoming.guards)))
        own = replace(incoming, guards=guards, guard_examples=live.guard_examples, unenforced=live.unenforced)
        return own if accepted else incoming
    for example in live.guard_examples:
        if example.source == "feedback" and example not in incoming.guard_examples:
            incoming = with_example(incoming, example, replace(example, source="pack"))
    return incoming


def _overruled(changed: Lesson, before: Lesson) -> Lesson:
    """Without the made-up cases that the user's change has just put on the wrong side."""
    outdated = {e for e in misplaced(changed) if e.source not in _USERS_OWN} - set(misplaced(before))
    return replace(changed, guard_examples=tuple(e for e in changed.guard_examples if e not in outdated))


def _same_call(first: GuardExample, second: GuardExample) -> bool:
    if first.is_excused and second.is_excused and first.before != second.before:
        return False  # On two branches, or in two projects.
    return (first.kind, first.path, first.text) == (second.kind, second.path, second.text)


def _guard_against(example: GuardExample, lesson: Lesson) -> Guard:
    effect: Effect = "hold" if example.hold else next((g.effect for g in lesson.guards if g.stops), "deny")
    first_line = next((line.strip() for line in example.text.splitlines() if line.strip()), "")
    if example.kind == "command":
        return Guard("command", effect, (_pattern_for(example),))
    if example.kind == "reply":
        for guard in lesson.guards:
            if guard.limit and (length := length_of(example.text, guard.unit)) > 1:
                return Guard("reply", limit=length - 1, unit=guard.unit)
        return Guard("reply", "deny", (literal(first_line[:200]),))
    if example.kind == "text":
        suffix = PurePosixPath(example.path).suffix
        return Guard(
            "text", effect, (literal(first_line[:200]),), files=(f"*{suffix}" if suffix else example.path,)
        )
    if example.kind == "tool":
        return Guard("tool", effect, (example.path,))
    path = example.path.replace("\\", "/").removeprefix("./")
    return Guard(example.kind, effect, (path if path.startswith(("/", "~/")) else f"/{path}",))


def _pattern_for(example: GuardExample) -> str:
    """Its program, subcommand and options where those are known, and otherwise all its words."""
    runs = Actions(call_of(example, SCENE_ROOT), Scene()).runs
    run = next((run for run in runs if run.name not in ("cd", "sudo", "env")), None)
    if run is None:
        raise InputError("That runs no program.")
    name = program_name(run.words[0])
    if run.subcommand in program(name).subcommands:
        return " ".join(
            [name, run.subcommand, *(word.partition("=")[0] for word in run.words if word.startswith("-"))]
        )
    words = [
        re.sub(r"[*?\[\]{}]", "*", word.replace(HIDDEN, "*")) for word in run.words[1:12] if word.strip()
    ]
    return shlex.join([name, *words])
