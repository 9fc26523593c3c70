"""Rebuilds the ready-made store at the repository's root: python -m evals.tools.example_store"""

import shutil
import tempfile
from pathlib import Path

from evals import ROOT
from morrow_tui.common.settings import Settings
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.morrow import Morrow
from morrow_tui.upkeep.tasks import EXAMPLE_PACK


def main():
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "lessons.db")
        with Morrow(store, settings=Settings()) as core:
            # As plain lessons, since the store would remember where a pack lies.
            core.packs.import_lessons([*read_pack(EXAMPLE_PACK)], cause="example")
        shutil.copyfile(store, ROOT / "lessons.db")


if __name__ == "__main__":
    main()
