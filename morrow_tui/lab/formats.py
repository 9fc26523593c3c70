"""Runs in words and as JSON. All of it comes from the lab's record, so the user's own lessons cannot be in it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import counted
from morrow_tui.common.user_files import write_output
from morrow_tui.lab.grading import demands
from morrow_tui.lab.record import LabRecord, Run, Trial
from morrow_tui.lab.report import ModeFigures, Report, report_of

_SCORES_SHOWN = 8
FORMAT = 1


def run_title(run: Run) -> str:
    return f"Run {run.id}: {run.plan.name} ({run.plan.kind})"


def run_state(run: Run) -> str:
    size = counted(run.plan.trials, "trial")
    return size if run.finished else f"{run.answered:,} of {size}"


def run_facts(run: Run) -> dict[str, str]:
    facts = {"models": list(run.plan.models.values()), "fixture": run.fixture_hash[:12], **run.summary}
    return {key: _in_words(value) for key, value in facts.items() if value not in ([], {}, "", None)}


def trial_title(trial: Trial) -> str:
    slot = trial.slot
    return f"{slot.task}, repetition {slot.repetition + 1} · {slot.mode} · {slot.model}"


def trial_sections(trial: Trial) -> dict[str, str]:
    """Everything but the grades, by heading. Details that fit a line come last, together."""
    details = {key: value for key, value in trial.details.items() if value not in ([], {}, "", None)}
    sections = {"Error": trial.error, "Task": str(details.pop("prompt", "")), "Answer": trial.answer}
    sections["The answer passes if it"] = "\n".join(demands(details.pop("checks", [])))
    if isinstance(scores := details.get("scores"), Mapping):
        details["scores"] = dict(islice(sorted(scores.items(), key=lambda pair: -pair[1]), _SCORES_SHOWN))
    brief = []
    for key, value in (details | {"seconds": trial.seconds}).items():
        label, text = key.replace("_", " "), _in_words(value)
        if isinstance(value, str) and ("\n" in value or len(value) > 40):
            sections[label.capitalize()] = text
        else:
            brief.append(f"{label}: {text}")
    sections["Sent"] = "\n\n".join(
        message["content"] if len(trial.messages) == 1 else f"[{message['role']}]\n{message['content']}"
        for message in trial.messages
    )
    sections["Details"] = "\n".join(brief)
    return {heading: text for heading, text in sections.items() if text}


def _in_words(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_in_words(part)}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.2f}" if isinstance(value, float) else str(value)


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
