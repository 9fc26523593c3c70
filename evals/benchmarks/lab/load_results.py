"""Put the runs behind docs/benchmarks.md into your lab record, to read their raw trials.

python -m evals.benchmarks.lab.load_results
morrow eval runs
"""

import gzip
import json

from evals import RESULTS
from morrow_tui.lab.record import Grade, LabRecord, RunPlan, Slot, Trial

RUNS = RESULTS / "diagnostic.json.gz"


def trial_of(stored):
    slot = Slot(*(stored.pop(key) for key in Slot._fields))
    grades = {name: Grade(**grade) for name, grade in stored.pop("grades").items()}
    return Trial(slot, grades=grades, **stored)


def load(record):
    for stored in json.loads(gzip.decompress(RUNS.read_bytes()))["runs"]:
        plan = RunPlan(*(stored[key] for key in ("kind", "name", "fixture", "settings", "models", "planned")))
        run = record.begin(plan, fresh=True)
        record.summarise(run.id, stored["summary"])
        record.save(run.id, *map(trial_of, stored["trials"]))


if __name__ == "__main__":
    load(LabRecord())
