"""A run and a trial in words, for the app and the command line alike."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from morrow_tui.common.text import counted
from morrow_tui.lab.grading import demands
from morrow_tui.lab.runs import Run, Trial

_SCORES_SHOWN = 8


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
