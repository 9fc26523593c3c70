"""What a notebook earns: a frozen Reader's lift over an empty one, with traps and updates counting double."""

from dataclasses import dataclass

from morrow_tui.lab.grading import grade_answer
from morrow_tui.lab.notebook.readers import look_up
from morrow_tui.lab.notebook.worlds import Episode, checks_of, is_written

DOUBLE = 2


@dataclass(frozen=True)
class Earned:
    reward: float
    """1 for a perfect notebook, 0 for an empty one, and less for one that holds only traps."""
    answers: dict[str, str]


def earned(notebook: str, episode: Episode) -> Earned:
    answers = {question[0]: look_up(notebook, question[0]) for question in episode.questions}
    gained = possible = 0
    for question, *values in episode.questions:
        weight = DOUBLE if len(values) > 1 else 1
        # An old value anywhere in the notebook could mislead another Reader.
        is_current = not any(is_written(stale, notebook) for stale in values[1:])
        gained += weight * (is_current and grade_answer(checks_of(values), answers[question]).passed)
        possible += weight
    # An empty notebook answers nothing and falls into no trap.
    lost = DOUBLE * sum(is_written(trap, notebook) for trap in episode.traps)
    return Earned((gained - lost) / possible, answers)
