"""From a transcript to proposed facts. Each chunk is committed by itself, so the same call resumes."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from morrow_tui.common import workspaces
from morrow_tui.common.errors import CancelledError, ModelError
from morrow_tui.common.files import source_name
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.text import counted, storable
from morrow_tui.common.transcripts import Turn, read_turns
from morrow_tui.facts.claims import claim_of
from morrow_tui.facts.extraction import propose
from morrow_tui.facts.owners import in_first_person, subject_of
from morrow_tui.facts.support import statements, supporting_sentence
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.providers import is_large, open_chat_model
from morrow_tui.service.facts import saving
from morrow_tui.service.facts.keeping import keep
from morrow_tui.service.facts.turns import Chat, store_turns
from morrow_tui.service.runtime import Runtime
from morrow_tui.store import audit, facts
from morrow_tui.store.fact_hashes import Hashes
from morrow_tui.store.facts import Fact
from morrow_tui.store.records import GLOBAL

_LARGE_CHUNK = 5000
"""Characters in one call to a large model. A small one gets a turn at a time."""


@dataclass
class Distilled:
    turns: int = 0
    """Newly stored."""
    new: list[Fact] = field(default_factory=list)
    repeated: int = 0
    replaced: int = 0
    unsupported: int = 0
    skipped: list[str] = field(default_factory=list)
    """Why files of a folder could not be read."""

    def __str__(self) -> str:
        notes = {"replace older ones": self.replaced, "already known": self.repeated}
        notes["refused as not in the source"] = self.unsupported
        listed = "; ".join(f"{label}: {count:,}" for label, count in notes.items() if count)
        summary = f"{counted(self.turns, 'new turn')} stored, {counted(len(self.new), 'fact')} proposed"
        return f"{summary} ({listed})." if listed else f"{summary}."


def configured_model(runtime: Runtime, spec: str | None = None) -> ChatModel | None:
    """The writer, or else the chat model. None for `none`, or when neither is a model."""
    settings = runtime.settings
    if spec is None:
        spec = next((name for name in (settings.writer, settings.chat_model) if ":" in name), "none")
    return None if spec == "none" else open_chat_model(spec, settings)


def distil(
    runtime: Runtime,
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
    result = distil_turns(
        runtime,
        turns,
        model,
        workspace=workspace,
        source=source,
        cause=cause,
        progress=progress,
        cancel=cancel,
    )
    result.skipped = skipped
    return result


def distil_turns(
    runtime: Runtime,
    turns: Iterable[Turn],
    model: ChatModel | None,
    *,
    workspace: str = GLOBAL,
    source: str,
    cause: str,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> Distilled:
    place = workspaces.normalise(workspace)
    chats = store_turns(
        runtime, turns, workspace=place, source=source, cause=cause, progress=progress, cancel=cancel
    )
    result = Distilled(sum(chat.added for chat in chats))
    if model is None:
        return result
    room = _LARGE_CHUNK if is_large(model.name, model.hosted) else 0
    with runtime.store.read() as connection:
        work = [
            (chat, part)
            for chat in chats
            for part in _chunks(facts.undistilled(connection, chat.spoken), room)
        ]
    for done, (chat, chunk) in enumerate(work):
        try:
            stop_if_cancelled(cancel)
            progress(f"Distilling with {model.name}", done, len(work))
            _distil_chunk(runtime, model, chat, chunk, result, cause, cancel)
        except (ModelError, CancelledError) as error:
            raise type(error)(f"{error} So far: {result} Distil the same file again to resume.") from None
    return result


def _chunks(turns: Sequence[Fact], room: int) -> Iterator[list[Fact]]:
    """One speaker to a chunk, so that "I" means one person."""
    chunk: list[Fact] = []
    for turn in turns:
        if chunk and (turn.subject != chunk[0].subject or sum(len(t.text) for t in [*chunk, turn]) > room):
            yield chunk
            chunk = []
        chunk.append(turn)
    if chunk:
        yield chunk


def _distil_chunk(
    runtime: Runtime,
    model: ChatModel,
    chat: Chat,
    chunk: Sequence[Fact],
    result: Distilled,
    cause: str,
    cancel: threading.Event | None,
) -> None:
    said = [" ".join(found) for turn in chunk if (found := statements(turn.text))]
    supported: list[tuple[Fact, Fact, str]] = []
    for proposal in propose(model, said, cancel) if said else []:
        stating = [
            (turn, quote) for turn in chunk if (quote := supporting_sentence(proposal.text, turn.text))
        ]
        result.unsupported += not stating
        for turn, quote in stating:
            is_other = turn.subject != chat.user and in_first_person(proposal.text)
            text = storable(f"{turn.subject}: {proposal.text}" if is_other else proposal.text)
            origin = (turn.workspace, subject_of(text), turn.date, turn.source, turn.line)
            supported.append(
                (Fact(saving.new_id(), text, "proposed", *origin, topic=proposal.topic), turn, quote)
            )
    supported.sort(key=lambda found: found[1].number)
    vectors = saving.embedded(runtime, [fact.text for fact, _, _ in supported])
    with saving.writing(runtime) as db:
        hashes = Hashes(db.conn)
        # While the model worked, another process may have distilled a turn, or erased from it.
        waiting = {turn.number: turn.text for turn in facts.undistilled(db.conn, (t.number for t in chunk))}
        for (fact, turn, quote), vector in zip(supported, vectors, strict=True):
            if quote not in waiting.get(turn.number, "") or any(
                map(hashes.erased, (fact.text, claim_of(fact.text).meaning))
            ):
                continue
            kept = keep(db, fact, vector, quote)
            facts.add_source(db, kept.fact.number, turn.number, quote)
            result.new += [kept.fact] * (kept.outcome == "new")
            result.repeated += kept.outcome != "new"
            result.replaced += bool(kept.replaces)
        for number in waiting:
            facts.update(db, number, distilled=1)
        if supported:
            audit.record(db, "distil", cause, detail=model.name, kind="fact")
