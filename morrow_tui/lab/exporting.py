"""Runs as JSON. All of it comes from the lab's record, so the user's own lessons cannot be in it."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.user_files import write_output
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.report import ModeFigures, Report, report_of
from morrow_tui.lab.runs import Run, Trial

FORMAT = 1


def diagnostic(record: LabRecord, runs: Sequence[Run]) -> str:
    return json.dumps({"format": FORMAT, "runs": [_whole(record, run) for run in runs]}, indent=1) + "\n"


def write_diagnostic(path: Path, text: str) -> None:
    """It replaces an earlier export, and no other file."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if not re.match(rb'{\s*"format": \d+,\s*"runs":', file.read(100)):
                raise InputError(f"{path} exists already, and is no earlier export. Pick a new name.")
    write_output(path, text)


def run_json(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "kind": run.plan.kind,
        "name": run.plan.name,
        "started": run.started,
        "version": run.version,
        "fixture_hash": run.fixture_hash,
        "models": run.plan.models,
        "settings": run.plan.settings,
        "planned": run.plan.trials,
        "answered": run.answered,
        "errors": run.errors,
        "summary": run.summary,
    }


def report_json(report: Report) -> dict[str, Any]:
    return run_json(report.run) | {
        "rows": [_row_json(row) for row in report.rows],
        "comparisons": [
            {"model": c.row.model, "mode": c.row.mode, "against": c.against.mode, **asdict(c.difference)}
            for c in report.comparisons
        ],
        "agreements": [
            {"grade": a.grade, "trials": len(a.trials), "disputed": len(a.disputed), "kappa": a.kappa}
            for a in report.agreements
        ],
        "warnings": report.warnings,
    }


def trial_json(trial: Trial) -> dict[str, Any]:
    return trial.slot._asdict() | {key: value for key, value in asdict(trial).items() if key != "slot"}


def _whole(record: LabRecord, run: Run) -> dict[str, Any]:
    trials = record.trials(run.id)
    return report_json(report_of(run, trials)) | {
        "fixture": run.plan.fixture,
        "setups": record.setups(run.id),
        "trials": [trial_json(trial) for trial in trials],
    }


def _row_json(row: ModeFigures) -> dict[str, Any]:
    pairs = row.pairs
    return {
        "model": row.model,
        "mode": row.mode,
        "rates": {measure: asdict(cell.rate) for measure, cell in row.cells.items()},
        "pairs": pairs
        and asdict(pairs) | {"precision": pairs.precision, "recall": pairs.recall, "f1": pairs.f1},
        "injected_tokens": row.tokens and asdict(row.tokens),
        "errors": len(row.errors),
    }
