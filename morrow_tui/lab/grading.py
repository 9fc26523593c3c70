"""The two grades of a trial: the lessons that were selected, and the answer."""

import re
from collections.abc import Collection, Mapping, Sequence

from morrow_tui.common.text import one_line
from morrow_tui.lab.python_calls import call_fault, expected_call
from morrow_tui.lab.runs import Grade
from morrow_tui.language.literals import contains_value
from morrow_tui.selection.injection import OPENING

SELECTION, ANSWER = "selection", "answer"
Check = Mapping[str, str]
"""One of the kinds below, with its value."""
_DEMANDS = {
    "call": "makes the Python call {}",
    "exact": "is exactly “{}”",
    "contains": "contains “{}”",
    "lacks": "does not contain “{}”",
    "pattern": "matches the regular expression {}",
}


def validated(check: dict[str, str]) -> dict[str, str]:
    if len(check) != 1 or not check.keys() <= _DEMANDS.keys():
        raise ValueError(f"must have one key, one of {', '.join(_DEMANDS)}")
    ((kind, value),) = check.items()
    if not value.strip():
        raise ValueError("must not be empty")
    if kind == "call":
        expected_call(value)
    if kind == "pattern":
        try:
            re.compile(value)
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"is not a regular expression ({error})") from None
    return check


def demands(checks: Sequence[Check]) -> list[str]:
    """The checks in words, each to follow "The answer"."""
    return [_DEMANDS[kind].format(value) for check in checks for kind, value in check.items()]


def grade_answer(checks: Sequence[Check], answer: str) -> Grade:
    if not answer.strip():
        return Grade(False, "the answer is empty")
    if OPENING in answer:
        # A copy of the rule holds all of its values.
        return Grade(False, "it repeats the injected text")
    faults = [fault for check in checks for item in check.items() if (fault := _fault(*item, answer))]
    return Grade(not faults, "; ".join(faults or demands(checks)))


def grade_selection(selected: Collection[str], expect: Collection[str], allow: Collection[str] = ()) -> Grade:
    parts = zip(("missed", "extra"), mistakes(selected, expect, allow), strict=True)
    faults = [f"{label}: {', '.join(ids)}" for label, ids in parts if ids]
    return Grade(not faults, "; ".join(faults) or "the exact set")


def mistakes(
    selected: Collection[str], expect: Collection[str], allow: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """The missed lessons and the extra ones. Those in `allow` count neither way."""
    missed = [lesson for lesson in expect if lesson not in selected]
    return missed, [lesson for lesson in selected if lesson not in expect and lesson not in allow]


def _fault(kind: str, value: str, answer: str) -> str:
    if kind == "call":
        return call_fault(value, answer)
    if kind == "exact":
        return "" if answer.strip() == value.strip() else f"“{one_line(answer, 60)}” is not “{value}”"
    if kind == "pattern":
        return "" if re.search(value, answer) else f"does not match {value}"
    present = contains_value(answer.casefold(), value.casefold())
    if kind == "contains":
        return "" if present else f"lacks “{value}”"
    return f"contains “{value}”" if present else ""
