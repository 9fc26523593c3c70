"""Recall, behind every front end and bridge."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import scan_records
from morrow_tui.common.text import storable
from morrow_tui.domain import GLOBAL, FactState, StoredFact
from morrow_tui.facts.index import Index
from morrow_tui.facts.question import Method, Question
from morrow_tui.facts.ranking import Ranked, rank_facts
from morrow_tui.facts.recall_weights import fitted
from morrow_tui.facts.shelves import check_space, in_sight, memory
from morrow_tui.facts.turn_ranking import rank_turns, spoken
from morrow_tui.facts.words import sentences, terms, without
from morrow_tui.models.builtin_files import RERANKER
from morrow_tui.models.encoders.local import LocalEncoder
from morrow_tui.models.encoders.specs import ENGLISH_ONLY
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import without_injections
from morrow_tui.store import fact_links, facts
from morrow_tui.store.transactions import StoreReader

_LONGEST_QUESTION, _LONGEST_CHAIN = 1000, 8
_QUESTIONS_A_PROMPT, _FACTS_A_QUESTION = 2, 4
_SURE_ENOUGH_TO_INJECT, _NEAR_ENOUGH_TO_INJECT = 0.65, 0.3
"""Above recall's own, since most prompts ask for no fact at all."""


@dataclass(frozen=True)
class Recalled:
    id: str
    text: str
    score: float
    state: FactState
    date: str


def recall(
    runtime: Runtime,
    question: str,
    *,
    workspace: str = GLOBAL,
    limit: int = 5,
    approved_only: bool = False,
    vary: Callable[[Method], Method] | None = None,
) -> list[Recalled]:
    """Best first, and empty to abstain. `approved_only` leaves out proposed facts and source turns.

    `vary` changes parts of the method.
    """
    if limit < 1:
        raise InputError("The limit must be 1 or more.")
    with runtime.store.read() as connection:
        places = in_sight(connection, workspace)
        stated = memory(runtime).index(connection, places, "approved" if approved_only else "current")
        said = None if approved_only else memory(runtime).index(connection, places, "turns")
        if not stated.size and not (said and said.size):
            return []
        method = _method(runtime, connection)
        text = storable(without_injections(question).strip()[-_LONGEST_QUESTION:])
        asked = Question(text, vary(method) if vary else method)
        found = _newer_first(connection, stated, rank_facts(connection, stated, asked, limit))
        turns = rank_turns(connection, said, asked, limit) if said else []
        return _merged(connection, asked, found, turns)[:limit]


def facts_for_prompt(runtime: Runtime, prompt: str, workspace: str) -> tuple[str, ...]:
    """Approved facts for a prompt. A question is also asked by itself, since the words around it drown it."""
    parts = sentences(without_injections(prompt)[-_LONGEST_QUESTION:])
    questions = [part for part in parts if part.endswith(("?", "？"))][-_QUESTIONS_A_PROMPT:]
    texts: list[str] = []
    stricter = partial(replace, least_closeness=_NEAR_ENOUGH_TO_INJECT)
    for asked in dict.fromkeys([*questions, prompt.strip()]):
        found = recall(
            runtime, asked, workspace=workspace, limit=_FACTS_A_QUESTION, approved_only=True, vary=stricter
        )
        if found and found[0].score >= _SURE_ENOUGH_TO_INJECT:
            texts += [fact.text for fact in found]
    return tuple(dict.fromkeys(texts))


def recall_batch(runtime: Runtime, path: str, *, workspace: str, limit: int) -> Iterator[dict[str, Any]]:
    """One result for each line, in order."""
    for record in scan_records(path):
        if isinstance(question := record.data.get("question"), str):
            yield {
                "facts": [
                    asdict(found) for found in recall(runtime, question, workspace=workspace, limit=limit)
                ]
            }
        else:
            yield {"facts": [], "error": str(record.error(record.problem or "`question` must be a string."))}


def fetch_reranker(runtime: Runtime) -> str:
    """Download it if it is switched on. Returns why that failed, if it did."""
    return memory(runtime).cross_encoder(runtime, RERANKER)[1] if runtime.settings.rerank_facts else ""


def _method(runtime: Runtime, connection: StoreReader) -> Method:
    encoder = runtime.fact_encoder()
    check_space(connection, memory(runtime).space_of(encoder))
    reranker = memory(runtime).cross_encoder(runtime, RERANKER)[0] if runtime.settings.rerank_facts else None
    is_built_in = encoder.name in ENGLISH_ONLY
    # Only the built-in encoder's tokens have been measured.
    tokens = encoder.token_vectors if is_built_in and isinstance(encoder, LocalEncoder) else None
    weights = fitted(tokens=bool(tokens), reranker=bool(reranker))
    return Method(encoder.embed, weights, memory(runtime).unrelated(encoder), is_built_in, reranker, tokens)


def _newer_first(connection: StoreReader, index: Index, found: Ranked) -> Ranked:
    """A fact that may have been replaced is preceded by what may have replaced it."""
    ordered: dict[int, tuple[StoredFact, float]] = {}
    met: set[int] = set()
    for first, score in found:
        waiting, chain = [first], list[StoredFact]()
        while waiting and len(chain) < _LONGEST_CHAIN:
            if (fact := waiting.pop(0)).number not in met:
                met.add(fact.number)
                chain.append(fact)
                newer = [
                    link.newer
                    for link in fact_links.touching(connection, [fact.number])
                    if link.older == fact.number
                ]
                waiting += index.read(connection, index.places(sorted(newer)))
        ordered |= {fact.number: (fact, score) for fact in reversed(chain)}
    return list(ordered.values())


def _merged(connection: StoreReader, question: Question, found: Ranked, turns: Ranked) -> list[Recalled]:
    """A turn is shown only for what no fact says, and comes first only if it has more of the question's words."""
    asked, adding = set(question.terms), Ranked()
    for turn, score in turns:
        rest = without(turn.text, _spent(facts.drawn_from(connection, turn.number), asked))
        by_meaning = not found and not asked & set(terms(turn.text))
        if rest == turn.text or asked & set(terms(rest)) or (rest and by_meaning and question.is_near(rest)):
            adding.append((replace(turn, text=spoken(turn.subject, rest)), score))
    leading = 0
    if found and adding and adding[0][0].subject != "assistant":
        covered = asked.intersection(term for fact, _ in found for term in terms(fact.text))
        leading = asked.intersection(terms(adding[0][0].text)) > covered
    results, ceiling = [], 1.0
    for fact, score in [*adding[:leading], *found, *adding[leading:]]:
        ceiling = min(ceiling, score)
        results.append(Recalled(fact.id, fact.text, round(ceiling, 4), fact.state, fact.date))
    return results


def _spent(drawn: list[tuple[StoredFact, str]], asked: set[str]) -> list[str]:
    """The sentences that are outdated, or whose facts hold all that they say about the question."""
    stated = {term for fact, _ in drawn for term in terms(fact.text)}
    return [
        quote
        for fact, quote in drawn
        if quote and (fact.state == "superseded" or fact.successor or asked & set(terms(quote)) <= stated)
    ]
