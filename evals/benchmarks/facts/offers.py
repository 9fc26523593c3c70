"""Which facts are offered as lessons, at each least chance.

python -m evals.benchmarks.facts.offers
"""

import tempfile
from contextlib import closing
from pathlib import Path

from evals import FIXTURES
from morrow_tui.common.settings import Settings
from morrow_tui.service.facts.offers import bearing
from morrow_tui.service.runtime import Runtime


def main():
    lines = (FIXTURES / "facts" / "standing.txt").read_text("utf-8").splitlines()[1:]
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Runtime(Path(scratch, "s.db"), settings=Settings())) as runtime,
    ):
        best = [
            (line[0], max((chance for _, chance in bearing(runtime, line[2:])), default=0)) for line in lines
        ]
    for least in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8):
        offered = [mark for mark, chance in best if chance >= least]
        print(
            f"at {least}: {offered.count('+')} standing, {offered.count('-')} others; of {len(lines) // 2} each"
        )


if __name__ == "__main__":
    main()
