"""What was said in transcripts: stored as the source of facts, and searched for what no fact says."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby

import numpy as np

from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.secrets import hidden
from morrow_tui.domain import StoredFact
from morrow_tui.facts.dates import ASKS_WHEN, in_named_period
from morrow_tui.facts.question import Question, confidence
from morrow_tui.facts.ranking import Ranked, by_words, in_order
from morrow_tui.facts.shelves import ASKING, DATED, ROLES, Index, Places, best, insert, shelves_of
from morrow_tui.facts.words import plainly_spaced, terms, without
from morrow_tui.language.sentences import sentences
from morrow_tui.models.encoder import Vectors
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import OPENING, without_injections
from morrow_tui.store import audit, facts
from morrow_tui.store.hashes import Hashes
from morrow_tui.store.transactions import StoreReader
from morrow_tui.transcripts import Turn

_LONGEST_PASSAGE = 900
"""About as much as the encoder reads."""
_TURNS_A_COMMIT = 256
_NEIGHBOURS = (-2, -1, 1)


@dataclass(frozen=True)
class TurnWeights:
    """Fitted on LoCoMo's conversations 26 and 30. `evals/benchmarks/facts/recall.py --locomo` measures them."""

    by_vector: int = 200
    by_words: int = 100
    read_again: int = 30
    read_closely: int = 5
    again: float = 1.0
    words: float = 0.3
    nearby_words: float = 0.65
    thread_words: float = 0.25
    speaker: float = 0.5
    date: float = 0.85
    time_words: float = 0.45
    exact: float = 1.0
    answers: float = 0.65
    follows: float = 0.15
    evidence: tuple[float, ...] = (1.0, 0.5, 0.5, 0.15, 0.3)
    """That a turn answers: the rest of the question, all of it, its words, its speaker and its date."""
    sure: float = 0.5
    sure_of_unknown_words: float = 0.42
    near_the_best: float = 0.5


_TURNS = TurnWeights()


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
    """Secrets are hidden first. Turns that are known already, or were erased, are not stored again."""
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
    shelves = shelves_of(runtime)
    if not runtime.store.path.exists():
        # The key behind the turns' names is made with the store.
        with shelves.writing():
            pass
    with runtime.store.read() as connection:
        hashes = Hashes(connection)
        rows = [(_row(hashes, said, at, template), said[at].role) for at in part]
        known = {row.id: facts.get(connection, row.workspace, row.id) for row, _ in rows}
    thread = template.thread or next((old.thread for old in known.values() if old), 0)
    fresh = {row.id: row for row, _ in rows if row.text and not known[row.id]}
    if fresh:
        vectors = shelves.embed(list(fresh.values()))
        with shelves.writing() as db:
            thread, hashes = thread or facts.next_thread(db), Hashes(db)
            for row, vector in zip(fresh.values(), vectors, strict=True):
                # Another process may have stored or erased it meanwhile.
                if not facts.get(db, row.workspace, row.id) and _unerased(hashes, row.text) == row.text:
                    known[row.id] = insert(db, replace(row, thread=thread), vector)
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
    text = _unerased(hashes, hidden(_unerased(hashes, plainly_spaced(turn.text))))
    return replace(template, id=f"t-{name}", text=text, subject=speaker, date=day, line=turn.line)


def _unerased(hashes: Hashes, text: str) -> str:
    return without(text, [sentence for sentence in sentences(text) if hashes.erased(sentence)])


