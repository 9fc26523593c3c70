"""Guards from the correction alone, with no model and no encoder. In doubt they remind, and do not ban."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from morrow_tui.common.errors import InputError
from morrow_tui.domain import Guard, GuardExample, Lesson, reminding_on
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.gate import GuardTrial, check_guard
from morrow_tui.guards.reading import reply_checks
from morrow_tui.guards.reading.bans import bans_in
from morrow_tui.guards.reading.clauses import ORDER, Clause, clauses_of
from morrow_tui.guards.reading.commands import Spoken
from morrow_tui.guards.reading.context import Context
from morrow_tui.guards.reading.demands import implied_bans
from morrow_tui.guards.reading.everyday import is_everyday
from morrow_tui.guards.reading.subjects import neighbours_of, subjects_of
from morrow_tui.guards.samples import DERIVED, examples_of

_STOPPING = ("ask", "deny")
_MAX_GUARDS = 24


def with_derived_guards(lesson: Lesson, wording: str = "") -> Lesson:
    """The lesson with the guards that its correction, or this other wording of it, calls for."""
    found = derive(wording or lesson.correction)
    if globs := reminding_on(lesson.guards, "write"):
        # The user, or a rule file, has said which files the rule is for.
        found = [d for d in found if d.guard.effect in _STOPPING or d.guard.kind == "command"]
        found = [
            replace(d, guard=replace(d.guard, files=globs)) if d.guard.kind == "text" else d for d in found
        ]
    return with_guards(lesson, found)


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
    if before.rule == after.rule or not untouched:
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
        found += new
        unguarded += [] if new else [clause]
    found = [_sparing(derived, context.wanted) for derived in _merged([*found, *_length_checks(clauses)])]
    found += _occasions([derived.guard for derived in found], unguarded, context.wanted)
    implied = [ban for clause in clauses if clause.stance == "want" for ban in implied_bans(clause)]
    found = [*(_sparing(ban, context.wanted) for ban in implied), *found]
    if is_everyday(" , ".join(f"{clause.text} {clause.condition}" for clause in clauses)):
        found = [derived for derived in found if derived.guard.kind != "command"]
    return _merged(derived for derived in found if _is_usable(derived.guard))[:_MAX_GUARDS]


def _length_checks(clauses: Sequence[Clause]) -> Iterator[Derived]:
    for number in sorted({clause.sentence for clause in clauses}):
        sentence = [clause for clause in clauses if clause.sentence == number]
        if all(clause.effect == "deny" for clause in sentence):
            text = ", ".join(f"{'never ' * (c.stance == 'ban')}{c.text} {c.condition}" for c in sentence)
            yield from reply_checks.length_checks(text)


def _occasions(
    guards: Sequence[Guard], unguarded: Sequence[Clause], wanted: Sequence[Spoken]
) -> list[Derived]:
    """The calls that should bring the rule up. A ban is its own occasion, so what is near one only reminds."""
    if not (bans := [guard for guard in guards if guard.kind != "reply"]):
        return subjects_of(unguarded)
    orders = [clause for clause in unguarded if clause.stance == "ban" or ORDER.match(clause.text)]
    nearby = [*(subject.guard for subject in subjects_of(orders)), *neighbours_of(bans, wanted)]
    # No ban covers the first half of "commit messages: short subject, no emoji", so it needs a hold of its own.
    others = [clause for clause in unguarded if clause.stance == "want" and clause not in orders]
    is_partial = any(clause.setting not in ("", clause.text) for clause in others) or all(
        ban.effect == "hold" for ban in bans
    )
    held = subjects_of(others) if is_partial and not wanted else []
    return [*held, *(Derived(replace(guard, effect="remind")) for guard in nearby)]


def _sparing(derived: Derived, wanted: Sequence[Spoken]) -> Derived:
    """What the correction asks for is never stopped: `uv run pytest` in a ban on bare `pytest`."""
    guard = derived.guard
    if guard.kind != "command":
        return derived
    asked = [spoken for spoken in wanted if spoken.pattern not in guard.patterns]
    if any("--force-with-lease" in spoken.words for spoken in asked):
        others = tuple(p for p in guard.patterns if not p.startswith("git push --force-with-lease"))
        guard = replace(guard, patterns=others or guard.patterns)
    spared = [*filter(None, (_exception(guard, spoken) for spoken in asked))]
    if "pip" in guard.patterns and not any(pattern.split()[0] == "uv" for pattern in guard.patterns):
        spared.append("uv pip")
    guard = replace(guard, unless=tuple(dict.fromkeys((*guard.unless, *spared))))
    return replace(derived, guard=guard, passes=(*derived.passes, *(spoken.pattern for spoken in asked)))


def _exception(guard: Guard, wanted: Spoken) -> str:
    """The pattern that lets a wanted command through, if the guard needs one."""
    launches = wanted.words[1:2] in (("run",), ("exec",)) and guard.patterns[0].split()[0] not in (
        wanted.name,
        "pip",
    )
    launcher = " ".join(wanted.words[:2]) if launches else ""
    if wanted.words[-1] in ("run", "exec"):
        return launcher
    trial = GuardTrial(Lesson("", "", "", guards=(guard,)))
    return (
        (launcher or wanted.pattern)
        if trial.hits(GuardExample("command", wanted.pattern, True, hold=True))
        else ""
    )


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
