"""Guards from the correction alone, with no model and no encoder. In doubt they remind, and do not ban."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.domain import Guard, GuardExample, Lesson
from morrow_tui.teach.guards import knowledge
from morrow_tui.teach.guards.derived import Derived
from morrow_tui.teach.guards.gate import GuardTrial, check_guard
from morrow_tui.teach.guards.reading import reply_checks
from morrow_tui.teach.guards.reading.bans import bans_in
from morrow_tui.teach.guards.reading.clauses import ORDER, Clause, clauses_of
from morrow_tui.teach.guards.reading.commands import Spoken
from morrow_tui.teach.guards.reading.context import Context
from morrow_tui.teach.guards.reading.subjects import neighbours_of, subjects_of
from morrow_tui.teach.guards.samples import DERIVED, examples_of

_STOPPING = ("ask", "deny")
_MAX_GUARDS = 24


def with_derived_guards(lesson: Lesson, wording: str = "") -> Lesson:
    """The lesson with the guards that its correction, or this other wording of it, calls for."""
    found = derive(wording or lesson.correction)
    if lesson.globs:
        # The user, or a rule file, has said which files the rule is for.
        found = [d for d in found if d.guard.effect in _STOPPING or d.guard.kind == "command"]
        found = [
            replace(d, guard=replace(d.guard, files=lesson.globs)) if d.guard.kind == "text" else d
            for d in found
        ]
    return with_guards(replace(lesson, holds=True), found)


def with_guards(lesson: Lesson, found: Sequence[Derived]) -> Lesson:
    """A near miss of one guard may be just what another stops, and is then no example."""
    lesson = replace(lesson, guards=tuple(dict.fromkeys((*lesson.guards, *(d.guard for d in found)))))
    trial = GuardTrial(lesson)
    stopping = any(d.guard.effect in _STOPPING for d in found)
    shown = [d for d in found if d.guard.effect in _STOPPING or (not stopping and d.guard.effect == "hold")]
    examples = [example for derived in shown for example in examples_of(derived) if trial.is_right(example)]
    return replace(lesson, guard_examples=tuple(dict.fromkeys((*lesson.guard_examples, *examples))))


def with_new_wording(before: Lesson, after: Lesson) -> Lesson:
    """Guards follow an edit of the rule, unless the user has shaped them or never took any."""
    bare = replace(after, guards=(), guard_examples=())
    untouched = any(
        with_derived_guards(bare, wording).guards == before.guards
        for wording in (before.rule, before.correction)
    )
    if before.rule == after.rule or not (before.holds and untouched):
        return after
    own = tuple(example for example in after.guard_examples if example.source not in (DERIVED, "pack"))
    return with_derived_guards(replace(bare, guard_examples=own), after.rule)


def checks_every_reply(lesson: Lesson) -> bool:
    """Whether it is only about replies, and names no occasion: "never say delve"."""
    if not lesson.guards or lesson.when or any(guard.kind != "reply" for guard in lesson.guards):
        return False
    return not any(reply_checks.names_an_occasion(clause) for clause in clauses_of(lesson.correction))


def firm_bans(correction: str) -> list[Derived]:
    """What it would stop if it were not hedged, as "prefer X over Y" is."""
    clauses = [replace(c, effect="deny") if c.effect == "hold" else c for c in clauses_of(correction)]
    return [derived for derived in _derived_from(clauses) if derived.guard.effect in _STOPPING]


def derive(correction: str) -> list[Derived]:
    return _derived_from(clauses_of(correction))


def _derived_from(clauses: Sequence[Clause]) -> list[Derived]:
    context = Context(clauses)
    found: list[Derived] = []
    unguarded: list[Clause] = []
    for clause in clauses:
        new = [*bans_in(clause, context)] if clause.stance == "ban" else []
        new += [*reply_checks.required_phrases(clause)] if clause.stance == "want" else []
        new += _rivals_of_the_only(clause, context.wanted)
        found += new
        unguarded += [] if new else [clause]
    for number in {clause.sentence for clause in clauses}:
        sentence = [clause for clause in clauses if clause.sentence == number]
        if all(clause.effect == "deny" for clause in sentence):
            text = ", ".join(f"{'never ' * (c.stance == 'ban')}{c.text} {c.condition}" for c in sentence)
            found += reply_checks.length_checks(text)
    found = [_sparing(derived, context.wanted) for derived in _merged(found)]
    # A ban is its own occasion. What else the correction speaks of is worth a reminder, but no refusal.
    if bans := [derived.guard for derived in found if derived.guard.kind != "reply"]:
        orders = [clause for clause in unguarded if clause.stance == "ban" or ORDER.match(clause.text)]
        nearby = [*(subject.guard for subject in subjects_of(orders)), *neighbours_of(bans, context.wanted)]
        found += [Derived(replace(guard, effect="remind")) for guard in nearby]
    else:
        found += subjects_of(unguarded)
    return _merged(derived for derived in found if _is_usable(derived.guard))[:_MAX_GUARDS]


def _rivals_of_the_only(clause: Clause, wanted: Sequence[Spoken]) -> list[Derived]:
    """ "Only use pnpm" bans the other package managers."""
    only = re.search(
        r"(?i)\b(?:only use|use only|exclusively use) (\S+)$|^(?:use |we use )?(\S+) (?:only|exclusively)\b",
        clause.text,
    )
    name = next((s.name for s in wanted if only and len(s.words) == 1 and clause.stance == "want"), "")
    family = next((family for family in knowledge.families() if name in family), [])
    rivals = tuple(rival for rival in family if rival != name)
    return [Derived(Guard("command", clause.effect, rivals))] if rivals else []


def _sparing(derived: Derived, wanted: Sequence[Spoken]) -> Derived:
    """What the correction asks for is never stopped: `uv run pytest` in a ban on bare `pytest`."""
    guard, passes = derived.guard, derived.passes
    for spoken in wanted if guard.kind == "command" else ():
        example = GuardExample("command", spoken.pattern, True, hold=True)
        if spoken.pattern in guard.patterns:
            continue
        if spoken.words[-1] in ("run", "exec") or GuardTrial(Lesson("", "", "", guards=(guard,))).is_right(
            example
        ):
            starts_it = (
                len(spoken.words) > 1
                and spoken.words[1] in ("run", "exec")
                and guard.patterns[0].split()[0] not in (spoken.name, "pip")
            )
            if starts_it or spoken.words[-1] not in ("run", "exec"):
                guard = replace(
                    guard, unless=(*guard.unless, " ".join(spoken.words[:2]) if starts_it else spoken.pattern)
                )
        narrower = [
            p
            for p in guard.patterns
            if not (p.startswith("git push --force-with-lease") and "--force-with-lease" in spoken.words)
        ]
        guard, passes = replace(guard, patterns=tuple(narrower) or guard.patterns), (*passes, spoken.pattern)
    if "pip" in guard.patterns and not any(pattern.split()[0] == "uv" for pattern in guard.patterns):
        guard = replace(guard, unless=(*guard.unless, "uv pip"))
    return replace(derived, guard=guard, passes=passes)


def _is_usable(guard: Guard) -> bool:
    try:
        return bool(check_guard(guard))
    except InputError:
        return False


def _merged(found: Iterable[Derived]) -> list[Derived]:
    """Guards that differ only in their patterns become one."""
    groups: dict[Guard, Derived] = {}
    for derived in found:
        guard = derived.guard
        key = replace(guard, patterns=()) if not guard.label else guard
        if first := groups.get(key):
            patterns = tuple(dict.fromkeys(first.guard.patterns + guard.patterns))
            stops = first.stops + derived.stops if first.stops and derived.stops else ()
            derived = Derived(replace(guard, patterns=patterns), stops, first.passes + derived.passes)
        groups[key] = derived
    return list(groups.values())
