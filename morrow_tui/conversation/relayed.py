"""A conversation that its client sends whole with every request, and that knows nothing of Morrow's additions.

Providers cache a conversation's start and sign their reasoning against it, so whatever was added to a turn is
added again, letter for letter, to every later request. News goes into the newest turn.
"""

import hashlib
import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from morrow_tui.common.errors import StoreError
from morrow_tui.common.settings import Connection
from morrow_tui.conversation.briefing import Briefer, Briefing
from morrow_tui.conversation.told import Told
from morrow_tui.domain import Entry, undated
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import compose, with_notes
from morrow_tui.store import audit, facts, lessons
from morrow_tui.store.turns import SentTurn, TurnLog

_WITHDRAWN = "The user has withdrawn these earlier preferences, which no longer apply: {}."
_SUPERSEDED = (
    "The user has changed their preferences. Those in earlier notes apply only where these repeat them."
)
_SERVER_KEEPS_SECONDS = 30 * 86400
_AGAIN = "A first reply to this broke the preferences below. Keep to them exactly."


@dataclass(frozen=True)
class ClientTurn:
    """A message that can carry notes: the person's own, or a tool's result."""

    text: str
    """The person's words, or the id of the tool call."""
    is_prompt: bool = True
    answer: str = ""
    """What tells the model's answer from another: its signature, its text or its first call's id."""
    sealed: bool = False
    """Whether signed reasoning follows it, so that it must not change."""


@dataclass(frozen=True)
class Addition:
    """What one turn is given."""

    at: int
    text: str
    turn: SentTurn


