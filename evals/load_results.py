"""Put the runs behind docs/benchmarks.md into your lab record, to read their raw trials.

python evals/load_results.py
morrow eval runs
"""

import gzip
import json
from pathlib import Path

from morrow_tui.lab.record import Record
from morrow_tui.lab.runs import Grade, Plan, Slot, Trial

RESULTS = Path(__file__).parent / "results" / "diagnostic.json.gz"


def trial_of(stored):
    slot = Slot(*(stored.pop(key) for key in Slot._fields))
    grades = {name: Grade(**grade) for name, grade in stored.pop("grades").items()}
    return Trial(slot, grades=grades, **stored)


def load(record):
    for stored in json.loads(gzip.decompress(RESULTS.read_bytes()))["runs"]:
        plan = Plan(*(stored[key] for key in ("kind", "name", "fixture", "settings", "models", "planned")))
        run = record.begin(plan, fresh=True)
        record.summarise(run.id, stored["summary"])
        record.save(run.id, *map(trial_of, stored["trials"]))


if __name__ == "__main__":
    load(Record())
