"""`morrow eval notebook`."""

import textwrap

import click

from morrow_tui.cli.lab_output import models_option, open_models, say_run
from morrow_tui.cli.shared import json_option, say, show_progress
from morrow_tui.common.settings import load_settings
from morrow_tui.lab.notebook.experiment import Experiment, run_notebook
from morrow_tui.lab.notebook.scoring import SCRIBE, notebooks
from morrow_tui.lab.record import LabRecord
from morrow_tui.models.providers import open_chat_model


@click.command()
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
    if scribe and not (reader := reader or settings.chat_model):
        raise click.UsageError("A trained Scribe only writes. Name the model that answers with --reader.")
    for model in open_models([scribe] if scribe else specs, settings):
        reading = open_chat_model(reader, settings) if reader else model
        experiment = Experiment(world, model, reading, budget or settings.notebook_budget, bool(scribe))
        run = run_notebook(record, experiment, settings, fresh=fresh, progress=show_progress)
        say_run(record, run, as_json)
        for trial in [] if as_json else notebooks(record.trials(run.id)):
            if trial.slot.mode == SCRIBE:
                say(
                    f"\n{trial.slot.task} ({len(trial.answer)} characters)\n{textwrap.indent(trial.answer, '    ')}"
                )
        if not run.finished:
            raise click.ClickException("The Reader gave errors. The same command asks again.")
