"""An injected text with the user's words cut out, and the way back from it to the same text.

A stencil names rules by tag and facts by number. It is filled from the store, so what has been erased is simply
not there, in any process, while a rule that was paused or reworded is found in the words in which it was sent.
"""

import hashlib
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from morrow_tui.domain import Entry
from morrow_tui.select.injection import compose
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import facts, lessons
from morrow_tui.store.turns import fact_numbers

Stencil = list[Any]
"""Line by line: Morrow's own words, or a gap such as {"rule": tag, "tagged": False, "digest": "…"}."""
_LINE_END = re.compile(r"\n(?!  )")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def gaps(stencil: Stencil) -> list[dict[str, Any]]:
    return [line for line in stencil if isinstance(line, dict)]


class Stencils:
    """For one request. The salt is the conversation's and is never saved, so no digest confirms a guess."""

    def __init__(self, runtime: Runtime, salt: str) -> None:
        self._runtime, self._salt = runtime, salt
        self.rules = {entry.tag: entry for entry in runtime.snapshot().entries.values()}
        self._filled: dict[str, str] = {}
        self._current: dict[tuple[str, bool], str] = {}

    def cut(self, text: str, rules: Sequence[Entry], fact_texts: Sequence[str], tagged: bool) -> Stencil:
        """`text` lists the rules and then the facts."""
        named: list[dict[str, Any]] = [{"rule": rule.tag, "tagged": tagged} for rule in rules]
        for fact in fact_texts:
            with self._runtime.store.read() as connection:
                named.append({"facts": fact_numbers(connection, fact)})
        stencil: Stencil = _LINE_END.split(text) if text else []
        items = [at for at, line in enumerate(stencil) if line.startswith("- ")]
        for at, gap in zip(items, named, strict=True):
            stencil[at] = gap | {"digest": digest(self._salt, stencil[at])}
        return stencil

    def fill(self, stencil: Stencil) -> str:
        return "\n".join(
            filter(None, (line if isinstance(line, str) else self.line(line) for line in stencil))
        )

    def line(self, gap: dict[str, Any]) -> str:
        """Empty if the store no longer holds it."""
        if (wanted := gap["digest"]) not in self._filled:
            found = (line for line in self._wordings(gap) if digest(self._salt, line) == wanted)
            self._filled[wanted] = next(found, "")
        return self._filled[wanted]

    def is_current(self, gap: dict[str, Any], rule: Entry) -> bool:
        if (key := (rule.tag, gap["tagged"])) not in self._current:
            self._current[key] = _item([rule], (), gap["tagged"])
        return self.line(gap) == self._current[key]

    def _wordings(self, gap: dict[str, Any]) -> Iterator[str]:
        if rule := self.rules.get(gap.get("rule", "")):
            yield _item([rule], (), gap["tagged"])
            with self._runtime.store.read() as connection:
                earlier = [revision.lesson for revision in lessons.revisions(connection, rule.id)]
            for old in earlier:
                yield _item(
                    [replace(rule, rule=old.rule, when=old.when, always=old.always)], (), gap["tagged"]
                )
        elif numbers := gap.get("facts"):
            with self._runtime.store.read() as connection:
                texts = [fact.text for fact in facts.numbered(connection, numbers).values()]
            yield from (_item((), [text], False) for text in texts)


def _item(rules: Sequence[Entry], fact_texts: Sequence[str], tagged: bool) -> str:
    text = compose(rules, sys.maxsize, facts=fact_texts, tagged=tagged).text
    return next(line for line in _LINE_END.split(text) if line.startswith("- "))
