"""Changing a lesson's guards so that an example comes out on the side where the user has put it."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from morrow_tui.domain import Effect, Guard, GuardExample, Lesson
from morrow_tui.guards import programs
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.expressions import literal
from morrow_tui.guards.gate import GuardTrial, call_of, misplaced
from morrow_tui.guards.program_run import ProgramRun
from morrow_tui.guards.replies import length_of
from morrow_tui.guards.samples import DERIVED

_HIDDEN = "[hidden]"
_MAX_WORDS = 12


def with_example(lesson: Lesson, new: GuardExample | None, old: GuardExample | None = None) -> Lesson:
    """Add, edit, flip or drop an example, and mend the guards to fit it.

    Derived examples give way to the user's. If the user's own contradict each other, the gate says so.
    """
    examples = [new if example == old else example for example in lesson.guard_examples]
    examples += [] if old in lesson.guard_examples else [new]
    same_call = new and (new.kind, new.path, new.text, new.hold)
    kept = [e for e in examples if e and (e == new or (e.kind, e.path, e.text, e.hold) != same_call)]
    lesson = replace(lesson, guard_examples=tuple(dict.fromkeys(kept)))
    return without_outdated_examples(_mended(lesson, new)) if new else lesson


def with_guard_feedback_of(live: Lesson, incoming: Lesson) -> Lesson:
    """A pack does not undo the user's word on a call, nor, if it has no guards, those that the user accepted."""
    if not incoming.guards:
        accepted = live.rule == incoming.rule and any(e.source != "pack" for e in live.guard_examples)
        own = replace(incoming, guards=live.guards, guard_examples=live.guard_examples)
        return own if accepted else incoming
    for example in live.guard_examples:
        if example.source == "feedback":
            incoming = with_example(incoming, example, replace(example, source="pack"))
    return incoming


def without_outdated_examples(lesson: Lesson) -> Lesson:
    """Those that no person chose, and that the guards no longer bear out."""
    outdated = {example for example in misplaced(lesson) if example.source not in ("user", "feedback")}
    return replace(lesson, guard_examples=tuple(e for e in lesson.guard_examples if e not in outdated))


def _mended(lesson: Lesson, example: GuardExample) -> Lesson:
    """Of the changes that put the example right, the first that puts the fewest others wrong."""
    for _ in range(len(lesson.guards) + 4):  # One line can break several guards, or one several times.
        trial = GuardTrial(lesson)
        if trial.is_right(example):
            break
        catches = len(trial.hits(example))
        options = _widened(lesson, example) if example.positive else _narrowed(lesson, example, trial)
        better = [
            o
            for o in options
            if (len(GuardTrial(o).hits(example)) - catches) * (1 if example.positive else -1) > 0
        ]
        if not better:
            break
        lesson = min(better, key=_harm)
    return lesson


def _harm(lesson: Lesson) -> tuple[int, int]:
    wrong = misplaced(lesson)
    return sum(example.source != DERIVED for example in wrong), len(wrong)


def _swapped(lesson: Lesson, old: Guard, new: Guard) -> Lesson:
    return replace(lesson, guards=tuple(new if guard == old else guard for guard in lesson.guards))


def _narrowed(lesson: Lesson, example: GuardExample, trial: GuardTrial) -> Iterator[Lesson]:
    hit = trial.hits(example)[0]
    guard = hit.guard
    path = _exact(hit.path)
    if guard.kind == "command":
        exceptions = [pattern for run in _runs(example, hit.line) for pattern in _patterns(run, guard)]
    elif guard.kind in ("text", "reply"):
        exceptions = [literal(hit.line).replace(literal(_HIDDEN), ".*")] if hit.line else []
    else:
        exceptions = [path]
    # An exception that undoes a whole pattern is better said by dropping that pattern.
    for pattern in guard.patterns if len(guard.patterns) > 1 else ():
        if pattern in exceptions or f"{pattern} $" in exceptions or f"/{pattern}" == path:
            yield _swapped(
                lesson,
                guard,
                replace(guard, label="", patterns=tuple(p for p in guard.patterns if p != pattern)),
            )
    for exception in exceptions:
        if exception not in guard.patterns:
            yield _swapped(lesson, guard, replace(guard, unless=(*guard.unless, exception)))
    if guard.kind == "text":
        yield _swapped(lesson, guard, replace(guard, files=(*guard.files, f"!{path}")))
    if guard.limit:
        yield _swapped(lesson, guard, replace(guard, limit=length_of(example.text, guard.unit)))
    if guard.required and not hit.line:
        yield replace(lesson, guards=tuple(other for other in lesson.guards if other != guard))


