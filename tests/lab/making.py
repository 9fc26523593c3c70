"""Small fixtures and runs for the lab's tests."""

import json
from pathlib import Path

from morrow_tui.common.settings import Settings
from morrow_tui.lab.fixtures import Trials, read_fixture
from morrow_tui.lab.record import LabRecord
from morrow_tui.lab.report import report_of
from morrow_tui.lab.trials import run_trials

EVALS = Path(__file__).parents[2] / "evals"
GREETING = "Good day, Captain Maple."
BASELINES = ["ordinary", "inject-all"]
TASKS = [
    {"id": "hello", "prompt": "Greet me.", "expect": ["greeting"], "checks": [{"exact": GREETING}]},
    {"id": "sum", "prompt": "What is 2 plus 2?", "expect": [], "checks": [{"contains": "4"}]},
]


def write_fixture(folder, **changes):
    path = folder / "small.json"
    body = {"lessons": str(EVALS / "fixtures" / "trials" / "round2-lessons.jsonl"), "tasks": TASKS, **changes}
    path.write_text(json.dumps(body, indent=1))
    return path


def gullible(messages):
    """Greets whenever it has been told the greeting, whatever it was asked."""
    return GREETING if GREETING in messages[-1]["content"] else "It is 4."


def run_small(folder, *models, modes=BASELINES, fresh=False, **changes):
    fixture = read_fixture(write_fixture(folder, **changes), Trials)
    return run_trials(LabRecord(), fixture, models, Settings(), modes=modes, fresh=fresh)


def report(run):
    return report_of(LabRecord().run(run.id), LabRecord().trials(run.id))