def _passages(turn: Turn) -> Iterator[Turn]:
    # A host may have cut Morrow's own text short, so that it never closes.
    text = without_injections(turn.text).partition(OPENING)[0].strip()
    if len(text) > _LONGEST_PASSAGE:  # A cut could part a secret from what gives it away.
        text = hidden(text)
    while text:
        end = len(text)
        if end > _LONGEST_PASSAGE:
            breaks = (
                text.rfind(mark, _LONGEST_PASSAGE // 3, _LONGEST_PASSAGE) for mark in ("\n", ". ", "。", " ")
            )
            end = next((at + 1 for at in breaks if at > 0), _LONGEST_PASSAGE)
        yield replace(turn, text=text[:end].strip())
        text = text[end:].lstrip()


def rank_turns(connection: StoreReader, index: Index, asked: Question, limit: int) -> Ranked:
    """Empty to abstain. Unlike a fact, a turn is read with its neighbours, its speaker and its date."""
    if not index.size or not asked.terms:
        return []
    question, named = _without_speakers(asked, index)
    own, context = _word_scores(connection, index, question)
    if question.by_words_alone:
        return by_words(connection, index, own, limit)
    scores = _TURNS.words * own + context + _TURNS.exact * question.is_lookup * (own > 0.999)
    dated = np.array(in_named_period(question.text, index.dates))[index.date_at]
    scores += _TURNS.date * dated + _TURNS.speaker * (len(named) == 1) * np.isin(index.speaker_at, named)
    if ASKS_WHEN.search(question.text):
        scores[index.holding(connection, DATED)] += _TURNS.time_words
    seeds = np.union1d(index.nearest(question.vector, _TURNS.by_vector), best(scores, _TURNS.by_words))
    places = np.union1d(seeds, _beside(index, seeds, 1))
    vectors, closeness = index.vectors(connection, places), np.zeros(index.size, np.float32)
    closeness[places] = question.closeness(vectors @ question.vector)
    scores += closeness + _from_earlier_turns(connection, index, closeness, places)
    kept = best(scores[places], max(limit, _TURNS.read_again))
    for place, turn in zip(places[kept].tolist(), index.read(connection, places[kept]), strict=True):
        scores[place] += _TURNS.again * question.again(index, place, turn.text)
    kept = kept[np.argsort(-scores[places[kept]], kind="stable")]
    turns, finals = index.read(connection, places[kept]), scores[places[kept]]
    top = places[kept[: _TURNS.read_closely]]
    fits = question.rest_fit(
        [terms(turn.text) for turn in turns[: _TURNS.read_closely]], vectors[kept[: _TURNS.read_closely]]
    )
    if question.is_lookup and not own.any():
        margin = float(closeness.max()) - _TURNS.sure_of_unknown_words
    else:
        signs = (fits.max(), closeness[top].max(), own[top].max(), bool(named), dated[top].any())
        margin = float(np.array(signs) @ _TURNS.evidence) - _TURNS.sure
    if margin < 0:
        return []
    shares = np.maximum(finals / max(float(finals.max()), 1e-6), 0).tolist()
    floor = 1 - _TURNS.near_the_best
    found = zip(turns, shares, strict=True)
    ranked = in_order([(turn, confidence(8 * margin) * share) for turn, share in found if share >= floor])
    return ranked[:limit]


def _without_speakers(question: Question, index: Index) -> tuple[Question, list[int]]:
    """People seldom say their own name, so a name in the question picks the speaker and is no search word."""
    text, named = question.text, []
    for code, speaker in enumerate(index.speakers):
        if speaker not in ROLES and speaker.casefold() in text.casefold():
            text, count = re.subn(rf"(?i)\b{re.escape(speaker)}(?:['’]s)?\b", "", text)
            named += [code] * bool(count)
    bare = Question(" ".join(text.split()), question.method) if named else question
    return (bare if bare.terms else question), named


def _word_scores(connection: StoreReader, index: Index, question: Question) -> tuple[Vectors, Vectors]:
    """Each turn's share of the question's words, and what it earns from those said around it."""
    own, context = np.zeros((2, index.size), np.float32)
    matches = question.matches(connection, index)
    known = sum(share for places, share in matches if len(places))
    for places, share in matches:
        if len(places):
            own[places] += share
            nearby = np.concatenate([places, *(_beside(index, places, -step) for step in _NEIGHBOURS)])
            context[nearby] += _TURNS.nearby_words * share / known
            threads = np.bincount(index.thread_at[places], minlength=index.thread_at[-1] + 1) > 0
            context += threads[index.thread_at] * np.float32(_TURNS.thread_words * share / known)
    return own, context


def _from_earlier_turns(connection: StoreReader, index: Index, closeness: Vectors, places: Places) -> Vectors:
    """An answer often lacks its subject, which stands in the question before it."""
    standing_out = np.maximum(closeness - np.quantile(closeness[places], 0.25), 0)
    passed_on = np.zeros(index.size, np.float32)
    answers = _beside(index, index.holding(connection, ASKING), 1)
    passed_on[answers] = _TURNS.answers * standing_out[answers - 1]
    later = _beside(index, places, 2)
    passed_on[later] += _TURNS.follows * standing_out[later - 2]
    return passed_on


def _beside(index: Index, places: Places, step: int) -> Places:
    """The turns that many steps on, within the same conversation."""
    places = places[(places + step >= 0) & (places + step < index.size)]
    moved: Places = places[index.thread_at[places + step] == index.thread_at[places]] + step
    return moved
