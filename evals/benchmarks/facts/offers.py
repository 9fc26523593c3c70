"""Which facts are offered as lessons, by how many topics they must bear on.

python -m evals.benchmarks.facts.offers
"""

import tempfile
from contextlib import closing
from pathlib import Path

from evals import FIXTURES
from morrow_tui.common.settings import Settings
from morrow_tui.facts.ledger import LEAST_CHANCE
from morrow_tui.morrow import Morrow


def main():
    lines = (FIXTURES / "facts" / "standing.txt").read_text("utf-8").splitlines()[1:]
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Morrow(Path(scratch, "s.db"), settings=Settings())) as core,
    ):
        judged = [(line[0], core.memory.bearing(line[2:])) for line in lines]
    for count in (1, 2, 3, 4):
        marks = [mark for mark, topics in judged if sum(c >= LEAST_CHANCE for _, c in topics) >= count]
        print(
            f"{count} topics: {marks.count('+')} standing, {marks.count('-')} others; of {len(lines) // 2} each"
        )


if __name__ == "__main__":
    main()
