"""Comparing the Python calls in an answer with an expected one. Code is parsed, and never run."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from itertools import islice

from morrow_tui.common.text import one_line

_FENCE = re.compile(r"```(?:[\w+-]*[ \t]*\n)?")
_MAX_CLOSINGS = 30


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
