"""From a correction to a rule, and from a rule to examples."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from morrow_tui.common.errors import InputError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import one_line, printable
from morrow_tui.domain import Example, Lesson
from morrow_tui.language.literals import lost_values
from morrow_tui.language.triggers import has_no_trigger, trigger_of
from morrow_tui.lessons.writer import prompts as prompts
from morrow_tui.lessons.writer.example_filter import ExampleFilter
from morrow_tui.lessons.writer.strategies import AtOnce, InShortCalls
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.json_reply import UnusableReplyError, ask_json
from morrow_tui.models.providers import is_large

MAX_WHEN_CHARACTERS = 200


@dataclass(frozen=True)
class Rewrite:
    rule: str
    when: str = ""
    always: bool = False
    notes: tuple[str, ...] = ()


def plain_rewrite(correction: str) -> Rewrite:
    """The user's own words, with what can be read from them without a model."""
    rule = correction.strip()
    if not printable(rule).strip():
        raise InputError("The correction is empty. Say what the assistant should do, and when.")
    return Rewrite(rule, trigger_of(rule), has_no_trigger(rule))


def rewrite_correction(
    model: ChatModel, correction: str, *, cancel: threading.Event | None = None
) -> Rewrite:
    """A rewrite that cannot be trusted gives way to the user's own words, with a note that says why."""
    plain = plain_rewrite(correction)
    try:
        if is_large(model.name, model.hosted):
            return _restated(model, plain, cancel)
        return _with_trigger(model, plain, cancel)
    except UnusableReplyError:
        return replace(
            plain, notes=(f"{model.name} gave no usable rewrite, so the rule is in your own words.",)
        )


def _restated(model: ChatModel, plain: Rewrite, cancel: threading.Event | None) -> Rewrite:
    answer = ask_json(model, prompts.rewrite_prompt(plain.rule), prompts.REWRITE, cancel=cancel)
    rule = printable(answer["rule"]).strip()
    if not any(map(str.isalnum, rule)):
        raise UnusableReplyError
    always = answer["always"] and not plain.when
    rewrite = Rewrite(rule, "" if always else _as_when(answer["when"]) or plain.when, always)
    # A value that only says when the rule applies may rightly have moved to `when`.
    kept_in_when = set(lost_values(plain.when, "")) - set(lost_values(plain.when, rewrite.when))
    if lost := [value for value in lost_values(plain.rule, rule) if value not in kept_in_when]:
        values = ", ".join(f"“{one_line(value, 40)}”" for value in lost[:5])
        note = f"The rewrite by {model.name} lost {values}, so the rule is in your own words."
        return replace(rewrite, rule=plain.rule, when=plain.when or rewrite.when, notes=(note,))
    return rewrite


def _with_trigger(model: ChatModel, plain: Rewrite, cancel: threading.Event | None) -> Rewrite:
    """A small model may change a rule's meaning unnoticed, so it only supplies a missing `when`."""
    if plain.when or plain.always:
        return plain
    messages = prompts.trigger_prompt(plain.rule)
    answer = ask_json(
        model, messages, prompts.TRIGGER, max_tokens=50, temperature=0, cancel=cancel, describe=False
    )
    return replace(plain, when=_as_when(answer["when"]))


def _as_when(written: str) -> str:
    when = one_line(written).rstrip(".")
    when = when[5:] if when.lower().startswith("when ") else when
    return when if len(when) <= MAX_WHEN_CHARACTERS and any(map(str.isalpha, when)) else ""


def write_examples(
    model: ChatModel,
    lesson: Lesson,
    *,
    embed: Callable[[Sequence[str]], Vectors],
    seeds: Sequence[str] = (),
    attempt: int = 0,
    cancel: threading.Event | None = None,
    progress: Progress = no_progress,
) -> Iterator[Example]:
    """New examples, each as soon as it is written. Each `attempt` asks for different ones.

    A model that fails part of the way raises ModelError after the examples that it did write.
    """
    kind = AtOnce if is_large(model.name, model.hosted) else InShortCalls
    sieve = ExampleFilter(lesson, embed, strict=kind is InShortCalls, seeds=seeds)
    job = kind(model, lesson, sieve, attempt, cancel, progress)
    job.report()
    yield from job.run()
    if not job.written:
        dropped = ", ".join(f"{flaw}: {count}" for flaw, count in sieve.rejected.most_common(3))
        cause = f"dropped as {dropped}" if dropped else "its replies held none in the JSON form asked for"
        raise UnusableReplyError(f"{model.name} wrote no usable example ({cause}).")
