"""Storing what was said, so that it can be searched, distilled and shown as a fact's source."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby

from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.domain import StoredFact
from morrow_tui.facts import saving
from morrow_tui.facts.turn_ranking import spoken
from morrow_tui.facts.words import sentences, without
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import OPENING, without_injections
from morrow_tui.store import audit, facts
from morrow_tui.store.fact_hashes import Hashes
from morrow_tui.transcripts import Turn

_LONGEST_PASSAGE = 900
"""About as much as the encoder reads."""
_TURNS_A_COMMIT = 256


@dataclass
class Chat:
    """One stored conversation."""

    user: str = ""
    """The speaker whom "I" makes the user: the only person in it, if there is but one."""
    spoken: list[int] = field(default_factory=list)
    """The numbers of the turns that people spoke."""
    added: int = 0


def store_turns(
    runtime: Runtime,
    turns: Iterable[Turn],
    *,
    workspace: str,
    source: str,
    cause: str,
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
) -> list[Chat]:
    """Turns that are known already, or were erased, are not stored again."""
    chats: list[Chat] = []
    for name, together in groupby(turns, key=lambda turn: turn.conversation):
        said = [part for turn in together for part in _passages(turn)]
        people = {turn.speaker for turn in said if turn.role == "user"}
        chat = Chat(people.pop() if len(people) == 1 else "user")
        place = source if name in source else f"{source} ({name})"
        thread = 0
        for start in range(0, len(said), _TURNS_A_COMMIT):
            stop_if_cancelled(cancel)
            progress(f"Reading conversation {len(chats) + 1:,}", start, len(said))
            part = range(start, min(start + _TURNS_A_COMMIT, len(said)))
            thread = _store(
                runtime,
                said,
                part,
                StoredFact("", "", "turn", workspace, source=place, thread=thread),
                chat,
                cause,
            )
        chats.append(chat)
    return chats


def _store(
    runtime: Runtime, said: Sequence[Turn], part: range, template: StoredFact, chat: Chat, cause: str
) -> int:
    """Returns the conversation's thread."""
    if not runtime.store.path.exists():
        # The key behind the turns' names is made with the store.
        with saving.writing(runtime):
            pass
    with runtime.store.read() as connection:
        hashes = Hashes(connection)
        rows = [(_row(hashes, said, at, template), said[at].role) for at in part]
        known = {row.id: facts.get(connection, row.workspace, row.id) for row, _ in rows}
    thread = template.thread or next((old.thread for old in known.values() if old), 0)
    fresh = {row.id: row for row, _ in rows if row.text and not known[row.id]}
    if fresh:
        vectors = saving.embedded(runtime, [spoken(row.subject, row.text) for row in fresh.values()])
        with saving.writing(runtime) as db:
            thread, hashes = thread or facts.next_thread(db), Hashes(db)
            for row, vector in zip(fresh.values(), vectors, strict=True):
                # Another process may have stored or erased it meanwhile.
                if not facts.get(db, row.workspace, row.id) and _unerased(hashes, row.text) == row.text:
                    known[row.id] = saving.insert(db, replace(row, thread=thread), vector)
                    chat.added += 1
            audit.record(db, "read", cause, detail=f"{len(fresh)} turns", kind="fact")
    chat.spoken += [old.number for row, role in rows if role == "user" and (old := known[row.id])]
    return thread


def _row(hashes: Hashes, said: Sequence[Turn], at: int, template: StoredFact) -> StoredFact:
    turn = said[at]
    day = datetime.fromtimestamp(turn.time, UTC).date().isoformat() if turn.time else ""
    speaker = turn.speaker if turn.role == "user" else "assistant"
    # Named by what was said and not by the file, so that a renamed or longer transcript repeats nothing.
    name = hashes.name(speaker, day, said[at - 1].text if at else "", turn.text)
    return replace(
        template, id=f"t-{name}", text=_unerased(hashes, turn.text), subject=speaker, date=day, line=turn.line
    )


def _unerased(hashes: Hashes, text: str) -> str:
    return without(text, [sentence for sentence in sentences(text) if hashes.erased(sentence)])


def _passages(turn: Turn) -> Iterator[Turn]:
    # A host may have cut Morrow's own text short, so that it never closes.
    text = without_injections(turn.text).partition(OPENING)[0].strip()
    while text:
        end = len(text)
        if end > _LONGEST_PASSAGE:
            breaks = (
                text.rfind(mark, _LONGEST_PASSAGE // 3, _LONGEST_PASSAGE) for mark in ("\n", ". ", "。", " ")
            )
            end = next((at + 1 for at in breaks if at > 0), _LONGEST_PASSAGE)
        yield replace(turn, text=text[:end].strip())
        text = text[end:].lstrip()
