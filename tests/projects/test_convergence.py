"""Whatever two machines do to one file, accepting on both leaves them alike, and nothing acts before that."""

import random
from contextlib import closing

import pytest

from morrow_tui.domain import Lesson
from morrow_tui.morrow import Morrow


def state(core):
    return sorted((entry.rule, entry.status) for entry in core.snapshot().entries.values())


def accept_all(core):
    for found in core.team.incoming(""):
        assert not found.problem
        core.team.accept(found, cause="test")


def act(core, chance, step):
    ids = sorted(core.snapshot().entries)
    action = chance.choice(["teach", "teach", "accept", *(["edit", "pause", "erase"] if ids else [])])
    if action in ("teach", "edit"):
        lesson_id = chance.choice(ids if action == "edit" else "abc")
        core.packs.import_lessons([Lesson(lesson_id, "x", f"Rule {step}.", always=True)], cause="test")
    elif action == "pause":
        core.catalog.set_paused(chance.choice(ids), chance.random() < 0.6, cause="test")
    elif action == "erase":
        core.eraser.erase(chance.choice(ids), cause="test")
    else:
        accept_all(core)


@pytest.mark.parametrize("seed", range(2))
def test_two_machines_converge(tmp_path, seed):
    chance = random.Random(seed)
    with closing(Morrow(tmp_path / "one.db")) as one, closing(Morrow(tmp_path / "two.db")) as two:
        for machine in (one, two):
            machine.team.share("", tmp_path / "synced.toml", cause="test")
        for step in range(20):
            acting, idle = chance.sample([one, two], 2)
            before = state(idle)
            act(acting, chance, step)
            idle.team.notice("")
            assert state(idle) == before
        for machine in (one, two, one):
            accept_all(machine)
        assert not one.team.notice("") and not two.team.notice("")
        shared = [
            sorted(
                (e.rule, e.status)
                for e in m.snapshot().entries.values()
                if e.id not in m.team.personal_lessons()
            )
            for m in (one, two)
        ]
        assert shared[0] == shared[1]
