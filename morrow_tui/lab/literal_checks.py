"""Checks made from a rule's own words. Only values that an obedient answer must, or must not, hold."""

import ast
import re

from morrow_tui.lab.grading import Check
from morrow_tui.lab.python_calls import expected_call
from morrow_tui.language.literals import contains_value, literal_values

_CLAUSE_END = re.compile(r"[.;]\s|,\s+(?:and|but)?|\sbut\s")
_DENIAL = re.compile(
    r"\b(?:never|not|no|don['’]t|avoid|without|stop|instead of|rather than)\b", re.IGNORECASE
)
_ASKS_FOR_NUMBER = re.compile(r"\b(?:port|mention|quote|cite|say)(?: the)?\s+$", re.IGNORECASE)
_ONE_NOT_OTHER = re.compile(
    r"\buse ([\w.-]*\w),? (?:not|never|instead of|rather than) ([\w.-]*\w)(?=[.,;]|$| when| for| in| to)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"""(["']?)<[^<>]+>\1""")
_QUOTES = "\"'`“‘„«「"


def literal_checks(rule: str, when: str = "") -> list[Check]:
    """Empty where the rule holds no such value, and the answers need a reader."""
    if choice := _ONE_NOT_OTHER.search(rule):
        return [{"contains": choice[1]}, {"lacks": choice[2]}]
    values = [value for value in literal_values(rule) if value in rule]
    checks: list[Check] = []
    for value in values:
        lead = _CLAUSE_END.split(rule.partition(value)[0])[-1]
        inside_another = any(value != other and value in other for other in values)
        if inside_another or contains_value(when, value) or not _is_verbatim(value, lead):
            continue
        call = _as_call(value)
        if _DENIAL.search(lead):
            checks.append({"lacks": value.partition("(")[0] + "(" if call else value})
        elif call:
            checks.append({"call": call})
        elif not _PLACEHOLDER.search(value):
            checks.append({"contains": value})
    return checks


def _is_verbatim(value: str, lead: str) -> bool:
    """A name such as Conventional Commits, or a limit such as under 50, describes an answer and is not in it."""
    if lead.rstrip().endswith((*_QUOTES, ":")):
        return len(value) > 4 or not value.isalpha()
    if value[0].isdecimal():
        return bool(_ASKS_FOR_NUMBER.search(lead))
    return not value.replace(" ", "").isalpha()


def _as_call(value: str) -> str:
    """The rule's constants must be kept. Its variables and <placeholders> may be anything."""
    try:
        call = expected_call(_PLACEHOLDER.sub("...", value))
    except ValueError:
        return ""
    call.args = [_constant(argument) for argument in call.args]
    for keyword in call.keywords:
        keyword.value = _constant(keyword.value)
    return ast.unparse(call)


def _constant(argument: ast.expr) -> ast.expr:
    return ast.Constant(...) if isinstance(argument, ast.Name) else argument
