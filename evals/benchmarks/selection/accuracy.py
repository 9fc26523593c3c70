"""Selection beside cosine and semantic-router: python -m evals.benchmarks.selection.accuracy BENCH [PART [SET...]]

BENCH holds chat/, prefeval/ and clinc/. PART is `all`, or the `used` or `aside` part of each set. Both rivals get
the threshold and the settings that do best on the very prompts that they are scored on, which flatters them.
Needs evals/peer-requirements.txt.
"""

import sys

import numpy as np

from evals.benchmarks.selection import peer
from evals.benchmarks.selection.stores import choices, empty_store, encoder, teach
from evals.selection_sets import load
from morrow_tui.lab.selection.metrics import measure

WITH_EXAMPLES = {
    "chat": (True, False),
    "prefeval": (False,),
    "lessons": (True, False),
    "clinc": (True,),
    "dev": (True,),
}


def cosine_scores(store):
    """Cosine to the rule, on the MiniLM half of the vectors, which is better at that than the whole."""
    prompts, rules = (
        encoder().embed(t)[:, 384:]
        for t in ([p.prompt for p in store.prompts], [e.rule for e in store.lessons])
    )
    return [dict(zip((lesson.id for lesson in store.lessons), row, strict=True)) for row in prompts @ rules.T]


def report(name, stores, with_examples):
    stores = stores if with_examples else [store.corrections_only() for store in stores]
    prompts, precise, generous, live = [each for store in stores for each in store.prompts], [], [], 0
    for store in stores:
        with empty_store() as core:
            ids = teach(core, store.lessons, with_examples=with_examples)
            precise += choices(core, store.prompts, ids)
            generous += choices(core, store.prompts, ids, "generous")
            live += len(core.snapshot().entries)
    exactly, widely = measure(prompts, precise), measure(prompts, generous)
    print(
        f"{name}, {'examples' if with_examples else 'no model'}: {live} of {sum(len(s.lessons) for s in stores)} live; "
        f"F1 {exactly.f1:.3f}, exact {exactly.exact:.3f}; generous recall {widely.recall:.3f}, "
        f"{widely.wrong_per_prompt:.2f} wrong and {np.mean([len(c) for c in generous]):.2f} sent a prompt"
    )
    by_store = [list(peer.scores(store, encoder().embed)) for store in stores]
    rivals = {
        "cosine": [[row for store in stores for row in cosine_scores(store)]],
        "semantic-router": [
            [row for rows in setting for row in rows] for setting in zip(*by_store, strict=True)
        ],
    }
    for rival, settings in rivals.items():
        f1, recall = peer.tuned(prompts, settings, widely.wrong_per_prompt)
        print(f"    {rival}: F1 {f1:.3f}; recall {recall:.3f} at as many wrong rules", flush=True)


def main(bench, part="all", *names):
    for name in names or WITH_EXAMPLES:
        for with_examples in WITH_EXAMPLES[name]:
            report(name, load(bench, name, part), with_examples)
            encoder().save()


if __name__ == "__main__":
    main(*sys.argv[1:])
