"""What the hook says. Notes for the model are statements: hosts distrust context that poses as orders."""

import shlex
from collections.abc import Sequence

from morrow_tui.common.text import counted, one_line
from morrow_tui.connect.hooks import DEADLINE_SECONDS

TOO_LATE = f"There was no answer within {DEADLINE_SECONDS} seconds."
CORRECTION_NOTE = (
    'The message that starts with "morrow:" is the user\'s correction. Their tool Morrow has saved it as a draft '
    "for later conversations, so it needs no saving elsewhere. The user would like it acknowledged briefly, and "
    "followed from here on."
)
_NAMED = 6


def failure(fault: str) -> str:
    return (
        f"Morrow failed, so prompts go through without their lessons. {fault} `morrow doctor` may say more."
    )


def withdrawal_note(tags: Sequence[str]) -> str:
    listed = ", ".join(f"[{tag}]" for tag in tags)
    return f"The user has withdrawn these earlier preferences, which no longer apply: {listed}."


def replacement_note(tags: Sequence[str]) -> str:
    listed = ", ".join(f"[{tag}]" for tag in tags)
    return f"The user has reworded these earlier preferences, and only the wording below applies: {listed}."


def report(sent: Sequence[str], facts: int, withdrawn: int, left_out: Sequence[str]) -> list[str]:
    parts = [f"sent {_names(sent)}"] if sent else []
    parts += [f"recalled {counted(facts, 'fact')}"] if facts else []
    parts += [f"withdrew {counted(withdrawn, 'rule')}"] if withdrawn else []
    parts += [f"had no room in the budget for {_names(left_out)}"] if left_out else []
    return [f"Morrow {'; '.join(parts)}."] if parts else []


def shadow_report(lesson_ids: Sequence[str]) -> list[str]:
    return [f"Morrow is in shadow mode. It would have sent {_names(lesson_ids)}."] if lesson_ids else []


def draft_saved(draft_id: str, workspace: str) -> str:
    command = shlex.join(["morrow", "--workspace", workspace])
    return f"Morrow saved the draft {draft_id}. Review and approve it in `{command}`."


def hides_workspace(outer: str) -> str:
    return f"Once you approve it, this project is a workspace of its own, out of reach of the lessons of {outer}."


def draft_refused(fault: str) -> str:
    return f"Morrow did not save this correction. {fault}"


def _names(lesson_ids: Sequence[str]) -> str:
    more = f" and {len(lesson_ids) - _NAMED} more" if len(lesson_ids) > _NAMED else ""
    return ", ".join(one_line(lesson_id, 40) for lesson_id in lesson_ids[:_NAMED]) + more
