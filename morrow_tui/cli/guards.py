"""`morrow guards`: what lessons do about tool calls and replies."""

from collections.abc import Callable
from dataclasses import asdict, replace
from textwrap import indent
from typing import Any, get_args

import click

from morrow_tui.cli.outcomes import fail_if_refused, say_outcome
from morrow_tui.cli.replay import replay
from morrow_tui.cli.shared import (
    CAUSE,
    Scope,
    at_terminal,
    force_option,
    json_option,
    pass_scope,
    say,
    say_json,
    scope_options,
    warn,
)
from morrow_tui.common.errors import InputError
from morrow_tui.common.files import read_text
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import Effect, Guard, GuardKind, LengthUnit, Lesson, stops_calls
from morrow_tui.guards import describing, mending
from morrow_tui.guards.cases import example_text, typed_example
from morrow_tui.guards.tally import GuardCounts

_RESPONSES = {"deny": "stopped", "ask": "asks you", "hold": "held once", "remind": "reminded"}
_FEED_ROWS = 10_000


@click.group(invoke_without_command=True)
@json_option
@scope_options
@pass_scope
def guards(scope: Scope, as_json: bool) -> None:
    """Show, try and change what lessons hold, stop and check. With no command, lists it."""
    if click.get_current_context().invoked_subcommand is None:
        _list(scope, as_json)


guards.add_command(replay)


@guards.command("list")
@json_option
@scope_options
@pass_scope
def list_guards(scope: Scope, as_json: bool) -> None:
    """List each lesson's guards, and how often it was told, held, stopped and breached."""
    _list(scope, as_json)


@guards.command()
@click.argument("lesson_id", metavar="ID")
@json_option
@scope_options
@pass_scope
def show(scope: Scope, lesson_id: str, as_json: bool) -> None:
    """Show a lesson's guards, numbered, with the calls on both sides."""
    lesson = scope.morrow.catalog.get_lesson(scope.lesson_id(lesson_id))
    if as_json:
        say_json({"id": lesson.id, "rule": lesson.rule, **describing.guards_json(lesson)})
    else:
        say(f"Rule: {lesson.rule}")
        _say_guards(lesson)


@guards.command()
@json_option
def ready(as_json: bool) -> None:
    """List the catalogue's ready guards, which a correction finds by its meaning."""
    from morrow_tui.guards.catalogue import catalogue

    if as_json:
        say_json([{"id": key, "stops": each.label} for key, each in catalogue().items()])
        return
    for key, each in catalogue().items():
        say(f"{key:32}{each.label}")


@guards.command("try")
@click.argument("call")
@json_option
@scope_options
@pass_scope
def try_call(scope: Scope, call: str, as_json: bool) -> None:
    """Say what the lessons would do about CALL, without running it.

    CALL is a command, a path, "edit PATH: ADDED TEXT", "read PATH", "delete PATH",
    "tool NAME: JSON" or "reply: TEXT".
    """
    verdict = scope.morrow.guards.try_example(typed_example(call), scope.workspace)
    if as_json:
        found = [{"id": f.lesson.id, "effect": f.effect, "reason": f.reason} for f in verdict.findings]
        say_json({"stopped": bool(verdict.stops), "lessons": found})
        return
    for finding in verdict.findings:
        say(f"{finding.lesson.id}: {_RESPONSES[finding.effect]}. {finding.reason or finding.lesson.rule}")
    for fault in verdict.faults:
        warn(fault)
    if not verdict.findings:
        say("No lesson responds to it.")


@guards.command("feedback")
@click.argument("lesson_id", metavar="ID")
@click.argument("call")
@click.option(
    "--stop/--let-through", "should_stop", default=None, help="What the lesson should do about CALL."
)
@scope_options
@pass_scope
def give_feedback(scope: Scope, lesson_id: str, call: str, should_stop: bool | None) -> None:
    """Put CALL on one side of a lesson or a draft, whose guards are mended to fit. CALL is as for `try`."""
    if should_stop is None:
        raise click.UsageError("Give --stop or --let-through.")

    def change(lesson: Lesson) -> Lesson:
        example = typed_example(call, positive=should_stop, lesson=lesson)
        return mending.with_example(
            lesson,
            replace(
                example,
                source="feedback",
                hold=not (should_stop or stops_calls(lesson.guards) or example.kind == "reply"),
            ),
        )

    _change(scope, lesson_id, change, "feedback")