class RelayedConversation:
    """For one request."""

    def __init__(self, runtime: Runtime, turns: Sequence[ClientTurn], workspace: str) -> None:
        self._runtime, self._turns, self._workspace = runtime, turns, workspace
        self._log = TurnLog(runtime.store.path)
        # Only the client's own turns count, since clients trim and reshape the model's.
        self._chain = [*accumulate((turn.text for turn in turns), digest, initial=workspace)][1:]
        self._places = [digest("place", link) for link in self._chain]
        self._stencils = Stencils(runtime, self._chain[0])
        self._prompt_at = max((at for at, turn in enumerate(turns) if turn.is_prompt), default=-1)
        self.additions = {addition.at: addition for addition in self._recall()}

    @property
    def rewritten(self) -> bool:
        """Whether an erasure has changed a turn that was sent before."""
        every = (gap for addition in self.additions.values() for gap in gaps(addition.turn.body["stencil"]))
        return not all(map(self._stencils.line, every))

    @property
    def selected(self) -> list[str]:
        """The ids that the newest prompt selected."""
        return self._ids("selected")

    @property
    def fired(self) -> list[str]:
        """The same without those that were sent only for standing."""
        return self._ids("fired")

    @property
    def has_notes(self) -> bool:
        """Whether the newest prompt, or a step after it, carries any."""
        return any(addition.text for addition in self._since_prompt())

    def extend(self, connection: Connection, source: str, *, continued: bool = False) -> Briefing | None:
        """Brief the newest turn. None if it is sealed, and was briefed before.

        In a `continued` conversation the server keeps the earlier turns, so what they were told is unknown.
        """
        last, turns = len(self._turns) - 1, self._turns
        if last in self.additions:
            return None
        is_new = self._prompt_at >= 0 and not self._since_prompt()
        tagged = connection.profile == "complete"
        withdrawn = self._outdated(tagged)
        places = ", ".join(place for places in withdrawn.values() for place in places)
        notes = [_WITHDRAWN.format(places)] if places else []
        if continued and self._has_withdrawn_lately():
            notes.append(_SUPERSEDED)
        briefing = Briefer(self._runtime).brief(
            turns[self._prompt_at].text if is_new else None,
            connection,
            source=source,
            history=[{"role": "user", "content": t.text} for t in turns[: self._prompt_at] if t.is_prompt],
            workspace=self._workspace,
            # A small model needs a rule beside each prompt that selects it, and would copy tags into its answer.
            told=self._told() if tagged else None,
            notes=notes,
        )
        at = self._prompt_at if is_new and not turns[self._prompt_at].sealed else last
        text, injection = briefing.injection.text, briefing.injection
        # A wrapped client may itself be talking to the proxy.
        stencil = (
            [] if text in turns[at].text else self._stencils.cut(text, briefing.sent, injection.facts, tagged)
        )
        body: dict[str, Any] = {"stencil": stencil, "withdrawn": [*withdrawn, *briefing.withdrawn]}
        if tagged and briefing.told != self._told():
            body["told"] = briefing.told.to_json()
        if is_new:
            live = briefing.selection.live
            body["selected"] = [live[lesson_id].tag for lesson_id in briefing.selected]
            body["fired"] = [rule.tag for rule in briefing.selection.sure]
        self._add(at, body, text if stencil else "")
        return briefing

    def fall_back(self, connection: Connection) -> None:
        """When selection has failed: the rules that need none, or for a large model all that fit."""
        last = len(self._turns) - 1
        if last in self.additions or last != self._prompt_at:
            self.pass_over()
            return
        live = self._runtime.snapshot().live(self._workspace).entries
        rules = [rule for rule in live.values() if rule.told_always]
        if connection.profile != "precise":
            rules += [rule for rule in live.values() if rule.has_head and not rule.told_always]
        injection = compose(rules, connection.budget)
        sent = [live[lesson_id] for lesson_id in injection.included]
        stencil = self._stencils.cut(injection.text, sent, (), False)
        self._add(last, {"stencil": stencil, "withdrawn": []}, injection.text)

    def pass_over(self) -> None:
        """The newest turn goes as it came, and must do so in later requests too."""
        if (last := len(self._turns) - 1) not in self.additions:
            self._add(last, {"stencil": [], "withdrawn": []}, "")

    def insist(self, broken: Sequence[Entry]) -> None:
        """For a retry. The request gains no message, since the client's next one would lack it."""
        self.pass_over()
        latest = self.additions.pop(len(self._turns) - 1)
        text = with_notes(compose(broken, sys.maxsize).text, [_AGAIN])
        stencil = [*latest.turn.body["stencil"], *self._stencils.cut(text, broken, (), False)]
        self._add(
            latest.at, latest.turn.body | {"stencil": stencil}, "\n".join(filter(None, [latest.text, text]))
        )

    def save(self) -> None:
        """A missing store reads as empty, and reading it must leave nothing behind."""
        if self.additions and self._runtime.store.path.exists():
            *earlier, newest = self.additions.values()
            unseen = [a for a in earlier if not a.turn.answered_so and self._turns[a.at].answer]
            answers = [(a.turn.id, self._answer_digest(a.at, self._turns[a.at].answer)) for a in unseen]
            self._log.add(newest.turn, [addition.turn.id for addition in earlier], answers)

    def note_answer(self, answer: str) -> None:
        """So that two conversations with the same start can be told apart by what the model said."""
        if answer and (newest := self.additions.get(len(self._turns) - 1)):
            self._log.add_answer(newest.turn.id, self._answer_digest(newest.at, answer))

    def _recall(self) -> list[Addition]:
        """The longest line of saved turns that fits. Of equals, that whose answers fit best, and then the latest."""
        past = len(self._turns) - (not self._turns[-1].sealed)
        asked = [(self._places[at], self._answer_digest(at, self._turns[at].answer)) for at in range(past)]
        found: dict[str, SentTurn] = {}
        with suppress(StoreError):  # Better a cache miss than a prompt without its rules.
            found = {turn.id: turn for turn in self._log.at(asked)}
        depth = {place: at for at, place in enumerate(self._places)}
        fit: dict[str, int] = {}
        for turn in found.values():
            fit[turn.id] = fit.get(turn.parent, 0) + turn.answered_so
        line = []
        best = max(found.values(), key=lambda turn: (depth[turn.place], fit[turn.id]), default=None)
        while best:
            line.append(Addition(depth[best.place], self._filled(best), best))
            best = found.get(best.parent)
        return line[::-1]

    def _filled(self, turn: SentTurn) -> str:
        stencil = turn.body["stencil"]
        is_emptied = gaps(stencil) and not any(map(self._stencils.line, gaps(stencil)))
        return "" if is_emptied and not turn.body["withdrawn"] else self._stencils.fill(stencil)

    def _add(self, at: int, body: dict[str, Any], text: str) -> None:
        parent = next((addition.turn.id for addition in reversed(self.additions.values())), "")
        turn_id = digest(parent, self._places[at], json.dumps(body))
        self.additions[at] = Addition(at, text, SentTurn(turn_id, parent, self._places[at], body))

    def _told(self) -> Told:
        saved = [a.turn.body["told"] for a in self.additions.values() if "told" in a.turn.body]
        return Told.from_json(saved[-1], self._chain[0]) if saved else Told(self._chain[0])

    def _outdated(self, tags_are_handled: bool) -> dict[str, list[str]]:
        """Where each rule stands that has been paused or reworded since it was sent, by its tag."""
        live = {rule.tag: rule for rule in self._runtime.snapshot().live(self._workspace).entries.values()}
        standing: dict[str, list[str]] = {}
        prompts = [*accumulate(int(turn.is_prompt) for turn in self._turns)]
        for addition in self.additions.values():
            for tag in addition.turn.body["withdrawn"]:
                standing.pop(tag, None)
            shown = [gap for gap in gaps(addition.turn.body["stencil"]) if self._stencils.line(gap)]
            for number, gap in enumerate(shown, 1):
                tag = gap.get("rule")
                if not tag or (tag in live and self._stencils.is_current(gap, live[tag])):
                    continue
                if not gap["tagged"]:
                    place = f"item {number} of the notes in user message {prompts[addition.at]}"
                    standing.setdefault(tag, []).append(place)
                elif not tags_are_handled:
                    standing[tag] = [f"[{tag}]"]
        return standing

    def _has_withdrawn_lately(self) -> bool:
        with self._runtime.store.read() as connection:
            return audit.has_withdrawn_since(connection, time.time() - _SERVER_KEEPS_SECONDS)

    def _since_prompt(self) -> list[Addition]:
        return [addition for at, addition in self.additions.items() if at >= self._prompt_at]

    def _ids(self, kind: str) -> list[str]:
        tags = [tag for addition in self._since_prompt() for tag in addition.turn.body.get(kind, ())]
        return [rule.id for tag in tags if (rule := self._stencils.rules.get(tag)) and rule.status == "live"]

    def _answer_digest(self, at: int, answer: str) -> str:
        return digest("answer", self._chain[at], answer.strip())


Stencil = list[Any]
"""Line by line: Morrow's own words, or a gap such as {"rule": tag, "tagged": False, "digest": "…"}."""
_LINE_END = re.compile(r"\n(?!  )")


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
                named.append({"facts": facts.numbers_of(connection, undated(fact))})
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
                found = facts.numbered(connection, numbers).values()
            yield from (_item((), [text], False) for fact in found for text in (fact.text, fact.with_date))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def gaps(stencil: Stencil) -> list[dict[str, Any]]:
    return [line for line in stencil if isinstance(line, dict)]


def _item(rules: Sequence[Entry], fact_texts: Sequence[str], tagged: bool) -> str:
    text = compose(rules, sys.maxsize, facts=fact_texts, tagged=tagged).text
    return next(line for line in _LINE_END.split(text) if line.startswith("- "))
