"""What hiding secrets costs on real commands and prompts, and how many of them it changes.

python -m evals.benchmarks.store.hiding CONVERSATIONS.jsonl...
"""

import sys
import time

from evals.benchmarks.speed.inputs import logged_rows
from morrow_tui.common.secrets import hidden

if __name__ == "__main__":
    rows = list(logged_rows(sys.argv[1:]))
    for name, event in (("commands", "called"), ("prompts", "")):
        if texts := [row.prompt for row in rows if row.event == event]:
            changed = sum(hidden(text) != text for text in texts)
            started = time.process_time()
            for text in texts:
                hidden(text)
            each = (time.process_time() - started) / len(texts)
            print(f"{len(texts):,} {name}: {each * 1e6:.0f} µs each, {changed} changed")
