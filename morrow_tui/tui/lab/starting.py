"""Starting a run from the app: a fixture, then a model."""

import os
from collections.abc import Callable
from pathlib import Path

from morrow_tui.lab.fixtures import Fixture, Trials, read_fixture
from morrow_tui.lab.record import LabRecord, Run
from morrow_tui.models.providers import open_chat_model
from morrow_tui.tui.dialogs.models import model_picker
from morrow_tui.tui.dialogs.prompts import Field, Form
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.pane import Pane


def start_run(pane: Pane, record: LabRecord, then: Callable[[], object]) -> None:
    """The run is the pane's job `trials`."""
    fixtures: list[Fixture[Trials]] = []

    def read(path: str) -> None:
        # Absolute, since `-` would read the terminal.
        fixtures.append(read_fixture(Path(os.path.expanduser(path.strip())).absolute(), Trials))

    def run(spec: str, job: Job) -> Run:
        from morrow_tui.lab.trials import run_trials

        settings = pane.morrow.settings
        models = [open_chat_model(spec, settings)]
        return run_trials(record, fixtures[-1], models, settings, progress=job.progress, cancel=job.cancel)

    def model_chosen(spec: str | None) -> None:
        if spec:
            pane.jobs.run(lambda job: run(spec, job), lambda _: then(), group="trials")

    def fixture_read(done: bool | None) -> None:
        if done:
            current = pane.shell.overview.settings.chat_model
            pane.app.push_screen(model_picker(pane.morrow, "Run it on which model?", current), model_chosen)

    field = Field("The fixture: a JSON file of tasks and checks", placeholder="evals/round2.json")
    pane.app.push_screen(Form("New run", [field], read, verb="Choose a model"), fixture_read)