@guards.command()
@click.argument("lesson_id", metavar="ID")
@click.argument("kind", type=click.Choice(get_args(GuardKind)))
@click.argument("patterns", metavar="[PATTERN]...", nargs=-1)
@click.option(
    "--effect", type=click.Choice(get_args(Effect)), default="deny", show_default=True, help="What it does."
)
@click.option("--unless", multiple=True, metavar="PATTERN", help="An exception.")
@click.option("--in", "files", multiple=True, metavar="GLOB", help="For text: the files to check.")
@click.option("--required", is_flag=True, help="For a reply: it must match, instead of must not.")
@click.option("--limit", type=click.IntRange(0, 10**9), default=0, help="For a reply: its greatest length.")
@click.option(
    "--unit", type=click.Choice(get_args(LengthUnit)), default="words", show_default=True, help="Of --limit."
)
@click.option("--in-code", is_flag=True, help="For text: skip comments and strings.")
@click.option(
    "--check", metavar="FILE", default="", help="A program that decides, once a pattern has matched."
)
@click.option("--label", default="", help="What it stops, in plain words.")
@force_option
@scope_options
@pass_scope
def add(scope: Scope, lesson_id: str, check: str, force: bool, **fields: Any) -> None:
    """Add a guard of your own to a lesson or a draft. docs/guards.md explains the patterns."""
    guard = Guard(**fields, check=check and read_text(check))
    _change(scope, lesson_id, lambda lesson: mending.with_guard(lesson, guard), "guard", force=force)


@guards.command()
@click.argument("lesson_id", metavar="ID")
@click.argument("numbers", metavar="[NUMBER]...", type=int, nargs=-1)
@click.option("--all", "every", is_flag=True, help="Drop every guard.")
@scope_options
@pass_scope
def drop(scope: Scope, lesson_id: str, numbers: tuple[int, ...], every: bool) -> None:
    """Drop guards, by the numbers that `show` gives them."""
    if bool(numbers) == every:
        raise click.UsageError("Give either numbers or --all.")

    def change(lesson: Lesson) -> Lesson:
        if unknown := [number for number in numbers if not 0 < number <= len(lesson.guards)]:
            raise InputError(
                f"{lesson.id} has no guard {unknown[0]}. `morrow guards show {lesson.id}` lists them."
            )
        return mending.without_guards(
            lesson, [lesson.guards[number - 1] for number in numbers] or lesson.guards
        )

    _change(scope, lesson_id, change, "guard")


@guards.command()
@click.option("--limit", type=click.IntRange(1, _FEED_ROWS), default=20, show_default=True, help="How many.")
@json_option
@scope_options
@pass_scope
def log(scope: Scope, limit: int, as_json: bool) -> None:
    """List what was lately held, stopped or breached, newest first."""
    rows = [row for row in scope.morrow.activity.recent(_FEED_ROWS, actions=True) if row.event][:limit]
    if as_json:
        keys = ("id", "time", "source", "event", "shadow", "kind")
        say_json(
            [
                {key: getattr(r, key) for key in keys}
                | {"lessons": r.selected, "subject": r.prompt, "line": r.context}
                for r in rows
            ]
        )
        return
    for row in rows:
        event = f"would be {row.event}" if row.shadow else row.event
        say(f"{row.id:>6}  {event:9} {one_line(row.prompt, 80)}  [{', '.join(row.selected)}]")
    if not rows:
        warn("No guard has acted yet.")


@guards.command()
@click.argument("row_id", metavar="[ROW]", type=int, required=False)
@scope_options
@pass_scope
def wrong(scope: Scope, row_id: int | None) -> None:
    """Say that a stop in `log`, by default the latest, was wrong. Exactly that call is excused."""
    rows = scope.morrow.activity.recent(_FEED_ROWS, actions=True)
    row = next((r for r in rows if (r.id == row_id if row_id else r.event in ("held", "stopped"))), None)
    if row is None:
        raise InputError("There is no such stop. `morrow guards log` lists them.")
    outcome = scope.morrow.guard_editor.mark_wrong(row, cause=CAUSE)
    say_outcome(outcome)
    fail_if_refused([outcome])
    say(f"It now lets exactly this through: {one_line(row.prompt, 200)}")


