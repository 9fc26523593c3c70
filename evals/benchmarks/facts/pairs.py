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
    question: str = ""
    """One that the old fact answers."""


def written_blind(path):
    rows = (record.data for record in read_records(path))
    return [
        FactPair(row["old"], row["new"], row["relation"], row["old"], row.get("question", "")) for row in rows
    ]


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


def names():
    table = tomllib.loads((FOLDER / "names.toml").read_text("utf-8"))
    return table | {
        kind: [name.strip() for name in table[kind].split(",")] for kind in ("places", "tools", "others")
    }


def moves(count=50):
    """Someone moves to another place, or in the same words to a tool."""
    table, chance = names(), random.Random(0)
    for kind, relation in [("places", "replace"), ("tools", "coexist")] * count:
        values = {"a": chance.choice(table["places"][::2]), "b": chance.choice(table[kind][1::2])}
        old, new, question = (
            chance.choice(table[part]).format(**values) for part in ("known", "said", "asked")
        )
        yield FactPair(old, new, relation, values["a"], question)


def written_for_training():
    pairs, known = [], ""
    for path in sorted(FOLDER.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line[:1] in _MARKS:
                pairs.append(FactPair(known, line[2:], _MARKS[line[0]], known))
            elif line and not line.startswith("#"):
                known = line
    return pairs
