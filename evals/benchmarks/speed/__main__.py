"""Every feature through every interface, on small and large inputs, as one table of ratios.

    python -m evals.benchmarks.speed BENCH [PART...] [--keep FOLDER]

Times are medians of processor time, unless a row says otherwise. The two sides of a row take turns. It needs Linux,
and a regular install: an editable one slows every Python start, which flatters the ratios.
"""

import argparse
import compileall
import os
import tempfile
from pathlib import Path

import morrow_tui
from evals.benchmarks.speed import aims, interfaces
from evals.benchmarks.speed.inputs import Inputs
from evals.benchmarks.speed.timing import HEADING, command

PARTS = {part.__name__: part for part in (*aims.PARTS, *interfaces.PARTS)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bench", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all: {', '.join(PARTS)}")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the large stores, so that they are built once"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part named {', '.join(unknown)}")
    # Hooks run the checkout's code, which may have no bytecode, while an install always has.
    compileall.compile_dir(Path(morrow_tui.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        tempfile.tempdir = scratch
        os.environ.update(MORROW_HOME=scratch, XDG_RUNTIME_DIR=scratch, MORROW_NO_BACKGROUND="1")
        os.environ.update(MORROW_DB="", MORROW_DISABLE="")
        (kept := (options.keep or Path(scratch)).resolve()).mkdir(exist_ok=True)
        inputs = Inputs(options.bench.resolve(), kept)
        command(inputs.folder(), "teach", "give recipes in grams")  # Fills the cache folder.
        for name in options.parts or PARTS:
            print(f"\n**{name}.** {PARTS[name].__doc__}\n\n{HEADING}", flush=True)
            for line in PARTS[name](inputs):
                print(line, flush=True)


if __name__ == "__main__":
    main()
