"""Selection and the gates in other conditions than one whole import:

    python -m evals.benchmarks.selection.trials [NAME...]

Each goes through the product's own use cases, on scratch stores. The encoder's vectors are remembered between
stores, which only saves time.
"""

import random
import sys
from contextlib import contextmanager
from dataclasses import replace
from statistics import fmean

from evals import FIXTURES
from evals.benchmarks.selection.stores import RememberingRuntime, encoder
from morrow_tui.common.progress import no_progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.bench import bench_of
from morrow_tui.lab.selection.labelled import read_labelled
from morrow_tui.lab.selection.metrics import errors, measure
from morrow_tui.lab.selection.study import selections
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.morrow import Morrow

FOLDER = FIXTURES / "lessons"
LESSONS, PROMPTS = read_pack(FOLDER / "lessons.jsonl"), read_labelled(FOLDER / "prompts.jsonl")
CAUSE = "benchmark"


@contextmanager
def store_of(lessons):
    with bench_of(lessons, Settings(), no_progress) as bench:
        yield bench, bench.teach()


def show(label, prompts, choices):
    m = measure(prompts, choices)
    print(f"{label}: exact {m.exact:.3f}, F1 {m.f1:.3f}, precision {m.precision:.3f}, recall {m.recall:.3f}")


def small_stores():
    for size in (1, 3):
        prompts, choices = [], []
        for start in range(0, len(LESSONS), size):
            lessons = LESSONS[start : start + size]
            with store_of(lessons) as (bench, _):
                choices += selections(bench, PROMPTS)
            prompts += [each.within([lesson.id for lesson in lessons]) for each in PROMPTS]
        pooled = measure(prompts, choices)
        print(f"stores of {size}: precision {pooled.precision:.3f}, recall {pooled.recall:.3f}")


def one_by_one():
    with store_of([]) as (bench, _):
        for lesson in LESSONS:
            bench.core.packs.import_lessons([lesson], cause=CAUSE)
        show("taught one by one", PROMPTS, selections(bench, PROMPTS))


def changing_subject():
    """Every prompt that has no history gets another, unrelated request as the turn before it."""
    chance, plain = random.Random(0), [each.prompt for each in PROMPTS if each.kind == "plain"]
    prompts = [
        replace(each, history=each.history or [{"role": "user", "content": chance.choice(plain)}])
        for each in PROMPTS
    ]
    with store_of(LESSONS) as (bench, _):
        show("after an unrelated turn", prompts, selections(bench, prompts))


def gates():
    chance = random.Random(0)
    pool = [example for lesson in LESSONS for example in lesson.examples if example.positive]
    mixed = [
        replace(lesson, examples=(*chance.sample(pool, 16), *(e for e in lesson.examples if not e.positive)))
        for lesson in LESSONS
    ]
    with store_of(mixed) as (_, refused):
        print(f"positives drawn at random: {len(refused)} of {len(mixed)} refused")


def weak_mark():
    """As shipped, and with every other lesson cut to 4 + 4 examples, as a hasty user might leave it."""
    hasty = [
        replace(lesson, examples=lesson.examples[:4] + lesson.examples[-4:]) if at % 2 else lesson
        for at, lesson in enumerate(LESSONS)
    ]
    for label, lessons in (("all examples", LESSONS), ("half cut to 4 + 4", hasty)):
        with store_of(lessons) as (bench, _):
            choices, entries = selections(bench, PROMPTS), bench.core.catalog.list_lessons(None)
        for weak in (True, False):
            scores = [
                measure(
                    [each.within([entry.id]) for each in PROMPTS], [{entry.id} & {*c} for c in choices]
                ).f1
                for entry in entries
                if entry.weak == weak
            ]
            print(
                f"{label}, {'weak' if weak else 'not weak'}: {len(scores)} lessons, mean F1 {fmean(scores):.3f}"
            )


def feedback(corrections=300, mistaken=0.05):
    """Lessons start with 2 + 2 examples, so that there is enough to correct. A fifth of the prompts only measure."""
    chance = random.Random(0)
    prompts = chance.sample(PROMPTS, len(PROMPTS))
    unseen, replayed = prompts[: len(prompts) // 5], prompts[len(prompts) // 5 :]
    lessons = [replace(lesson, examples=lesson.examples[:2] + lesson.examples[-2:]) for lesson in LESSONS]
    given = wrong = refused = 0
    with store_of(lessons) as (bench, drafts):
        bench.core.approver.approve(drafts, cause=CAUSE, force=True)
        for each in replayed * 20:
            missed, extra = errors(each, selections(bench, [each])[0])
            wanted = [(name, name in missed) for name in sorted(missed | extra)]
            if wrong < mistaken * given and not wanted:
                name = chance.choice(sorted(each.expect) or [lesson.id for lesson in lessons])
                wanted, wrong = [(name, name not in each.expect)], wrong + 1
            for name, should_fire in wanted:
                if given % 50 == 0:
                    show(f"{given} corrections, unseen prompts", unseen, selections(bench, unseen))
                    show(f"{given} corrections, replayed prompts", replayed, selections(bench, replayed))
                if given == corrections:
                    return print(f"{given} corrections, {wrong} of them wrong; {refused} needed a way out")
                refused += not correct(bench, each, name, should_fire)
                given += 1
    print(f"Nothing left to correct after {given}, {wrong} of them wrong; {refused} needed a way out")


def correct(bench, each, name, should_fire):
    """True if feedback passed at once. Otherwise takes the ways out that the app offers, and checks the result."""
    core = bench.core
    previous = next((m["content"] for m in reversed(each.history) if m["role"] == "user"), "")
    outcome = core.approver.give_feedback(
        name, each.prompt, should_fire=should_fire, previous=previous, cause=CAUSE
    )
    at_once = outcome.passed
    if not outcome.report.separated:
        at_fault = {case.text for case in outcome.report.misplaced} - {each.prompt}
        core.drafts.edit_lesson(
            name,
            lambda old: replace(old, examples=tuple(e for e in old.examples if e.text not in at_fault)),
        )
    if not at_once:
        print(f"  {name}: {' '.join(outcome.report.reasons)}")
        outcome = core.approver.approve([name], cause=CAUSE, force=True)[0]
    if not outcome.passed or (name in selections(bench, [each])[0]) != should_fire:
        print(f"  STUCK: {name} on {each.prompt[:60]!r}")
        if not outcome.passed:
            core.eraser.discard_draft(name, cause=CAUSE)
    return at_once


if __name__ == "__main__":
    trials = {t.__name__: t for t in (small_stores, one_by_one, changing_subject, gates, weak_mark, feedback)}
    Morrow.open_encoder = RememberingRuntime.open_encoder
    for name in sys.argv[1:] or trials:
        trials[name]()
        sys.stdout.flush()
    encoder().save()
