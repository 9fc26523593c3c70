"""Does a model obey one of the user's lessons? Nothing is stored, so that erasing the lesson stays complete."""

import ast
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from morrow_tui.common.errors import ModelError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import Entry, Lesson
from morrow_tui.lab.grading import Check, expected_call, grade_answer
from morrow_tui.lab.questions import INJECT_ALL, budget_of
from morrow_tui.lab.record import Grade
from morrow_tui.lab.report import HIGH_BASELINE
from morrow_tui.language.corrections import contains_value, literal_values
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.models.chat import ChatModel
from morrow_tui.selection.injection import compose, placed

MAX_PROMPTS = 8
_STAND_INS = 4
_ANSWER_TOKENS = 400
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


@dataclass(frozen=True)
class Exam:
    lesson: Lesson
    prompts: Sequence[str]
    source: str
    """Where the prompts come from, in the singular."""
    checks: Sequence[Check]


@dataclass(frozen=True)
class Answer:
    prompt: str
    with_rule: bool
    text: str = ""
    error: str = ""
    grade: Grade | None = None
    """None after an error, and until the user has judged what no check can."""
    cut_off: bool = False

    def judged(self, obeyed: bool) -> "Answer":
        return self if self.error else replace(self, grade=Grade(obeyed, "your judgement"))


def exam_of(lesson: Lesson) -> Exam:
    positives = [example for example in lesson.examples if example.positive]
    held_out = [example for example in positives if example.held_out][:MAX_PROMPTS]
    prompts = ["\n\n".join(filter(None, (e.context, e.text))) for e in held_out or positives[:_STAND_INS]]
    source = "held-out prompt" if held_out else "training prompt"
    if not prompts:
        bank = situations()
        prompts = [bank[at * len(bank) // _STAND_INS].prompts[0] for at in range(_STAND_INS)]
        source = "everyday prompt"
    return Exam(lesson, list(dict.fromkeys(prompts)), source, literal_checks(lesson.rule, lesson.when))


def sit(
    exam: Exam, model: ChatModel, progress: Progress = no_progress, cancel: threading.Event | None = None
) -> Iterator[Answer]:
    """Each prompt with the rule and without. It ends early once both ways of one prompt have failed."""
    lesson = exam.lesson
    entry = Entry(lesson.id, lesson.rule, lesson.when, "live", always=lesson.always)
    notes = compose([entry], budget_of(INJECT_ALL)).text
    for done, prompt in enumerate(exam.prompts):
        errors = 0
        for with_rule in (True, False):
            progress(f"Asking {model.name}", 2 * done + (not with_rule), 2 * len(exam.prompts))
            messages = [{"role": "user", "content": placed(prompt, notes if with_rule else "")}]
            try:
                reply = model.complete(
                    messages, max_tokens=_ANSWER_TOKENS, temperature=0, seed=1, cancel=cancel
                )
            except ModelError as error:
                errors += 1
                yield Answer(prompt, with_rule, error=str(error))
                continue
            grade = grade_answer(exam.checks, reply.text) if exam.checks else None
            yield Answer(prompt, with_rule, reply.text, grade=grade, cut_off=reply.cut_off)
        if errors == 2:
            return


def tally(answers: Sequence[Answer], *, with_rule: bool) -> tuple[int, int]:
    """How many obey, out of how many were graded."""
    grades = [answer.grade.passed for answer in answers if answer.with_rule == with_rule and answer.grade]
    return sum(grades), len(grades)


def verdict(answers: Sequence[Answer]) -> Grade | None:
    """None until there are grades on both sides."""
    (obeyed, told), (anyway, untold) = (tally(answers, with_rule=side) for side in (True, False))
    if not told or not untold:
        return None
    if min(obeyed / told, anyway / untold) >= HIGH_BASELINE:
        return Grade(True, "It does this even without the rule, so these prompts show little.")
    if obeyed == told:
        return Grade(True, "Yes: it obeyed every time.")
    if obeyed / told > anyway / untold:
        return Grade(obeyed / told >= HIGH_BASELINE, "Sometimes: the rule helps, but not every time.")
    return Grade(False, "No: the rule did not help. Try plainer wording, or another model.")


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