def _widened(lesson: Lesson, example: GuardExample) -> Iterator[Lesson]:
    effects: tuple[Effect, ...] = ("hold", "remind") if example.hold else ("deny", "ask")
    own = [guard for guard in lesson.guards if guard.effect in effects]
    for guard in own:
        for exception in guard.unless:
            yield _swapped(
                lesson, guard, replace(guard, unless=tuple(e for e in guard.unless if e != exception))
            )
        if guard.kind == "text" and example.path:
            for spared in (glob for glob in guard.files if glob.startswith("!")):
                yield _swapped(
                    lesson, guard, replace(guard, files=tuple(g for g in guard.files if g != spared))
                )
            suffix = PurePosixPath(example.path).suffix
            yield _swapped(
                lesson, guard, replace(guard, files=(*guard.files, f"*{suffix}" if suffix else example.path))
            )
        if guard.limit and example.kind == "reply" and (length := length_of(example.text, guard.unit)) > 1:
            yield _swapped(lesson, guard, replace(guard, limit=length - 1))
    if example.kind == "command":
        runs = [run for run in Actions(call_of(example)).runs if run.name not in ("cd", "sudo", "env")]
        patterns = [pattern for run in runs[:1] for pattern in _patterns(run, None)]
    elif example.kind in ("text", "reply"):
        line = next((line.strip() for line in example.text.splitlines() if line.strip()), "")
        patterns = [literal(line[:200])] if line else []
    else:
        patterns = [_exact(example.path)]
    alike = next(
        (g for g in own if g.kind == example.kind and g.patterns and not (g.label or g.unless)), None
    )
    effect: Effect = "deny" if example.kind == "reply" else own[0].effect if own else effects[0]
    for pattern in patterns:
        if alike:
            yield _swapped(lesson, alike, replace(alike, patterns=(*alike.patterns, pattern)))
        yield replace(lesson, guards=(*lesson.guards, Guard(example.kind, effect, (pattern,))))


def _runs(example: GuardExample, source: str) -> list[ProgramRun]:
    """The command that was caught, before what it goes on to run: `docker exec box pip` excuses only that."""
    runs = [run for run in Actions(call_of(example)).runs if run.command.source == source]
    return runs[:1] if runs and runs[0].name not in ("sudo", "env", "time", "timeout") else runs[1:2] or runs


def _patterns(run: ProgramRun, guard: Guard | None) -> Iterator[str]:
    """Patterns that fit a run, from the broadest that is safe to the narrowest."""
    words = [re.sub(r"[*?\[\]{}]|\S*\[hidden\]", "*", word.replace(_HIDDEN, "*")) for word in run.words[1:]]
    words = [
        word.split()[0] + "*" if len(word.split()) > 1 else word
        for word in words[:_MAX_WORDS]
        if word.strip()
    ]
    name = programs.program_name(run.words[0])
    bans_the_program = guard is None or any(len(pattern.split()) == 1 for pattern in guard.patterns)
    if run.subcommand in programs.program(name).subcommands and bans_the_program:
        flags = [word.partition("=")[0] for word in words if word.startswith("-")]
        if guard or not flags:
            yield f"{name} {run.subcommand}"
        yield " ".join([name, run.subcommand, *flags])
    whole = " ".join([name, *(shlex.quote(word) if "'" in word or '"' in word else word for word in words)])
    if words or guard is None:
        yield whole
    yield f"{whole} $"
    yield f"{name} =~ ^(?:\\S+=\\S* )*{literal(' '.join(run.words[1:])[:300]).replace(literal(_HIDDEN), '.*')}"


def _exact(path: str) -> str:
    return "/" + path.replace("\\", "/").removeprefix("./").lstrip("/")
