"""F1 against the number of examples: python -m evals.benchmarks.selection.amounts BENCH

Each lesson keeps its first few examples of a side, or all of them. Six of chat's lessons can also have 96 positives
and 48 near misses, and so are scored on their own as well.
"""

import sys

from evals.benchmarks.selection.stores import choices, empty_store, encoder, teach
from evals.selection_sets import cut_to, load, with_more
from morrow_tui.lab.selection.metrics import measure


def show(title, lessons, prompts):
    """A refused lesson counts as missed."""
    prompts = [each.within([lesson.id for lesson in lessons]) for each in prompts]
    with empty_store() as core:
        ids = teach(core, lessons, with_examples=True)
        precise, generous = (
            measure(prompts, choices(core, prompts, ids, p)) for p in ("precise", "generous")
        )
    sides = (max(len(lesson.texts(positive=side)) for lesson in lessons) for side in (True, False))
    print(
        "{}, {} + {}:".format(title, *sides),
        f"F1 {precise.f1:.3f}; generous recall {generous.recall:.3f}, {generous.wrong_per_prompt:.2f} wrong",
        flush=True,
    )


def main(bench):
    for name in ("lessons", "clinc", "chat"):
        (store,) = load(bench, name, "all")
        for count in (4, 8, 12, 24):
            show(name, [cut_to(lesson, count) for lesson in store.lessons], store.prompts)
    show("chat, with more for six", [*map(with_more, store.lessons)], store.prompts)
    six = [lesson for lesson in store.lessons if with_more(lesson) != lesson]
    for count in (8, 24, 48, 96):
        show("those six", [cut_to(with_more(lesson), count) for lesson in six], store.prompts)
    encoder().save()


if __name__ == "__main__":
    main(*sys.argv[1:])
