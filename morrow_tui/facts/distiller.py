"""From a transcript to proposed facts. Each chunk is committed by itself, so the same call resumes."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from morrow_tui.common.errors import CancelledError, ModelError
from morrow_tui.common.files import source_name
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import counted, storable
from morrow_tui.domain import GLOBAL, StoredFact
from morrow_tui.facts.extraction import (
    MAX_FACT_CHARACTERS,
    ProposedFact,
    clauses_with_values,
    in_own_words,
    propose,
    stated,
    supporting_sentence,
)
from morrow_tui.facts.judge import Comparison, FactVerdict, large_writer
from morrow_tui.facts.ledger import Kept, keep, new_id, was_erased
from morrow_tui.facts.owners import in_first_person, subject_of
from morrow_tui.facts.shelves import MemoryPart
from morrow_tui.facts.turns import store_turns
from morrow_tui.facts.words import terms, values_in
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.providers import is_large, open_chat_model
from morrow_tui.scopes import Scopes
from morrow_tui.store import audit, facts
from morrow_tui.transcripts import Turn, read_turns

_LARGE_CHUNK = 5000
"""Characters in one call to a large model. A small one gets a turn at a time."""
_UNANSWERED_CALLS = 3
"""Before giving up on a model that has answered none. One turn that stumps it must not hold up the others."""


class _Supported(NamedTuple):
    fact: StoredFact
    turn: int
    quote: str
    only_as_update: bool = False


@dataclass
class Distilled:
    turns: int = 0
    """Newly stored."""
    new: dict[str, StoredFact] = field(default_factory=dict)
    """What now waits for approval, by id."""
    repeated: int = 0
    replaced: int = 0
    linked: int = 0
    unsupported: int = 0
    unanswered: int = 0
    """The turns that the model refused or left without a reply. They are asked about again."""
    skipped: list[str] = field(default_factory=list)
    """Why files of a folder could not be read."""
    warning: str = ""

    def count(self, kept: Kept) -> None:
        for old in kept.replaces:
            self.new.pop(old.id, None)
        if kept.outcome == "new":
            self.new[kept.fact.id] = kept.fact
        self.repeated += kept.outcome != "new"
        self.replaced += bool(kept.replaces)
        self.linked += bool(kept.linked)

    def __str__(self) -> str:
        notes = {"replacing older ones": self.replaced, "already known": self.repeated}
        notes["kept beside a similar one, with a question for you"] = self.linked
        notes["refused as not in the source"] = self.unsupported
        listed = "; ".join(f"{label}: {count:,}" for label, count in notes.items() if count)
        summary = f"{counted(self.turns, 'new turn')} stored, {counted(len(self.new), 'fact')} proposed"
        return f"{summary} ({listed})." if listed else f"{summary}."


class Distiller(MemoryPart):
    @property
    def default_model(self) -> str:
        """The spec of the model that distils: the writer, or else the chat model, or else `none`."""
        settings = self._runtime.settings
        return next((spec for spec in (settings.writer, settings.chat_model) if ":" in spec), "none")

    def open_model(self, spec: str | None = None) -> ChatModel | None:
        spec = self.default_model if spec is None else spec
        return None if spec == "none" else open_chat_model(spec, self._runtime.settings)

    def distil(
        self,
        path: str | os.PathLike[str],
        model: ChatModel | None,
        *,
        workspace: str = GLOBAL,
        cause: str,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> Distilled:
        """With no model the turns are only stored, and a later call with one distils them."""
        skipped: list[str] = []
        turns = read_turns(path, skipped=lambda error: skipped.append(str(error)))
        source = storable(Path(source_name(path)).name)
        result = self.distil_turns(
            turns, model, workspace=workspace, source=source, cause=cause, progress=progress, cancel=cancel
        )
        result.skipped = skipped
        if model and result.unanswered:
            raise ModelError(
                f"{model.name} refused, or gave an empty reply, for {counted(result.unanswered, 'turn')}. "
                f"So far: {result} Distil the same file again, or with another model, to do the rest."
            )
        return result

    def distil_turns(
        self,
        turns: Iterable[Turn],
        model: ChatModel | None,
        *,
        workspace: str = GLOBAL,
        source: str,
        cause: str,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> Distilled:
        runtime, place = self._runtime, Scopes(self._runtime).home_for_new(workspace)
        chats = store_turns(
            runtime, turns, workspace=place, source=source, cause=cause, progress=progress, cancel=cancel
        )
        result = Distilled(sum(chat.added for chat in chats))
        if model is None:
            return result
        large = is_large(model.name, model.hosted)
        with runtime.store.read() as connection:
            waiting = [(chat.user, facts.undistilled(connection, chat.spoken)) for chat in chats]
            stumbles = facts.stumbles(connection)
        work = [(user, chunk) for user, turns in waiting for chunk in _chunks(turns, _LARGE_CHUNK * large)]
        work.sort(key=lambda part: stumbles.get(part[1][0].number, 0))
        # The user chose who reads this transcript, so no other model is sent its facts.
        writer = large_writer(runtime)
        comparison = Comparison(runtime, model if writer and writer.name == model.name else None)
        answered, unanswered = 0, 0
        for done, (user, chunk) in enumerate(work):
            try:
                stop_if_cancelled(cancel)
                progress(f"Distilling with {model.name}", done, len(work))
                said = [hidden(text) for turn in chunk if (text := stated(turn.text))]
                proposals = propose(model, said, cancel) if said else []
            except (ModelError, CancelledError) as error:
                kind = CancelledError if isinstance(error, CancelledError) else ModelError
                if kind is ModelError:
                    self._stumble(chunk)
                raise kind(f"{error} So far: {result} Distil the same file again to resume.") from None
            if proposals is None:
                self._stumble(chunk)
                unanswered, result.unanswered = unanswered + 1, result.unanswered + len(chunk)
                if unanswered == _UNANSWERED_CALLS and not answered:
                    break
                continue
            answered += bool(said)
            supported = [list(_supported(proposal, chunk, user, large)) for proposal in proposals]
            result.unsupported += supported.count([])
            self._save(chunk, [*chain(*supported, _changes(chunk, user))], comparison, result, cause)
        return result

    def _stumble(self, chunk: Sequence[StoredFact]) -> None:
        """These turns come last next time, so that they keep no others waiting."""
        with self._runtime.store.write() as db:
            facts.stumble(db, (turn.number for turn in chunk))

    def _save(
        self,
        chunk: Sequence[StoredFact],
        supported: list[_Supported],
        comparison: Comparison,
        result: Distilled,
        cause: str,
    ) -> None:
        supported.sort(key=lambda found: found.turn)
        vectors = self._shelves.embed([found.fact for found in supported])
        comparison.prepare([found.fact for found in supported], vectors)
        result.warning = comparison.warning or result.warning
        with self._shelves.writing() as db:
            # While the model worked, another process may have distilled a turn, or erased from it.
            waiting = {turn.number: turn.text for turn in facts.undistilled(db, (t.number for t in chunk))}
            for (fact, turn, quote, only_as_update), vector in zip(supported, vectors, strict=True):
                is_unwanted = was_erased(db, fact.text) or comparison.was_declined(db, fact, vector)
                if is_unwanted or quote not in waiting.get(turn, ""):
                    continue
                verdict = comparison.verdict(db, fact, vector)
                if not only_as_update or _brings_news(fact, verdict, facts.drawn_from(db, turn)):
                    kept = keep(db, fact, vector, verdict)
                    facts.add_source(db, kept.fact.number, turn, quote)
                    audit.record(db, "distil", cause, kept.fact.id, kind="fact")
                    result.count(kept)
            for number in waiting:
                facts.update(db, number, distilled=1)


def _chunks(turns: Sequence[StoredFact], room: int) -> Iterator[list[StoredFact]]:
    """One speaker to a chunk, so that "I" means one person."""
    chunk: list[StoredFact] = []
    for turn in turns:
        if chunk and (turn.subject != chunk[0].subject or sum(len(t.text) for t in [*chunk, turn]) > room):
            yield chunk
            chunk = []
        chunk.append(turn)
    if chunk:
        yield chunk


def _supported(
    proposal: ProposedFact, chunk: Sequence[StoredFact], user: str, may_reword: bool = True
) -> Iterator[_Supported]:
    for turn in chunk:
        if quote := supporting_sentence(proposal.text, turn.text):
            text = hidden(proposal.text if may_reword else in_own_words(proposal.text, quote, turn.text))
            if turn.subject != user and in_first_person(text):
                text = f"{turn.subject}: {text}"
            origin = (turn.workspace, subject_of(text), turn.date, turn.source, turn.line)
            yield _Supported(
                StoredFact(new_id(), text, "proposed", *origin, topic=proposal.topic),
                turn.number,
                quote,
            )


def _changes(chunk: Sequence[StoredFact], user: str) -> Iterator[_Supported]:
    """A change that the model missed would leave a stale fact standing, so the speaker's own words back it up."""
    for turn in chunk:
        for clause in clauses_with_values(turn.text):
            if len(clause) <= MAX_FACT_CHARACTERS:
                for found in _supported(ProposedFact(clause, ""), [turn], user):
                    yield found._replace(only_as_update=True)


def _brings_news(clause: StoredFact, verdict: FactVerdict, drawn: Sequence[tuple[StoredFact, str]]) -> bool:
    """Whether it seems to give a known fact a value that the model did not draw from the turn."""
    changed = [*verdict.replaces, *(old for old, hunch in verdict.links if hunch == "change")]
    said = {term for fact in [*changed, *(fact for fact, _ in drawn)] for term in terms(fact.text)}
    return bool(changed) and not values_in(clause.text) <= said