@guards.command()
@click.argument("lesson_ids", metavar="[ID]...", nargs=-1)
@click.option("--yes", is_flag=True, help="Accept without asking.")
@click.option("--decline", is_flag=True, help="Do not offer these again until they are breached.")
@json_option
@scope_options
@pass_scope
def offer(scope: Scope, lesson_ids: tuple[str, ...], yes: bool, decline: bool, as_json: bool) -> None:
    """Offer guards for lessons that have none, or that keep being breached."""
    if yes and decline:
        raise click.UsageError("Give --yes or --decline, not both.")
    named = [*map(scope.lesson_id, lesson_ids)]
    found = (
        scope.morrow.guard_editor.offers_for(named)
        if named
        else scope.morrow.guard_editor.offers(scope.workspace)
    )
    ids = [one.lesson.id for one in found]
    for one in () if as_json else found:
        breaches = f" (breached {counted(one.breaches, 'time')})" if one.breaches else ""
        say("\n    ".join([f"{one.lesson.id}: {one_line(one.lesson.rule, 100)}{breaches}", *one.lines]))
    asks = bool(found) and at_terminal() and not (yes or decline or as_json)
    outcomes = (
        scope.morrow.guard_editor.accept(ids, cause=CAUSE)
        if yes or (asks and click.confirm("Accept these?", err=True))
        else []
    )
    if decline:
        scope.morrow.guard_editor.decline(ids, cause=CAUSE)
    if as_json:
        accepted = {outcome.id for outcome in outcomes if outcome.passed}
        say_json(
            [
                {
                    "id": o.lesson.id,
                    "breaches": o.breaches,
                    "accepted": o.lesson.id in accepted,
                    **describing.guards_json(o.lesson),
                }
                for o in found
            ]
        )
    elif not (outcomes or decline or asks):
        warn("Add --yes to accept them." if found else "There are no guards to offer.")
    for outcome in () if as_json else outcomes:
        say_outcome(outcome)
    fail_if_refused(outcomes)


def _list(scope: Scope, as_json: bool) -> None:
    counts = scope.morrow.tally.counts()
    entries = [
        (e, asdict(counts.get(e.id, GuardCounts())))
        for e in scope.morrow.catalog.list_lessons(scope.workspace)
    ]
    if as_json:
        say_json(
            [
                {"id": e.id, "status": e.status, **describing.guards_json(e), **counted_}
                for e, counted_ in entries
            ]
        )
        return
    for entry, times in entries:
        tally = ", ".join(f"{event} {number}" for event, number in times.items() if number)
        state = "" if entry.status == "live" else f" ({entry.status})"
        say(
            "\n    ".join(
                [
                    f"{entry.id}{state}: {one_line(entry.rule, 100)}",
                    *describing.describe(entry),
                    describing.enforcement_line(entry),
                    *filter(None, [tally.capitalize()]),
                ]
            )
        )
    if not any(entry.guards for entry, _ in entries):
        warn("No lesson has a guard yet.")
    if waiting := len(scope.morrow.guard_editor.offers(scope.workspace)):
        warn(f"`morrow guards offer` has guards for {counted(waiting, 'lesson')}.")


def _change(
    scope: Scope, typed_id: str, change: Callable[[Lesson], Lesson], action: str, *, force: bool = False
) -> None:
    lesson_id = scope.lesson_id(typed_id)
    if lesson_id in scope.morrow.snapshot().entries:
        outcomes = scope.morrow.guard_editor.revise([lesson_id], change, action, cause=CAUSE, force=force)
        say_outcome(outcomes[0])
        fail_if_refused(outcomes)
    else:
        scope.morrow.drafts.edit_lesson(lesson_id, change)
    _say_guards(scope.morrow.catalog.get_lesson(lesson_id), with_examples=False)


def _say_guards(lesson: Lesson, *, with_examples: bool = True) -> None:
    for number, guard in enumerate(lesson.guards, 1):
        say(f"{number}. {describing.guard_line(guard)}")
        if with_examples and (guard.label or guard.check):
            say(indent(describing.guard_in_full(guard), "    "))
    say(describing.enforcement_line(lesson))
    for example in lesson.guard_examples if with_examples else ():
        say(f"    {describing.example_side(example)}: {example_text(example)}")
