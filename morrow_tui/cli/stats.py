"""Which lessons matter."""

import click

from morrow_tui.activity import PERIODS, Impact, sparkline
from morrow_tui.cli.shared import Scope, json_option, pass_scope, say, say_json, scope_options, warn
from morrow_tui.common.text import one_line

_COUNTS = ("stops", "fires", "breaches", "overruled")
_CHART_WIDTH = 15


@click.command()
@click.option(
    "--period",
    type=click.Choice([*PERIODS]),
    default="week",
    show_default=True,
    help="How far back to count.",
)
@click.option("--all", "everywhere", is_flag=True, help="Include every workspace.")
@json_option
@scope_options
@pass_scope
def stats(scope: Scope, period: str, everywhere: bool, as_json: bool) -> None:
    """Rank lessons by their stops, fires and breaches."""
    listed = scope.morrow.catalog.list_lessons(None if everywhere else scope.workspace)
    ranking = scope.morrow.activity.ranking([entry for entry in listed if entry.status != "draft"], period)
    if as_json:
        say_json(
            {"period": period, "hours_per_step": PERIODS[period][1], "lessons": [*map(_as_json, ranking)]}
        )
        return
    if not ranking:
        warn('No lessons yet. Try: morrow teach "never force push to main"')
        return
    say(f"{'  '.join(_COUNTS)}  {f'last {period}':{_CHART_WIDTH}}  lesson")
    for impact in ranking:
        counts = "  ".join(f"{getattr(impact, name):{len(name)}}" for name in _COUNTS)
        chart, remark = sparkline(impact.series, _CHART_WIDTH), f"  ({impact.remark})" * bool(impact.remark)
        say(
            f"{counts}  {chart:{_CHART_WIDTH}}  {impact.lesson.id}: {one_line(impact.lesson.rule, 60)}{remark}"
        )


def _as_json(impact: Impact) -> dict[str, object]:
    named = {key: getattr(impact.lesson, key) for key in ("id", "rule", "status", "workspace")}
    return named | {
        key: getattr(impact, key) for key in (*_COUNTS, "holds", "idle", "often_overruled", "series")
    }
