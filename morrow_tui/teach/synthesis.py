"""From a correction to a rule, and from a rule to examples."""

import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from morrow_tui.common.errors import InputError, ModelError
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.text import one_line, printable
from morrow_tui.models.chat import ChatModel, Message
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.json_reply import UnusableReplyError, ask_json
from morrow_tui.models.json_stream import stream_items
from morrow_tui.models.providers import is_large
from morrow_tui.models.schemas import Schema
from morrow_tui.store.records import Example, Lesson
from morrow_tui.teach import writer_prompts as prompts
from morrow_tui.teach.example_filter import ExampleFilter
from morrow_tui.teach.literals import lost_values
from morrow_tui.teach.triggers import has_no_trigger, trigger_of

LARGE_GOAL = {True: 24, False: 24}
SMALL_GOAL = {True: 8, False: 6}
LARGE_CALLS = 2
SMALL_CALLS_PER_SIDE = 3
SMALL_REPLY_TOKENS = 170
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
    large = is_large(model.name, model.hosted)
    sieve = ExampleFilter(lesson, embed, strict=not large, seeds=() if large else seeds)
    job = _Writing(model, sieve, LARGE_GOAL if large else SMALL_GOAL, attempt, cancel, progress)
    job.report()
    yield from (
        job.at_once(lesson) if large else job.in_short_calls(needs_positives=not lesson.texts(positive=True))
    )
    if not job.written:
        dropped = ", ".join(f"{flaw}: {count}" for flaw, count in sieve.rejected.most_common(3))
        cause = f"dropped as {dropped}" if dropped else "its replies held none in the JSON form asked for"
        raise ModelError(
            f"{model.name} wrote no usable example ({cause}). Try again, or choose another model."
        )


@dataclass
class _Writing:
    model: ChatModel
    sieve: ExampleFilter
    goal: dict[bool, int]
    attempt: int
    cancel: threading.Event | None
    progress: Progress
    written: list[Example] = field(default_factory=list)

    def at_once(self, lesson: Lesson) -> Iterator[Example]:
        for _ in range(LARGE_CALLS):
            missing = max(self._missing(True), self._missing(False))
            if missing <= self.goal[True] // 3:
                return
            so_far = replace(lesson, examples=(*lesson.examples, *self.written))
            yield from self._ask(prompts.both_sides_prompt(so_far, missing), prompts.BOTH_SIDES, attempts=1)

    def in_short_calls(self, *, needs_positives: bool) -> Iterator[Example]:
        # One side after the other, so that the server can reuse what it computed for the samples.
        situation, hints = self.sieve.situation, self.sieve.hints or [""]
        for call in self._calls(positive=True):
            messages = prompts.requests_prompt(situation, self.sieve.names, hints[call % len(hints)])
            yield from self._ask(messages, prompts.REQUESTS, **self._sampling(call))
        if needs_positives and not self.written:
            return  # Near misses cannot be checked, and are of no use, without any positive.
        for call in self._calls(positive=False):
            yield from self._ask(
                prompts.other_tasks_prompt(situation), prompts.OTHER_TASKS, **self._sampling(call)
            )

    def report(self) -> None:
        self.progress(f"Writing examples with {self.model.name}", len(self.written), sum(self.goal.values()))

    def _calls(self, *, positive: bool) -> Iterator[int]:
        first = self.attempt * SMALL_CALLS_PER_SIDE
        return (call for call in range(first, first + SMALL_CALLS_PER_SIDE) if self._missing(positive))

    def _sampling(self, call: int) -> dict[str, Any]:
        seed = zlib.crc32(f"{call} {self.sieve.situation}".encode()) // 2
        temperature = min(1.0, 0.6 + 0.1 * call)
        return {
            "max_tokens": SMALL_REPLY_TOKENS,
            "temperature": temperature,
            "seed": seed,
            "attempts": 1,
            "describe": False,
        }

    def _missing(self, positive: bool) -> int:
        return self.goal[positive] - sum(example.positive == positive for example in self.written)

    def _ask(self, messages: list[Message], schema: Schema, **options: Any) -> Iterator[Example]:
        sides = {key: key in ("positives", "messages") for key in schema["properties"]}
        items = stream_items(self.model, messages, schema, cancel=self.cancel, **options)
        with closing(items), suppress(UnusableReplyError):
            for key, item in items:
                stop_if_cancelled(self.cancel)
                positive, written = sides[key], item["message"] if isinstance(item, dict) else item
                if self._missing(positive) and (text := self.sieve.admit(written, positive=positive)):
                    self.written.append(Example(text, positive, source=self.model.name))
                    self.report()
                    yield self.written[-1]
                if not any(map(self._missing, sides.values())):
                    return
