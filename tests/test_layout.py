"""What import-linter cannot say about the source."""

import ast
import re
from collections import Counter
from pathlib import Path

from morrow_tui.core import Core

ROOT = Path(__file__).parents[1]
SOURCES = {
    path.relative_to(ROOT): ast.parse(path.read_text()) for path in (ROOT / "morrow_tui").rglob("*.py")
}
SQL = re.compile(
    r"\s*(SELECT .* FROM|INSERT .*INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA|BEGIN|CREATE TABLE)\b", re.S
)


def nodes(kind):
    return [
        (path, node) for path, tree in SOURCES.items() for node in ast.walk(tree) if isinstance(node, kind)
    ]


def test_only_the_store_holds_sql():
    holders = {path.parts[1] for path, node in nodes(ast.Constant) if SQL.match(str(node.value))}
    assert holders == {"store"}


def test_every_part_of_the_core_loads_as_what_it_is_declared_to_be(core):
    assert {name: type(getattr(core, name)).__name__ for name in Core.__annotations__} == Core.__annotations__


def test_no_two_classes_share_a_name():
    defined = (node for tree in SOURCES.values() for node in tree.body if isinstance(node, ast.ClassDef))
    names = Counter(node.name for node in defined if not node.name.startswith("_"))
    # The public `Lesson` and `Selection` are the released, plainer views of the inner ones.
    assert {name for name, times in names.items() if times > 1} == {"Lesson", "Selection"}
