"""What the head's gates refuse, and what they promise: python -m evals.benchmarks.selection.gates BENCH [PART]

Lessons are imported or taught through the product's own calls. Unsound ones are made by shuffling a lesson's labels,
by drawing its positives from the other lessons of its set, and by giving it another lesson's examples.
"""

import random
import re
import sys
from dataclasses import replace

import numpy as np

from evals.benchmarks.selection.stores import CAUSE, empty_store, encoder, teach
from evals.selection_sets import cut_to, load
from morrow_tui.domain import THRESHOLD, Lesson
from morrow_tui.lessons.bank.matching import bank_examples
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.heads.gates import OFF_TOPIC

SETS = ("chat", "lessons", "clinc")
DRAWS = 3


def shuffled(lesson, others, chance):
    labels = chance.sample([example.positive for example in lesson.examples], len(lesson.examples))
    pairs = zip(lesson.examples, labels, strict=True)
    return replace(lesson, examples=tuple(replace(example, positive=label) for example, label in pairs))


def scrambled(lesson, others, chance):
    pool = [example for other in others for example in other.examples if example.positive]
    near_misses = [example for example in lesson.examples if not example.positive]
    pool = [example for example in pool if example.text not in lesson.texts(positive=False)]
    return replace(lesson, examples=(*chance.sample(pool, len(lesson.texts(positive=True))), *near_misses))


def swapped(lesson, others, chance):
    return replace(lesson, examples=chance.choice(others).examples)


def reports(lessons):
    with empty_store() as core:
        return [outcome.report for outcome in core.packs.import_lessons(lessons, cause=CAUSE).outcomes]


def show(label, found):
    counts = {
        "refused": sum(not report.passed for report in found),
        "by separation": sum(not report.separated for report in found),
        "weak": sum(report.passed and report.weak for report in found),
        "as off topic": sum(report.passed and OFF_TOPIC in report.weaknesses for report in found),
    }
    print(f"{label}: of {len(found)},", ", ".join(f"{n} {word}" for word, n in counts.items()), flush=True)


def refusals(bench):
    for name in SETS:
        lessons, chance = load(bench, name)[0].lessons, random.Random(0)
        show(f"{name}, sound", reports(lessons))
        for count in (12, 8, 4):
            show(f"{name}, {count} a side", reports([cut_to(lesson, count) for lesson in lessons]))
        few = [replace(lesson, examples=cut_to(lesson, 4).examples[1:]) for lesson in lessons]
        show(f"{name}, 3 + 4", reports(few))
        for spoil in (shuffled, scrambled, swapped):
            found = []
            for _ in range(1 if spoil is swapped else DRAWS):
                found += reports([spoil(e, [o for o in lessons if o is not e], chance) for e in lessons])
            show(f"{name}, {spoil.__name__}", found)
    own = [Lesson(s.id, *[s.corrections[0]] * 2, examples=tuple(bank_examples([s.id]))) for s in situations()]
    show("each situation of the bank", reports(own))


def measured(store, with_examples):
    """Each head's report, and on the prompts that need it and on the others, 1 if it fired and 2 if surely."""
    with empty_store() as core:
        ids = teach(core, store.lessons, with_examples=with_examples)
        scores = [core.selector.select(each.prompt, history=each.history).scores for each in store.prompts]
        for lesson_id, report in core.catalog.gate_reports().items():
            if (entry := core.snapshot().entries[lesson_id]).has_head:
                rows = [
                    (each, (own[lesson_id] > THRESHOLD) + entry.surely_applies(own[lesson_id]))
                    for each, own in zip(store.prompts, scores, strict=True)
                ]
                needed = [fired for each, fired in rows if ids[lesson_id] in each.expect]
                others = [fired for each, fired in rows if ids[lesson_id] not in each.expect | each.allow]
                yield report, np.array(needed), np.array(others)


def pooled(rows):
    needed, others = (np.concatenate([row[at] for row in rows]) for at in (1, 2))
    (hits, wrong), sure = ((needed > 0).sum(), (others > 0).sum()), (needed > 1).sum()
    return (
        f"misses {1 - hits / len(needed):.2f}, fires on {wrong / len(others):.2%} of the others, "
        f"F1 {2 * hits / (hits + wrong + len(needed)):.2f}; sure on {sure / len(needed):.2f} of those that need it, "
        f"and right on {sure / max(sure + (others > 1).sum(), 1):.2f} of all that it is sure of"
    )


def promises(bench, part):
    every = []
    for name, with_examples in [
        *((n, True) for n in SETS),
        *((n, False) for n in ("chat", "lessons", "prefeval")),
    ]:
        stores = [s if with_examples else s.corrections_only() for s in load(bench, name, part)]
        rows = [row for store in stores for row in measured(store, with_examples)]
        cases = [case for report, *_ in rows for case in report.held_out]
        misses, wrong = (
            np.mean([not c.right for c in cases if c.positive == side]) for side in (True, False)
        )
        tenths = [tenths for report, *_ in rows if (tenths := promised(report))]
        print(
            f"{name}, {'examples' if with_examples else 'no model'}:",
            f"{sum(r.weak for r, *_ in rows)} of {len(rows)} weak;",
            f"held out, misses {misses:.2f} and wrongly fires on {wrong:.2f}; promised {np.mean(tenths) / 10:.2f};",
            f"measured, {pooled(rows)}",
            flush=True,
        )
        every += rows
    for tenths in sorted({promised(report) for report, *_ in every}):
        rows = [row for row in every if promised(row[0]) == tenths]
        print(
            f"{f'{tenths} in 10 promised' if tenths else 'no promise'}: {len(rows)} lessons; {pooled(rows)}"
        )
    for weak in (True, False):
        rows = [row for row in every if row[0].weak == weak]
        print(f"{'weak' if weak else 'not weak'}: {len(rows)} lessons; {pooled(rows)}")
    return every


def promised(report):
    """As the user reads it."""
    found = re.search(r"(\d+) in 10", report.summary)
    return int(found[1]) if found else 0


def main(bench, part="all"):
    refusals(bench)
    promises(bench, part)
    encoder().save()


if __name__ == "__main__":
    main(*sys.argv[1:])
