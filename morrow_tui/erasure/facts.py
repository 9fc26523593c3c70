"""Erasing a fact, down to the bytes, along with the words of stored turns that state it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from morrow_tui.common.errors import EncoderError, InputError
from morrow_tui.common.text import one_line
from morrow_tui.domain import GLOBAL, StoredFact
from morrow_tui.erasure.eraser import Eraser, Erasure
from morrow_tui.erasure.traces import Traces
from morrow_tui.facts.owners import split_speaker
from morrow_tui.facts.shelves import find, rewrite, shelves_of
from morrow_tui.facts.words import CLAUSE_END, CONNECTIVE, gist, terms, values_in, without
from morrow_tui.language.sentences import sentences
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, fact_index, facts
from morrow_tui.store.database import UNSCRUBBED
from morrow_tui.store.hashes import Hashes
from morrow_tui.store.transactions import StoreReader, StoreWriter

_REPLIES = 3


class FactEraser:
    """`morrow.fact_eraser`: the only thing that destroys a fact."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def preview(self, fact_ids: Iterable[str], *, workspace: str = GLOBAL) -> list[str]:
        """Lines that name what else would go. Changes nothing."""
        lines, passages = [], []
        with self._runtime.store.read() as connection:
            for fact in [find(connection, fact_id, workspace) for fact_id in fact_ids]:
                wordings = _wordings(connection, fact)
                passages += wordings
                lines += [f"Also goes: its wording: {one_line(text)}" for text in wordings[1:]]
                for cut in _cuts(connection, fact):
                    passages += cut.going
                    lines += [
                        f"Also goes: from the stored turn {cut.turn.id}: {one_line(t)}" for t in cut.going
                    ]
        return lines + Eraser(self._runtime).preview_copies(Traces(passages, passages)).lines()

    def erase(self, fact_ids: Iterable[str], *, workspace: str = GLOBAL, cause: str) -> Erasure:
        """Erase facts or source turns. Never refused, not even without an encoder."""
        with self._runtime.store.read() as connection:
            wanted = {find(connection, fact_id, workspace).number for fact_id in fact_ids}
        with self._runtime.store.write(facts.FACTS, UNSCRUBBED) as db:
            passages, shortened = list[str](), set[int]()
            for number in wanted:
                # An earlier one may have taken it along.
                for fact in facts.numbered(db, [number]).values():
                    passages += _erase(db, fact, shortened)
                    audit.forget(db, fact.id, "fact")
                    audit.record(db, "erase", cause, kind="fact")
            fact_index.purge_words(db)
            traces = Traces(passages, passages)
            Eraser(self._runtime).forget_copies(db, traces)
            alike = facts.numbered(
                db, (n for text in passages for n in fact_index.holding_all(db, terms(text)))
            )
            left = [f"It is still in the fact {fact.id}." for fact in alike.values() if traces(fact.text)]
        _embed_again(self._runtime, shortened)
        return Eraser(self._runtime).finish(traces, left)


class _Cut(NamedTuple):
    turn: StoredFact
    going: list[str]
    rest: str


def _erase(db: StoreWriter, fact: StoredFact, shortened: set[int]) -> list[str]:
    """Returns every text that was removed."""
    if fact.state == "turn":
        Hashes(db).bar(sentences(fact.text))
        facts.delete(db, [fact.number])
        return [fact.text]
    wordings = _wordings(db, fact)
    removed = [split_speaker(text)[1] for text in wordings]
    for turn, going, rest in _cuts(db, fact):
        removed += going
        Hashes(db).bar(sentence for sentence in sentences(turn.text) if sentence not in rest)
        if rest:
            # The old vector was made from the erased words too.
            rewrite(db, replace(turn, text=rest), 0 * fact_index.vectors(db, [turn.number])[0])
            facts.unquote(db, turn.number, rest)
            shortened.add(turn.number)
        else:
            facts.delete(db, [turn.number])
    Hashes(db).bar([*wordings, *removed, *map(gist, wordings)])
    facts.bypass(db, fact)
    facts.delete(db, [fact.number])
    return removed


def _wordings(connection: StoreReader, fact: StoredFact) -> list[str]:
    number = fact.number
    return [fact.text, *facts.wordings(connection, number), *facts.wordings(connection, number, merged=True)]


def _cuts(connection: StoreReader, fact: StoredFact) -> list[_Cut]:
    """What goes from the turns: the sources, repeats anywhere, and replies that echo it."""
    if fact.state == "turn":
        return []
    wordings = [split_speaker(text)[1] for text in _wordings(connection, fact)]
    sources = facts.sources(connection, fact.number)
    whole = [own for text in wordings if len(own := set(terms(text))) > 1]
    holders = {number for own in whole for number in fact_index.holding_all(connection, list(own))}
    near = {t.number: t for turn, _ in sources for t in [turn, *facts.following(connection, turn, _REPLIES)]}
    telling = _own_values(connection, fact, wordings) if near else set()
    quotes = {(turn.number, quote) for turn, quote in sources}

    def states_it(turn: StoredFact, sentence: str) -> bool:
        said = set(terms(sentence))
        echoes = turn.number in near and bool(said & telling)
        return echoes or (turn.number, sentence) in quotes or any(own <= said for own in whole)

    cuts, own_terms = [], {term for text in wordings for term in terms(text)}
    for turn in (facts.numbered(connection, holders) | near).values():
        going, rest = [], turn.text
        for sentence in sentences(turn.text) if turn.state == "turn" else ():
            if states_it(turn, sentence):
                cut, kept = _parted(sentence, own_terms)
                going += cut
                rest = rest.replace(sentence, kept, 1) if kept else without(rest, [sentence])
        if going:
            cuts.append(_Cut(turn, going, rest))
    return cuts


def _parted(sentence: str, own_terms: set[str]) -> tuple[list[str], str]:
    """The clauses that go, and a sentence of those that stand alone and share no word with the fact."""
    clauses = [CONNECTIVE.sub("", clause).rstrip(".!") for clause in CLAUSE_END.split(sentence)]
    kept = [
        c for c in clauses if re.match(r"(?i)(?:i|we|my|our|the)\b", c) and own_terms.isdisjoint(terms(c))
    ]
    if not kept or kept == clauses:
        return [sentence], ""
    rest = ", ".join(kept)
    return [
        c for c in clauses if c not in kept
    ], f"{rest[0].upper()}{rest[1:]}{'' if rest.endswith('?') else '.'}"


def _own_values(connection: StoreReader, fact: StoredFact, wordings: list[str]) -> set[str]:
    """What gives the fact away: its names and numbers, or else its last word, unless another fact has them."""
    candidates = {term for text in wordings for term in values_in(text) or terms(text)[-1:]}

    def is_shared(term: str) -> bool:
        holders = facts.numbered(connection, fact_index.holding(connection, term).tolist()).values()
        return any(other.state != "turn" and other.number != fact.number for other in holders)

    return {term for term in candidates if not is_shared(term)}


def _embed_again(runtime: Runtime, numbers: set[int]) -> None:
    with runtime.store.read() as connection:
        turns = list(facts.numbered(connection, numbers).values())
    if not turns:
        return
    try:
        vectors = shelves_of(runtime).embed(turns)
        with shelves_of(runtime).writing() as db:
            now = facts.numbered(db, numbers)
            for turn, vector in zip(turns, vectors, strict=True):
                if now.get(turn.number) == turn:
                    fact_index.put_vector(db, turn.number, vector)
    except (EncoderError, InputError):
        return  # What is left of them can still be found by its words.
