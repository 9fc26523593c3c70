"""A pack through the product's own import and select, beside the baselines."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import source_name
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Profile, Settings
from morrow_tui.lab.bench import Bench, bench_of
from morrow_tui.lab.selection.baselines import baseline_choices
from morrow_tui.lab.selection.labelled import Labelled, read_labelled
from morrow_tui.lab.selection.metrics import Choices, Metrics, measure
from morrow_tui.lessons.pack_format import read_pack

_SELECTING: tuple[Profile, ...] = ("precise", "generous")


@dataclass(frozen=True)
class Study:
    lessons: int
    prompts: int
    kinds: dict[str, int]
    refused: list[str]
    """Lessons that the gates kept out. They count as missed."""
    unknown: list[str]
    """Expected ids that the pack lacks. They are left out of the count."""
    selectors: dict[str, Metrics]


def study_selection(
    pack: str | os.PathLike[str],
    prompts_file: str | os.PathLike[str],
    settings: Settings,
    progress: Progress = no_progress,
) -> Study:
    lessons, labelled = read_pack(pack), read_labelled(prompts_file)
    if not lessons:
        raise InputError(f"{source_name(pack)} holds no lessons.")
    ids = {lesson.id for lesson in lessons}
    prompts = [each.within(ids) for each in labelled]
    with bench_of(lessons, settings, progress) as bench:
        refused = bench.teach()
        choices = {f"morrow {profile}": selections(bench, prompts, profile) for profile in _SELECTING}
        progress("Running the baselines", 0, 0)
        choices |= baseline_choices(bench, lessons, [each.prompt for each in prompts])
    return Study(
        len(lessons),
        len(prompts),
        dict(sorted(Counter(each.kind for each in prompts if each.kind).items())),
        refused,
        sorted({lesson_id for each in labelled for lesson_id in each.expect} - ids),
        {name: measure(prompts, chosen) for name, chosen in choices.items()},
    )


def selections(bench: Bench, prompts: Sequence[Labelled], profile: Profile = "precise") -> Choices:
    chosen = []
    for done, each in enumerate(prompts):
        bench.morrow.progress(f"Selecting, {profile}", done, len(prompts))
        chosen.append(bench.select(each.prompt, profile, each.history).selected)
    return chosen
