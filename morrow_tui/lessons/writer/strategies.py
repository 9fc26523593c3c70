"""The calls that get examples out of a large model, and out of a small one."""

import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, ClassVar

from morrow_tui.common.progress import Progress, stop_if_cancelled
from morrow_tui.common.text import one_line
from morrow_tui.domain import Example, Lesson
from morrow_tui.lessons.writer import prompts as prompts
from morrow_tui.lessons.writer.example_filter import ExampleFilter
from morrow_tui.lessons.writer.example_text import tidied
from morrow_tui.models.chat import ChatModel, Message
from morrow_tui.models.json_reply import UnusableReplyError
from morrow_tui.models.json_stream import stream_items
from morrow_tui.models.schemas import Schema

POSITIVE_CALLS = 3


@dataclass
class Strategy(ABC):
    goal: ClassVar[dict[bool, int]]
    model: ChatModel
    lesson: Lesson
    sieve: ExampleFilter
    attempt: int
    cancel: threading.Event | None
    progress: Progress
    written: list[Example] = field(default_factory=list)

    @abstractmethod
    def run(self) -> Iterator[Example]:
        """Each example that the filter admits, until the goal is met or the calls are used up."""

    def report(self) -> None:
        self.progress(f"Writing examples with {self.model.name}", len(self.written), sum(self.goal.values()))

    def missing(self, positive: bool) -> int:
        return self.goal[positive] - sum(example.positive == positive for example in self.written)

    def ask(
        self, messages: list[Message], schema: Schema, **options: Any
    ) -> Generator[tuple[str, str], None, None]:
        """One call. A junk reply gives no items, since each plan has further calls to make up for it."""
        with suppress(UnusableReplyError):
            yield from stream_items(self.model, messages, schema, cancel=self.cancel, attempts=1, **options)

    def offer(self, written: str, positive: bool) -> Iterator[Example]:
        stop_if_cancelled(self.cancel)
        if self.missing(positive) and (text := self.sieve.admit(written, positive=positive)):
            self.written.append(Example(text, positive, source=self.model.name))
            self.report()
            yield self.written[-1]


class AtOnce(Strategy):
    """Both sides in one call, and a second call if more than a third of either side is missing."""

    goal: ClassVar = {True: 24, False: 24}

    def run(self) -> Iterator[Example]:
        for _ in range(2):
            missing = max(self.missing(True), self.missing(False))
            if missing <= self.goal[True] // 3:
                return
            so_far = replace(self.lesson, examples=(*self.lesson.examples, *self.written))
            with closing(self.ask(prompts.both_sides_prompt(so_far, missing), prompts.BOTH_SIDES)) as items:
                for key, text in items:
                    yield from self.offer(text, key == "positives")


class InShortCalls(Strategy):
    """Requests in the lesson's situation, then requests on neighbouring topics.

    Both use one prompt, so that the server can reuse what it computed for the samples.
    """

    goal: ClassVar = {True: 8, False: 6}

    def run(self) -> Iterator[Example]:
        topics = self._neighbouring_topics(call=0) or self._neighbouring_topics(call=1)
        hints = self.sieve.hints or [""]
        for call in range(POSITIVE_CALLS):
            hint = hints[(self.attempt * POSITIVE_CALLS + call) % len(hints)]
            messages = prompts.requests_prompt(self.sieve.situation, self.sieve.names, hint)
            yield from self._requests(messages, True, call, most=5)
        if not self.written and not self.lesson.texts(positive=True):
            return  # Without any positive, near misses cannot be checked and are of no use.
        for call, topic in enumerate(topics):
            share = -(-self.missing(False) // (len(topics) - call))
            messages = prompts.requests_prompt(f"asking about {topic}", (), "")
            yield from self._requests(messages, False, call, most=min(3, max(2, share)))

    def _neighbouring_topics(self, call: int) -> Sequence[str]:
        messages = prompts.neighbours_prompt(self.sieve.situation)
        items = self.ask(messages, prompts.NEIGHBOURS, max_tokens=70, **self._sampling(call))
        topics = [one_line(tidied(topic), 60) for _, topic in items]
        return [topic for topic in topics if self.sieve.is_another_topic(topic)]

    def _requests(self, messages: list[Message], positive: bool, call: int, most: int) -> Iterator[Example]:
        if not self.missing(positive):
            return
        with closing(self.ask(messages, prompts.REQUESTS, max_tokens=150, **self._sampling(call))) as items:
            for _, text in islice(items, most):
                yield from self.offer(text, positive)
                if not self.missing(positive):
                    return

    def _sampling(self, call: int) -> dict[str, Any]:
        """Repeatable, yet different and a little bolder on each call and attempt."""
        seed = zlib.crc32(f"{self.attempt} {call} {self.sieve.situation}".encode()) // 2
        return {"seed": seed, "temperature": min(0.9, 0.7 + 0.1 * (self.attempt + call)), "describe": False}
