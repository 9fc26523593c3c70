"""Erasing a fact, down to the bytes, along with the sentences that state it."""

from collections.abc import Iterable

from morrow_tui.common.errors import EncoderError, InputError
from morrow_tui.domain import GLOBAL, StoredFact
from morrow_tui.erasure.eraser import Eraser, Erasure
from morrow_tui.erasure.traces import containing
from morrow_tui.facts import saving
from morrow_tui.facts.browsing import find
from morrow_tui.facts.owners import split_speaker
from morrow_tui.facts.turn_ranking import spoken
from morrow_tui.facts.values import values_in
from morrow_tui.facts.words import gist, sentences, terms, without
from morrow_tui.runtime import Runtime
from morrow_tui.store import audit, fact_index, facts
from morrow_tui.store.database import UNSCRUBBED
from morrow_tui.store.fact_hashes import Hashes
from morrow_tui.store.transactions import StoreReader, StoreWriter

_REPLIES = 3


class FactEraser:
    """`morrow.fact_eraser`: the only thing that destroys a fact."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def erase(self, fact_ids: Iterable[str], *, workspace: str = GLOBAL, cause: str) -> Erasure:
        """Erase facts or source turns. Never refused, not even without an encoder."""
        with self._runtime.store.read() as connection:
            wanted = {fact.number for fact in (find(connection, fact_id, workspace) for fact_id in fact_ids)}
        with self._runtime.store.write(facts.FACTS, UNSCRUBBED) as db:
            passages, shortened = list[str](), set[int]()
            for number in wanted:
                # An earlier one may have taken it along.
                if fact := facts.numbered(db, [number]).get(number):
                    passages += (
                        _erase_turn(db, fact) if fact.state == "turn" else _erase_fact(db, fact, shortened)
                    )
                    audit.forget(db, fact.id, "fact")
                    audit.record(db, "erase", cause, kind="fact")
            fact_index.purge_words(db)
            Eraser(self._runtime).forget_copies(db, containing(passages, passages))
        _embed_again(self._runtime, shortened)
        return Erasure(Eraser(self._runtime).finish_erasures())


def _erase_turn(db: StoreWriter, turn: StoredFact) -> list[str]:
    Hashes(db).bar(sentences(turn.text))
    facts.delete(db, [turn.number])
    return [turn.text]


def _erase_fact(db: StoreWriter, fact: StoredFact, shortened: set[int]) -> list[str]:
    """Returns every text that was removed."""
    wordings = [fact.text, *facts.wordings(db, fact.number), *facts.wordings(db, fact.number, merged=True)]
    removed = [split_speaker(text)[1] for text in wordings]
    for turn, doomed in _stating(db, fact, removed):
        removed += doomed
        if rest := without(turn.text, doomed):
            # The old vector was made from the erased words too.
            blank = 0 * fact_index.vectors(db, [turn.number])[0]
            saving.reword(db, turn, rest, blank)
            facts.unquote(db, turn.number, rest)
            shortened.add(turn.number)
        else:
            facts.delete(db, [turn.number])
    Hashes(db).bar([*wordings, *removed, *map(gist, wordings)])
    facts.bypass(db, fact)
    facts.delete(db, [fact.number])
    return removed


def _stating(
    connection: StoreReader, fact: StoredFact, wordings: list[str]
) -> list[tuple[StoredFact, list[str]]]:
    """The turns to cut, each with its sentences: the sources, repeats anywhere, and replies that echo it."""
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

    turns = [turn for turn in (facts.numbered(connection, holders) | near).values() if turn.state == "turn"]
    cuts = [(turn, [part for part in sentences(turn.text) if states_it(turn, part)]) for turn in turns]
    return [(turn, doomed) for turn, doomed in cuts if doomed]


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
        vectors = saving.embedded(runtime, [spoken(turn.subject, turn.text) for turn in turns])
        with saving.writing(runtime) as db:
            now = facts.numbered(db, numbers)
            for turn, vector in zip(turns, vectors, strict=True):
                if now.get(turn.number) == turn:
                    fact_index.put_vector(db, turn.number, vector)
    except (EncoderError, InputError):
        return  # What is left of them can still be found by its words.
