"""Whatever two machines do to one file, accepting on both leaves them alike, and nothing acts before that."""

import random
from contextlib import closing

import pytest

from morrow_tui.domain import Lesson
from morrow_tui.service.lessons import catalog, erasure, packs
from morrow_tui.service.projects import team
from morrow_tui.service.runtime import Runtime


def state(runtime):
    return sorted((entry.rule, entry.status) for entry in runtime.snapshot().entries.values())


def accept_all(runtime):
    for found in team.incoming(runtime, ""):
        assert not found.problem
        team.accept(runtime, found, cause="test")


def act(runtime, chance, step):
    ids = sorted(runtime.snapshot().entries)
    action = chance.choice(["teach", "teach", "accept", *(["edit", "pause", "erase"] if ids else [])])
    if action in ("teach", "edit"):
        lesson_id = chance.choice(ids if action == "edit" else "abc")
        packs.import_lessons(runtime, [Lesson(lesson_id, "x", f"Rule {step}.", always=True)], cause="test")
    elif action == "pause":
        catalog.set_paused(runtime, chance.choice(ids), chance.random() < 0.6, cause="test")
    elif action == "erase":
        erasure.erase(runtime, chance.choice(ids), cause="test")
    else:
        accept_all(runtime)


@pytest.mark.parametrize("seed", range(2))
def test_two_machines_converge(tmp_path, seed):
    chance = random.Random(seed)
    with closing(Runtime(tmp_path / "one.db")) as one, closing(Runtime(tmp_path / "two.db")) as two:
        for machine in (one, two):
            team.share(machine, "", tmp_path / "synced.toml", cause="test")
        for step in range(20):
            acting, idle = chance.sample([one, two], 2)
            before = state(idle)
            act(acting, chance, step)
            team.notice(idle, "")
            assert state(idle) == before
        for machine in (one, two, one):
            accept_all(machine)
        assert not team.notice(one, "") and not team.notice(two, "")
        shared = [
            sorted(
                (e.rule, e.status)
                for e in m.snapshot().entries.values()
                if e.id not in team.personal_lessons(m)
            )
            for m in (one, two)
        ]
        assert shared[0] == shared[1]
