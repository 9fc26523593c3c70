"""Build a 1,000-lesson store whose topics overlap: python -m evals.benchmarks.selection.big_store STORE

It holds the 48 benchmark lessons and 952 generated ones. Each of those is a situation of the bank, but only
for one made-up project, so two or three share a topic, and many share it with a benchmark lesson.
"""

import random
import sys
from contextlib import closing
from dataclasses import replace
from itertools import cycle, product

from evals import FIXTURES
from morrow_tui.cli.shared import show_progress
from morrow_tui.common.settings import Settings
from morrow_tui.domain import Lesson
from morrow_tui.lessons.bank.matching import bank_examples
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


def thousand_lessons():
    chance, lessons = random.Random(0), read_pack(BENCHMARK / "lessons.jsonl")
    projects = chance.sample(["".join(parts).title() for parts in product(*SYLLABLES)], SIZE - len(lessons))
    for project, situation in zip(projects, cycle(situations())):
        rule = f"For {project} only: {chance.choice(situation.corrections)}"
        when = f"{situation.when.rstrip('.')}, for {project}."
        examples = tuple(replace(e, text=f"{e.text} ({project})") for e in bank_examples([situation.id]))
        lessons.append(Lesson(f"{project.lower()}-{situation.id}", rule, rule, when, examples=examples))
    return lessons


def build(path):
    """Generated lessons that the held-out check refuses are forced, since the size is the point."""
    lessons = thousand_lessons()
    with closing(Morrow(path, settings=Settings(), progress=show_progress)) as core:
        imported = core.packs.import_lessons(lessons, cause="benchmark", force=True, progress=show_progress)
    forced = sum(outcome.report.forced for outcome in imported.outcomes)
    print(f"{len(lessons) - len(imported.refused)} live, {forced} of them forced")


if __name__ == "__main__":
    build(sys.argv[1])
