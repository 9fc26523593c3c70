"""Build a 1,000-lesson store whose topics overlap: python -m evals.benchmarks.selection.big_store STORE

It holds the 48 benchmark lessons and 952 generated ones. Each of those is a situation of the bank, but only
for one made-up project, so two or three share a topic, and many share it with a benchmark lesson.
"""

import random
import sys
from contextlib import closing
from itertools import cycle, islice, product

from evals import FIXTURES
from morrow_tui.cli.shared import show_progress
from morrow_tui.common.settings import Settings
from morrow_tui.domain import Lesson
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.morrow import Morrow

BENCHMARK = FIXTURES / "lessons"
SIZE = 1000
SYLLABLES = (
    "bal cor dun fen gal hol kir lum mar nor pel ros tam vel wyn".split(),
    "a e i o u".split(),
    "by dale ford gate holm lin mere ness rick stow ton vik wood".split(),
)


def generated_lessons(count):
    """They have only their words, which is quick to teach and makes heads of the usual size."""
    chance = random.Random(0)
    projects = chance.sample(["".join(parts).title() for parts in product(*SYLLABLES)], count)
    for project, situation in zip(projects, islice(cycle(situations()), count), strict=True):
        rule = f"For {project} only: {chance.choice(situation.corrections)}"
        when = f"{situation.when.rstrip('.')}, for {project}."
        yield Lesson(f"{project.lower()}-{situation.id}", rule, rule, when)


def build(path):
    """Generated lessons that the held-out check refuses are forced, since the size is the point."""
    lessons = read_pack(BENCHMARK / "lessons.jsonl")
    lessons += generated_lessons(SIZE - len(lessons))
    with closing(Morrow(path, settings=Settings(), progress=show_progress)) as core:
        imported = core.packs.import_lessons(lessons, cause="benchmark", force=True, progress=show_progress)
    forced = sum(outcome.report.forced for outcome in imported.outcomes)
    print(f"{len(lessons) - len(imported.refused)} live, {forced} of them forced")


if __name__ == "__main__":
    build(sys.argv[1])
