"""`morrow eval train` and `morrow eval serve`."""

import textwrap
from importlib.util import find_spec
from pathlib import Path

import click

from morrow_tui.cli.lab_output import say_run
from morrow_tui.cli.shared import json_option, say, show_progress, warn
from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import load_settings
from morrow_tui.lab.notebook.scoring import notebooks
from morrow_tui.lab.notebook.worlds import BUILT_IN
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.training.course import Course
from morrow_tui.lab.training.session import Examiners, Learner, train_scribe
from morrow_tui.models.providers import open_chat_model

_EXTRA = ("torch", "trl", "peft", "transformers", "datasets")


@click.command()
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
    reader: str | None,
    baseline: str | None,
    as_json: bool,
) -> None:
    """Train a model to keep the notebook, and measure it before and after.

    WORLD is `home`, `work` or a TOML recipe. The same command resumes, and one with more steps goes on.
    """
    _require_extra()
    settings, record = load_settings(), LabRecord()
    second, distiller = (
        open_chat_model(spec, settings) if spec else None
        for spec in (reader or settings.chat_model, baseline)
    )
    source = str(Path(model).resolve()) if Path(model).is_dir() else model
    course = Course(source, worlds, steps, out, seed, supervised_steps=supervised_steps)
    examiners = Examiners(tests or BUILT_IN, second, distiller)
    run = train_scribe(record, course, _open_learner, examiners, settings, show_progress)
    say_run(record, run, as_json)
    kept = [] if as_json else notebooks(record.trials(run.id))
    for trial in kept:
        if (trial.slot.model, trial.slot.task) == (kept[0].slot.model, kept[0].slot.task):
            say(f"\n{trial.slot.task}, {trial.slot.mode}\n{textwrap.indent(trial.answer, '    ')}")
    if run.errors or not run.finished:
        raise click.ClickException("The Reader gave errors. The same command asks again.")
    if not second:
        warn("No language model has read these notebooks. Repeat the command with --reader MODEL to add one.")
    warn(f"The adapter is in {out}. `morrow eval serve {out}` loads it into Ollama.")


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--name", default="morrow-scribe", show_default=True, help="The model's name in Ollama.")
@click.option("--replace", is_flag=True, help="Replace a model of that name.")
def serve(folder: Path, name: str, replace: bool) -> None:
    """Load a trained Scribe into Ollama."""
    _require_extra()
    from morrow_tui.lab.training.serving import serve_scribe

    serve_scribe(folder, name, load_settings(), replace=replace, progress=show_progress)
    say(f"Loaded. Give --scribe ollama:{name} to `morrow eval notebook` or `morrow facts notebook`.")


def _open_learner(course: Course, progress: Progress) -> Learner:
    from morrow_tui.lab.training.learner import LoraLearner

    return LoraLearner(course, progress)


def _require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise click.ClickException(
            f"This needs Morrow's `train` extra, and {missing[0]} is missing. "
            "In a clone of Morrow, run: pip install '.[train]'"
        )
