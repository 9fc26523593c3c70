"""Shows what each view of a prompt and each cue of wording is worth: python -m evals.fitting.views BENCH

The heads stay as they are, while one handicap is changed or one cue is switched off.
"""

import sys
from contextlib import ExitStack
from dataclasses import fields, replace
from unittest.mock import patch

from evals.benchmarks.selection.stores import choices, empty_store, encoder, teach
from evals.selection_sets import load
from morrow_tui.lab.selection.metrics import measure
from morrow_tui.language import cues, pastes
from morrow_tui.selection import views

CUES = {
    "introduced text": (pastes, "_by_introduction", lambda own, has_paste: (own, "")),
    "quoted requests": (pastes, "_without_quoted_orders", lambda own: own),
    "text treated as text": (cues, "is_about_wording", lambda request: False),
    "clauses": (views, "_clause_views", lambda requests: []),
}


def variants():
    yield "as shipped", (views, "HANDICAPS", views.HANDICAPS)
    yield from ((f"without {name}", change) for name, change in CUES.items())
    for field in fields(views.Handicaps)[1:]:
        for value in (field.default / 2, field.default * 2):
            yield (
                f"{field.name} {value}",
                (views, "HANDICAPS", replace(views.HANDICAPS, **{field.name: value})),
            )


def main(bench):
    with ExitStack() as stack:
        taught = {}
        for name in ("chat", "lessons"):
            (store,), core = load(bench, name), stack.enter_context(empty_store())
            taught[name] = (core, store.prompts, teach(core, store.lessons, with_examples=True))
        for title, change in variants():
            with patch.object(*change):
                found = {name: measure(each[1], choices(*each)).f1 for name, each in taught.items()}
            print(f"{title:32}", *(f"{name} F1 {f1:.3f}" for name, f1 in found.items()), flush=True)
    encoder().save()


if __name__ == "__main__":
    main(sys.argv[1])
