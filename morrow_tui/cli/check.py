"""`morrow check`."""

import click

from morrow_tui.cli.shared import (
    Scope,
    json_option,
    pass_scope,
    say,
    say_json,
    scope_options,
    show_progress,
    warn,
)
from morrow_tui.common.text import counted, one_line
from morrow_tui.lab import regression


@click.command()
@click.option("--baseline", metavar="FILE", help="Compare with an earlier `morrow check --json`.")
@json_option
@scope_options
@pass_scope
def check(scope: Scope, baseline: str | None, as_json: bool) -> None:
    """Rerun every held-out and pinned case. Exits 1 on a fall.

    A fall is a case that was right and is now wrong. Without --workspace, the whole store is checked.
    """
    earlier = regression.read_baseline(baseline) if baseline else None
    result = regression.check_store(scope.morrow, scope.workspace or None, earlier, show_progress)
    if as_json:
        say_json(result.to_json())
    else:
        _say_regression(result)
    if not result.cases:
        warn(f"{scope.morrow.store.path} holds no cases to check.")
    if not result.passed:
        raise click.ClickException(f"{counted(len(result.falls) + len(result.lost_lessons), 'fall')}.")


def _say_regression(result: regression.StoreCheck) -> None:
    for case in result.falls:
        fault = "misses" if case.positive else "fires on"
        say(
            f"{case.lesson} now {fault} the {case.kind} case “{one_line(case.text, 100)}” ({case.score:.2f})."
        )
    for lesson_id in result.lost_lessons:
        say(f"{lesson_id} is in the baseline, but has no head now.")
    for kind in sorted({case.kind for case in result.cases}):
        results = [case.right for case in result.cases if case.kind == kind]
        say(f"{kind}: {sum(results):,} of {len(results):,} right")
    if result.passed and result.cases:
        say("Nothing fell.")
