"""`morrow eval`."""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import click

from morrow_tui.cli.lab_output import (
    models_option,
    open_models,
    say_notebook,
    say_run,
    say_study,
    say_table,
    say_trial,
)
from morrow_tui.cli.shared import json_option, say, say_json, show_progress, warn
from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import load_settings
from morrow_tui.common.text import counted
from morrow_tui.lab import formats, regrading
from morrow_tui.lab.calibration import run_calibration
from morrow_tui.lab.fixtures import MAX_REPETITIONS, Calibration, Trials, read_fixture
from morrow_tui.lab.notebook.experiment import Experiment, run_notebook
from morrow_tui.lab.notebook.training import Course, Examiners, Learner, train_scribe
from morrow_tui.lab.notebook.worlds import SCRIBE, notebooks
from morrow_tui.lab.questions import MODES
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.report import report_of
from morrow_tui.lab.trials import run_trials
from morrow_tui.models.providers import open_chat_model

_EXTRA = ("torch", "peft", "transformers")
_run_argument = click.argument("run_id", metavar="[RUN]", type=int, required=False)


@click.group("eval")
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
        say_json([formats.run_json(run) for run in found])
    elif found:
        rows = [
            [str(r.id), r.plan.kind, r.plan.name, formats.run_state(r), ", ".join(r.plan.models)]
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
            formats.report_json(report_of(run, raw)) | {"trials": [*map(formats.trial_json, raw)]}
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
    text = formats.diagnostic(record, chosen)
    if output == "-":
        return click.echo(text, nl=False)
    formats.write_diagnostic(Path(output), text)
    warn(f"Wrote {counted(len(chosen), 'run')} to {output}.")


@evaluate.command()
@click.argument("pack")
@click.argument("prompts")
@json_option
def select(pack: str, prompts: str, as_json: bool) -> None:
    """Score a pack on labelled prompts, beside the baselines.

    PROMPTS is JSON Lines with `prompt` and `expect` (the ids that must fire), and optional `allow`
    (ids that count neither way), `kind` and `history`. Your own store is not touched.
    """
    from morrow_tui.lab.selection.study import study_selection  # It loads scikit-learn, which is slow.

    study = study_selection(pack, prompts, load_settings(), show_progress)
    if as_json:
        say_json(asdict(study))
    else:
        say_study(study)


@evaluate.command()
@click.argument("world")
@models_option
@click.option("--scribe", metavar="MODEL", help="A trained Scribe, which rewrites the notebook itself.")
@click.option("--reader", metavar="MODEL", help="Answers from the notebooks. Default: the Scribe's model.")
@click.option("--budget", type=click.IntRange(1), help="In characters. Default: the notebook_budget setting.")
@click.option("--fresh", is_flag=True, help="Start anew, even if the same run is unfinished.")
@json_option
def notebook(
    world: str,
    specs: tuple[str, ...],
    scribe: str | None,
    reader: str | None,
    budget: int | None,
    fresh: bool,
    as_json: bool,
) -> None:
    """Measure what a Scribe's notebook is worth to a frozen Reader.

    WORLD is `home`, `work`, `leisure` or a TOML file. The same command resumes a run that was stopped.
    """
    settings, record = load_settings(), LabRecord()
    if scribe and specs:
        raise click.UsageError("Give --scribe or --model, not both. --reader names the Reader.")
    if scribe and not reader:
        reader = settings.chat_model
    if scribe and not reader:
        raise click.UsageError("A trained Scribe only writes. Name the model that answers with --reader.")
    for model in open_models([scribe] if scribe else specs, settings):
        reading = open_chat_model(reader, settings) if reader else model
        experiment = Experiment(world, model, reading, budget or settings.notebook_budget, bool(scribe))
        run = run_notebook(record, experiment, settings, fresh=fresh, progress=show_progress)
        say_run(record, run, as_json)
        for trial in [] if as_json else notebooks(record.trials(run.id)):
            if trial.slot.mode == SCRIBE:
                say_notebook(f"{trial.slot.task} ({len(trial.answer)} characters)", trial)
        if not run.finished:
            raise click.ClickException("The Reader gave errors. The same command asks again.")


@evaluate.command()
@click.argument("worlds", metavar="WORLD...", nargs=-1, required=True)
@click.option("--model", metavar="NAME", required=True, help="A chat model on Hugging Face, or its folder.")
@click.option(
    "--steps", type=click.IntRange(0, 10**5), default=50, show_default=True, help="Of reinforcement."
)
@click.option(
    "--out", metavar="FOLDER", required=True, type=click.Path(path_type=Path), help="Gets the adapter."
)
@click.option(
    "--supervised-steps", type=click.IntRange(0, 10**5), help="Default: 100 if the model needs them."
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Decides the generated episodes.")
@click.option("--test", "tests", metavar="WORLD", multiple=True, help="Measure on these. Default: all three.")
@click.option(
    "--episodes",
    type=click.IntRange(1, 10**4),
    default=Examiners.generated,
    show_default=True,
    help="Also measure on this many new generated episodes.",
)
@click.option("--reader", metavar="MODEL", help="The second grader. Default: the chat_model setting.")
@click.option("--baseline", metavar="MODEL", help="Also measure Morrow's own Scribe, distilling with this.")
@json_option
def train(
    worlds: tuple[str, ...],
    model: str,
    steps: int,
    out: Path,
    supervised_steps: int | None,
    seed: int,
    tests: tuple[str, ...],
    episodes: int,
    reader: str | None,
    baseline: str | None,
    as_json: bool,
) -> None:
    """Train a model to keep the notebook, and measure it before and after.

    WORLD is `home`, `work`, a TOML recipe, or `puzzle` alone.
    The same command resumes, and one with more steps goes on.
    """
    _require_extra()
    settings, record = load_settings(), LabRecord()
    second, distiller = (
        open_chat_model(spec, settings) if spec else None
        for spec in (reader or settings.chat_model, baseline)
    )
    source = str(Path(model).resolve()) if Path(model).is_dir() else model
    course = Course(source, worlds, steps, out, seed, supervised_steps=supervised_steps)
    examiners = Examiners(tests, second, distiller, episodes)
    run = train_scribe(record, course, _open_learner, examiners, settings, show_progress)
    say_run(record, run, as_json)
    kept = [] if as_json else notebooks(record.trials(run.id))
    for trial in kept:
        if (trial.slot.model, trial.slot.task) == (kept[0].slot.model, kept[0].slot.task):
            say_notebook(f"{trial.slot.task}, {trial.slot.mode}", trial)
    if run.errors or not run.finished:
        raise click.ClickException("The Reader gave errors. The same command asks again.")
    if not second and len(run.plan.fixture) > 1:
        warn("No language model has read these notebooks. Repeat the command with --reader MODEL to add one.")
    warn(f"The adapter is in {out}. `morrow eval serve {out}` loads it into Ollama.")


@evaluate.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--name", default="morrow-scribe", show_default=True, help="The model's name in Ollama.")
@click.option("--replace", is_flag=True, help="Replace a model of that name.")
def serve(folder: Path, name: str, replace: bool) -> None:
    """Load a trained Scribe into Ollama."""
    _require_extra()
    from morrow_tui.lab.notebook.learner import serve_scribe

    serve_scribe(folder, name, load_settings(), replace=replace, progress=show_progress)
    say(f"Loaded. Give --scribe ollama:{name} to `morrow eval notebook` or `morrow facts notebook`.")


def _open_learner(course: Course, progress: Progress) -> Learner:
    from morrow_tui.lab.notebook.learner import LoraLearner

    return LoraLearner(course, progress)


def _require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise click.ClickException(
            f"This needs Morrow's `train` extra, and {missing[0]} is missing. "
            "In a clone of Morrow, run: pip install '.[train]'"
        )
