"""`morrow eval select`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from morrow_tui.cli.lab_output import say_table
from morrow_tui.cli.shared import json_option, say, say_json, show_progress, warn
from morrow_tui.common.settings import load_settings
from morrow_tui.common.text import counted

if TYPE_CHECKING:
    from morrow_tui.lab.selection.study import Study

_MEASURES = {
    "exact": "exact",
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "wrong_per_prompt": "wrong rules a prompt",
}


@click.command()
@click.argument("pack")
@click.argument("prompts")
@json_option
def select(pack: str, prompts: str, as_json: bool) -> None:
    """Score a pack on labelled prompts, beside the baselines.

    PROMPTS is JSON Lines with `prompt` and `expect` (the ids that must fire), and optional `allow`
    (ids that count neither way), `kind` and `history`. Your own store is not touched.
    """
    from morrow_tui.lab.selection.study import study_selection

    study = study_selection(pack, prompts, load_settings(), show_progress)
    if as_json:
        say_json(asdict(study))
    else:
        say_study(study)


def say_study(study: "Study") -> None:
    say(f"{counted(study.lessons, 'lesson')}, {counted(study.prompts, 'prompt')}\n")
    rows = study.selectors.items()
    say_table(
        [
            ["", *_MEASURES.values()],
            *([name, *(f"{getattr(metrics, key):.3f}" for key in _MEASURES)] for name, metrics in rows),
        ]
    )
    if study.kinds:
        say()
        say_table(
            [
                ["exact, by kind", *study.kinds],
                ["prompts", *map(str, study.kinds.values())],
                *(
                    [name, *(f"{share:.2f}" for share in metrics.exact_by_kind.values())]
                    for name, metrics in rows
                ),
            ]
        )
    if study.refused:
        warn(f"\nRefused by the gates, and counted as missed: {', '.join(study.refused)}")
    if study.unknown:
        warn(f"\nExpected but not in the pack, and left out of the count: {', '.join(study.unknown)}")
