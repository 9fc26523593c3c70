"""`morrow eval`."""

from importlib import import_module
from pathlib import Path

import click

from morrow_tui.cli.lab_output import models_option, open_models, say_run, say_table, say_trial
from morrow_tui.cli.shared import json_option, say_json, show_progress, warn
from morrow_tui.common.settings import load_settings
from morrow_tui.common.text import counted
from morrow_tui.lab import describing, exporting, regrading
from morrow_tui.lab.calibration import run_calibration
from morrow_tui.lab.fixtures import MAX_REPETITIONS, Calibration, Trials, read_fixture
from morrow_tui.lab.modes import MODES
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.report import report_of
from morrow_tui.lab.trials import run_trials
from morrow_tui.models.providers import open_chat_model

_ELSEWHERE = {
    "select": "eval_select",
    "notebook": "eval_notebook",
    "train": "eval_train",
    "serve": "eval_train",
}
_run_argument = click.argument("run_id", metavar="[RUN]", type=int, required=False)


class _Experiments(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_ELSEWHERE, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _ELSEWHERE:
            return super().get_command(ctx, cmd_name)
        command: click.Command = getattr(import_module(f"morrow_tui.cli.{_ELSEWHERE[cmd_name]}"), cmd_name)
        return command


@click.group("eval", cls=_Experiments)
def evaluate() -> None:
    """Measure whether lessons are selected and obeyed."""


@evaluate.command()
@click.argument("fixture")
@models_option
@click.option(
    "--mode", "modes", type=click.Choice(MODES), multiple=True, help="May be repeated. Default: all."
)
@click.option("--repetitions", type=click.IntRange(1, MAX_REPETITIONS), help="Default: the fixture's.")
@click.option("--fresh", is_flag=True, help="Start anew, even if the same run is unfinished.")
@json_option
def trials(
    fixture: str,
    specs: tuple[str, ...],
    modes: tuple[str, ...],
    repetitions: int | None,
    fresh: bool,
    as_json: bool,
) -> None:
    """Run a fixture's tasks in each mode, on each model.

    The same command resumes a run that was stopped, and asks again where a model gave an error.
    """
    record, settings = LabRecord(), load_settings()
    models = open_models(specs, settings)
    run = run_trials(
        record,
        read_fixture(fixture, Trials),
        models,
        settings,
        modes=modes or MODES,
        repetitions=repetitions,
        fresh=fresh,
        progress=show_progress,
    )
    say_run(record, run, as_json)
    if not run.finished:
        raise click.ClickException(f"Run {run.id} has errors. The same command tries those trials again.")


@evaluate.command()
@click.argument("fixture")
@json_option
def calibration(fixture: str, as_json: bool) -> None:
    """Compare fixed cutoffs with cutoffs chosen for each lesson."""
    record = LabRecord()
    say_run(
        record,
        run_calibration(record, read_fixture(fixture, Calibration), load_settings(), show_progress),
        as_json,
    )


@evaluate.command()
@json_option
def runs(as_json: bool) -> None:
    """List the stored runs, newest first."""
    found = LabRecord().runs()
    if as_json:
        say_json([exporting.run_json(run) for run in found])
    elif found:
        rows = [
            [str(r.id), r.plan.kind, r.plan.name, describing.run_state(r), ", ".join(r.plan.models)]
            for r in found
        ]
        say_table([["run", "kind", "fixture", "size", "models"], *rows])
    else:
        warn("The lab has no runs yet. Start one with `morrow eval trials`.")


@evaluate.command()
@_run_argument
@click.option(
    "--trials", "with_trials", is_flag=True, help="Also print each trial: prompt, answer and grades."
)
@json_option
def report(run_id: int | None, with_trials: bool, as_json: bool) -> None:
    """Print a stored run. Default: the newest."""
    record = LabRecord()
    run = record.run(run_id)
    if as_json and with_trials:
        raw = record.trials(run.id)
        return say_json(
            exporting.report_json(report_of(run, raw)) | {"trials": [*map(exporting.trial_json, raw)]}
        )
    say_run(record, run, as_json)
    for trial in record.trials(run.id) if with_trials else ():
        say_trial(trial)


@evaluate.command()
@_run_argument
@click.option("--grader", metavar="MODEL", help="Let this model grade.")
@click.option("--fixture", metavar="FILE", help="Take the checks from this corrected fixture.")
@json_option
def regrade(run_id: int | None, grader: str | None, fixture: str | None, as_json: bool) -> None:
    """Grade a run's stored answers again, and show the agreement."""
    if grader and fixture:
        raise click.UsageError("Give --grader or --fixture, not both.")
    record = LabRecord()
    run = record.run(run_id)
    if grader:
        result = regrading.regrade_by_model(
            record, run, open_chat_model(grader, load_settings()), show_progress
        )
    else:
        result = regrading.regrade_by_checks(record, run, read_fixture(fixture, Trials) if fixture else None)
    say_run(record, result.run, as_json)
    if result.ungraded:
        cause = "the grader's reply was unusable" if grader else "the fixture no longer has their task"
        raise click.ClickException(f"{counted(result.ungraded, 'answer')} got no new grade: {cause}.")


@evaluate.command()
@click.argument("run_ids", metavar="[RUN]...", type=int, nargs=-1)
@click.option(
    "--output", "-o", metavar="FILE", default="diagnostic.json", show_default=True, help="`-` prints it."
)
def export(run_ids: tuple[int, ...], output: str) -> None:
    """Write runs whole, with every prompt, answer and grade. Default: all."""
    record = LabRecord()
    chosen = [record.run(run_id) for run_id in run_ids] or record.runs() or [record.run()]
    text = exporting.diagnostic(record, chosen)
    if output == "-":
        return click.echo(text, nl=False)
    exporting.write_diagnostic(Path(output), text)
    warn(f"Wrote {counted(len(chosen), 'run')} to {output}.")
