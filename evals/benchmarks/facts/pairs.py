"""The pairs of an old fact and a new one in fixtures/facts/changes. All are model-written and model-labelled."""

import random
import tomllib
from typing import NamedTuple

from evals import FIXTURES
from morrow_tui.common.files import read_records

FOLDER = FIXTURES / "facts" / "changes"
RELATIONS = ("repeat", "replace", "coexist")
_MARKS = dict(zip("=>+", RELATIONS, strict=True))


class FactPair(NamedTuple):
    old: str
    new: str
    relation: str
    group: str
    """Pairs that share a fact share a group, and are left out together."""


def written_blind(path):
    rows = (record.data for record in read_records(path))
    return [FactPair(row["old"], row["new"], row["relation"], row["old"]) for row in rows]


def from_patterns():
    table, chance = tomllib.loads((FOLDER / "patterns.toml").read_text("utf-8")), random.Random(0)
    pairs = []
    for pattern in table["patterns"]:
        for said in pattern["said"] * pattern.get("fillings", 6):
            values = {name: chance.choice(listed) for name, listed in table["values"].items()}
            values["a"], values["b"] = chance.sample(table["values"][pattern["list"]], 2)
            old, new = (text.format(**values) for text in (chance.choice(pattern["known"]), said[2:]))
            pairs.append(FactPair(old, new, _MARKS[said[0]], pattern["known"][0]))
    return list(dict.fromkeys(pairs))


def written_for_training():
    pairs, known = [], ""
    for path in sorted(FOLDER.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line[:1] in _MARKS:
                pairs.append(FactPair(known, line[2:], _MARKS[line[0]], known))
            elif line and not line.startswith("#"):
                known = line
    return pairs
