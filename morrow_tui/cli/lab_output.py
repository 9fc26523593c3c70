"""What the `morrow eval` commands share: choosing models, and printing a run."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from morrow_tui.cli.shared import say, say_json, warn
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import counted, one_line
from morrow_tui.lab import formats
from morrow_tui.lab.formats import report_json
from morrow_tui.lab.notebook.worlds import PRACTICE
from morrow_tui.lab.record import LabRecord, Run, Trial
from morrow_tui.lab.report import ModeFigures, Report, report_of
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.providers import open_chat_model

if TYPE_CHECKING:
    from morrow_tui.lab.selection.study import Study

_MEASURES = {
    "exact": "exact",
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "wrong_per_prompt": "wrong rules a prompt",
}
models_option = click.option(
    "--model",
    "specs",
    metavar="MODEL",
    multiple=True,
    help="ollama:NAME, openai:NAME or cli:NAME. May be repeated. Default: the chat_model setting.",
)


def open_models(specs: Sequence[str], settings: Settings) -> list[ChatModel]:
    if not specs and not settings.chat_model:
        raise click.UsageError("Name a model with --model, such as --model ollama:llama3.2.")
    return [open_chat_model(spec, settings) for spec in specs or [settings.chat_model]]


def say_run(record: LabRecord, run: Run, as_json: bool = False) -> None:
    report = report_of(run, record.trials(run.id))
    if as_json:
        return say_json(report_json(report))
    say(f"{formats.run_title(run)}, {formats.run_state(run)}")
    for label, text in formats.run_facts(run).items():
        say(f"  {label}: {text}")
    for model in dict.fromkeys(row.model for row in report.rows if row.mode != PRACTICE):
        say(f"\n{model}")
        _say_model(report, model)
    if report.rows:
        say("\nIn brackets: the 95% interval, over tasks.")
    if run.plan.kind == "training":
        say("The gain of reinforcement over its start is paired by episode.")
    for agreement in report.agreements:
        say(f"Agreement, {agreement.grade}: {agreement}")
    for warning in report.warnings:
        say(f"Warning: {warning}")


def say_trial(trial: Trial) -> None:
    say(f"\n=== {formats.trial_title(trial)}")
    for name, grade in trial.grades.items():
        say(f"{'pass' if grade.passed else 'FAIL'}  {name}: {grade.reason}")
    for heading, text in formats.trial_sections(trial).items():
        say(f"{heading}:\n{textwrap.indent(text, '    ')}")


def say_study(study: "Study") -> None:
    say(f"{counted(study.lessons, 'lesson')}, {counted(study.prompts, 'prompt')}\n")
    rows = study.selectors.items()
    say_table(
        [
            ["", *_MEASURES.values()],
            *([name, *(f"{getattr(metrics, key):.3f}" for key in _MEASURES)] for name, metrics in rows),
        ]
    )
    if study.kinds:
        say()
        say_table(
            [
                ["exact, by kind", *study.kinds],
                ["prompts", *map(str, study.kinds.values())],
                *(
                    [name, *(f"{share:.2f}" for share in metrics.exact_by_kind.values())]
                    for name, metrics in rows
                ),
            ]
        )
    if study.refused:
        warn(f"\nRefused by the gates, and counted as missed: {', '.join(study.refused)}")
    if study.unknown:
        warn(f"\nExpected but not in the pack, and left out of the count: {', '.join(study.unknown)}")


def say_notebook(heading: str, trial: Trial) -> None:
    say(f"\n{heading}\n{textwrap.indent(trial.answer, '    ')}")


def say_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header. A column with nothing under it is left out."""
    columns = [[one_line(cell) for cell in column] for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    for cells in zip(*columns, strict=True):
        say("  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip())


def _say_model(report: Report, model: str) -> None:
    rows = [row for row in report.rows if row.model == model]
    say_table(
        [
            ["mode", *report.measures, "missed", "extra", "tokens", "errors"],
            *(_cells(report, r) for r in rows),
        ]
    )
    if gaps := [gap for gap in report.comparisons if gap.row.model == model]:
        say()
        say_table(
            [
                ["answers of", "against", "difference"],
                *([g.row.mode, g.against.mode, str(g.difference)] for g in gaps),
            ]
        )


def _cells(report: Report, row: ModeFigures) -> list[str]:
    rates = [str(row.cells[measure].rate) if measure in row.cells else "" for measure in report.measures]
    mistakes = [str(row.pairs.missed), str(row.pairs.extra)] if row.pairs else ["", ""]
    return [row.mode, *rates, *mistakes, str(row.tokens or ""), str(len(row.errors) or "")]
