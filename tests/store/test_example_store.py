import shutil
from pathlib import Path

from morrow_tui.upkeep.tasks import EXAMPLE_PACK
from tests.support.commands import run_json, selected


def test_the_ready_made_store_holds_the_example_pack_and_selects(tmp_path):
    store = shutil.copy(Path(__file__).parents[2] / "lessons.db", tmp_path)
    assert selected("Give me a recipe for mushroom soup", "--db", store) == ["grams"]
    imported = run_json("import", EXAMPLE_PACK, "--db", store)
    assert (imported["lessons"], len(imported["unchanged"])) == ([], 6)


def test_it_names_no_file_of_the_machine_that_built_it():
    assert EXAMPLE_PACK.name.encode() not in (Path(__file__).parents[2] / "lessons.db").read_bytes()
