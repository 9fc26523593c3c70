"""The lab's results: runs, a chart for each measure, and the trials behind each bar."""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from morrow_tui.common.text import counted
from morrow_tui.lab import formats
from morrow_tui.lab.charts import charts_of
from morrow_tui.lab.fixtures import Fixture, Trials, read_fixture
from morrow_tui.lab.record import LabRecord, Run
from morrow_tui.lab.report import Report, report_of
from morrow_tui.models.providers import open_chat_model
from morrow_tui.tui.dialogs import Field, Form, Reader, confirm, typed_path
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.lab.results import ChartView, TrialsScreen, trials_table
from morrow_tui.tui.pickers import ModelPicker
from morrow_tui.tui.shell import Pane
from morrow_tui.tui.text import MUTED, WARN, ago, joined, line, lines, plain
from morrow_tui.tui.widgets.panel import Panel
from morrow_tui.tui.widgets.table import Column, Table

_POLL_SECONDS = 2
_NO_RUNS = (
    "No runs yet. Press ctrl+n to run a fixture, or use `morrow eval trials`.\n"
    "To try one of your own lessons on a model, press o on it at Home."
)


class LabPane(Pane):
    HELP = (
        "Experiments on whether lessons are selected and obeyed. Left and right change the measure. "
        "Enter, or a click on a number, opens the trials behind it. A bar's 95% interval runs from ├ to ┤. "
        "Runs are kept apart from your lessons, and a stopped one resumes when it is started again."
    )
    FIRST_FOCUS = "#bars"
    SCOPED_CSS = False
    DEFAULT_CSS = """
    LabPane #lab-top { height: 9; }
    LabPane #runs, LabPane #about { width: 1fr; height: 100%; }
    LabPane #behind { height: 1fr; }
    LabPane #caveat { display: none; height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    .-short LabPane #lab-top { height: 5; }
    .-short LabPane #behind, .-short LabPane #about, .-narrow LabPane #about { display: none; }
    .-short LabPane #caveat, .-narrow LabPane #caveat { display: block; }
    .-tall LabPane ChartView { height: auto; }
    .-tall LabPane #bars { height: auto; min-height: 8; max-height: 18; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._record, self._seen = LabRecord(), (-1, -1)
        self._runs: Table[Run] = Table(
            Column("", lambda run: line(str(run.id), MUTED), width=3, right=True),
            Column("", lambda run: run.plan.name, share=3),
            Column(
                "", lambda run: line(", ".join(m.split(":", 1)[-1] for m in run.plan.models), MUTED), share=4
            ),
            Column("", lambda run: line(formats.run_state(run), "" if run.finished else WARN), width=17),
            Column("", lambda run: line(ago(run.started), MUTED), width=10, right=True),
            key=lambda run: run.id,
            empty=_NO_RUNS,
            id="runs",
            classes="box",
        )
        self._runs.border_title = "Runs"
        self._about, self._chart, self._caveat = Panel("About", id="about"), ChartView(), Static(id="caveat")
        self._about.can_focus = False
        self._behind = trials_table(lambda: self._chart.bar.grade if self._chart.bar else "", id="behind")
        self._behind.border_title = "The trials behind it"

    def compose(self) -> ComposeResult:
        with Horizontal(id="lab-top"):
            yield self._runs
            yield self._about
        yield self._chart
        yield self._caveat
        yield self._behind

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, lambda: self.reload() if self.display else None)

    def reload(self) -> None:
        if (stamp := self._record.stamp()) != self._seen:
            self._seen = stamp
            self.jobs.run(lambda job: self._record.runs(), self._list, group="runs")

    def on_table_highlighted(self, event: Table.Highlighted) -> None:
        if event.table is self._runs:
            self._load()
        elif event.table is not self._behind:
            self._behind.show(self._chart.bar.trials if self._chart.bar else (), cursor=0)

    def verbs(self) -> Iterator[Verb]:
        run, bar, focused = self._runs.current, self._chart.bar, self.screen.focused
        if focused is self._runs:
            yield Key.OPEN.does(self.take_focus, "its results")
        elif bar:
            first = self._behind.current if focused is self._behind else None
            yield Key.OPEN.does(
                lambda: self.app.push_screen(TrialsScreen(self._chart.measure, bar, first)), "trials"
            )
        if bar:
            yield Key.LEFT.does(partial(self._chart.step, -1), "measure")
            yield Key.RIGHT.does(partial(self._chart.step, 1), "measure")
        if self.jobs.running("trials"):
            yield Key.STOP.does(self._stop)
        else:
            yield Key.NEW.does(self._ask_for_fixture, "new run")
            if run:
                yield Key.ERASE.does(partial(self._erase, run))
        if run:
            yield Key.VIEW.does(
                lambda: self.app.push_screen(Reader(formats.run_title(run), self._about.text)), "about"
            )

    def _ask_for_fixture(self) -> None:
        def choose_model(fixture: Fixture[Trials]) -> None:
            current = self.shell.overview.settings.chat_model
            self.app.push_screen(
                ModelPicker("Run it on which model?", self.morrow, partial(self._run, fixture), current)
            )

        field = Field("The fixture: a JSON file of tasks and checks", placeholder="evals/round2.json")
        self.app.push_screen(
            Form(
                "New run",
                [field],
                lambda path: read_fixture(typed_path(path), Trials),
                verb="next",
                then=choose_model,
            )
        )

    def _run(self, fixture: Fixture[Trials], spec: str) -> None:
        def work(job: Job) -> Run:
            from morrow_tui.lab.trials import run_trials

            settings = self.morrow.settings
            models = [open_chat_model(spec, settings)]
            return run_trials(
                self._record, fixture, models, settings, progress=job.progress, cancel=job.cancel
            )

        self.jobs.run(work, lambda _: self.reload(), group="trials")

    def _stop(self) -> None:
        self.jobs.stop("trials")
        self.shell.tell("Stopped. Start the same run to resume it.")

    def _erase(self, run: Run) -> None:
        delete = partial(self.shell.change, lambda job: self._record.delete(run.id), then=self.reload)
        question = f"Erase {counted(run.answered + run.errors, 'stored trial')}? This cannot be undone."
        self.app.push_screen(confirm(formats.run_title(run), question, "erase", delete))

    def _list(self, runs: list[Run]) -> None:
        is_new = bool(runs) and all(run.id != runs[0].id for run in self._runs.items)
        before = self._runs.current
        self._runs.show(runs, cursor=0 if is_new else None)
        if self._runs.current == before:  # Its grades may have changed all the same.
            self._load()

    def _load(self) -> None:
        run = self._runs.current

        def read(job: Job) -> Report | None:
            return report_of(run, self._record.trials(run.id)) if run else None

        self.jobs.run(read, self._draw, group="report")

    def _draw(self, report: Report | None) -> None:
        warnings = [plain(f"! {warning}", WARN) for warning in report.warnings] if report else []
        facts = formats.run_facts(report.run) if report else {}
        self._about.show(lines(*warnings, *(joined(plain(k, MUTED), v, by=" ") for k, v in facts.items())))
        self._caveat.update(warnings[0] if warnings else "")
        self._chart.show(charts_of(report) if report else [])
