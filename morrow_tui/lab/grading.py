"""The two grades of a trial: the lessons that were selected, and the answer. Code is parsed, and never run."""

import ast
import re
import textwrap
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

from morrow_tui.common.text import one_line
from morrow_tui.lab.record import Grade
from morrow_tui.language.corrections import contains_value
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
_FENCE = re.compile(r"```(?:[\w+-]*[ \t]*\n)?")
_MAX_CLOSINGS = 30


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


def expected_call(source: str) -> ast.Call:
    match _parsed(source):
        case ast.Module(body=[ast.Expr(value=ast.Call() as call)]):
            return call
    raise ValueError("must be one Python call, such as store.put(item, retries=3)")


def call_fault(source: str, answer: str) -> str:
    """How the answer differs, or nothing if it calls the function and does so as expected every time."""
    expected = expected_call(source)
    name = ast.unparse(expected.func)
    try:
        faults = [_difference(expected, call) for part in _FENCE.split(answer) for call in _calls(name, part)]
    except RecursionError:
        return "its code is nested too deeply to compare"
    return next(filter(None, faults), "") if faults else f"no call of {name}"


def _parsed(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(textwrap.dedent(source).strip())
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _calls(name: str, text: str) -> Iterator[ast.Call]:
    if name not in text:
        return
    if tree := _parsed(text):
        yield from _calls_in(tree, name)
        return
    # Prose, or code that was cut off. Each call is then read by itself.
    for match in re.finditer(rf"(?<![\w.]){re.escape(name)}\(", text):
        lead = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        line = _parsed(lead + text[match.start() :].partition("\n")[0])
        only_mentioned = line and not _calls_in(line, name)
        if only_mentioned or "#" in lead or lead.rstrip().endswith("def"):
            continue
        for closing in islice(re.compile(r"\)").finditer(text, match.end()), _MAX_CLOSINGS):
            if tree := _parsed(text[match.start() : closing.end()]):
                yield from _calls_in(tree, name)[:1]
                break


def _calls_in(tree: ast.AST, name: str) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == name]


def _difference(expected: ast.Call, found: ast.Call) -> str:
    wanted, given = _arguments(expected), _arguments(found)
    if len(given) < len(found.args) + len(found.keywords):
        return "an argument is given twice"
    for key, value in wanted.items():
        if key not in given:
            return f"{key} is missing"
        anything = isinstance(value, ast.Constant) and value.value is Ellipsis
        if not anything and ast.dump(value) != ast.dump(given[key]):
            return f"{key} is {one_line(ast.unparse(given[key]), 60)}, not {ast.unparse(value)}"
    return next((f"{key} is not expected" for key in given if key not in wanted), "")


def _arguments(call: ast.Call) -> dict[str, ast.expr]:
    positional = {f"argument {at}": value for at, value in enumerate(call.args, 1)}
    return positional | {keyword.arg or "**": keyword.value for keyword in call.keywords}
