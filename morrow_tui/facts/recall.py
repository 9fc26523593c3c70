"""Recall: the facts that answer a question for the time that it asks about, and the turns that add to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import groupby

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import storable
from morrow_tui.domain import GLOBAL, FactState, StoredFact
from morrow_tui.facts.dates import in_force, last_said, read_when, today
from morrow_tui.facts.judge import open_judge
from morrow_tui.facts.question import Method, Question, Reader, fitted
from morrow_tui.facts.ranking import FactSearch, Ranked, by_words
from morrow_tui.facts.shelves import Index, MemoryPart, in_sight, spoken
from morrow_tui.facts.turns import rank_turns
from morrow_tui.facts.words import looks_back, terms, values_in, without
from morrow_tui.language.sentences import sentences
from morrow_tui.models.builtin_files import ANSWER_FINDER, RERANKER
from morrow_tui.models.cross_encoders import AnswerFinder, CrossEncoder
from morrow_tui.models.encoders.local import JoinedEncoder
from morrow_tui.models.encoders.specs import ENGLISH_ONLY
from morrow_tui.selection.injection import without_injections
from morrow_tui.store import fact_index, fact_links, facts
from morrow_tui.store.transactions import StoreReader

Moments = list[tuple[str, StoredFact]]
_LONGEST_QUESTION = 1000
_QUESTIONS_A_PROMPT, _FACTS_A_QUESTION = 2, 4
_SURE_ENOUGH_TO_INJECT, _NEAR_ENOUGH_TO_INJECT = 0.6, 0.3
"""Above recall's own, since most prompts ask for no fact at all."""
_EVENT_WORDS = frozenset(terms("happen change new"))


@dataclass(frozen=True)
class Recalled:
    id: str
    text: str
    score: float
    state: FactState
    date: str
    earlier: bool = False
    """Whether a later fact, or the project's own, has taken its place or seems to have."""


class Recall(MemoryPart):
    def recall(
        self, question: str, *, workspace: str = GLOBAL, limit: int = 5, approved_only: bool = False
    ) -> list[Recalled]:
        """Best first, and empty to abstain. `approved_only` leaves out proposed facts and source turns."""
        if limit < 1:
            raise InputError("The limit must be 1 or more.")
        found, earlier = self._recall(question, workspace, limit, approved_only, unasked=False)
        return [Recalled(f.id, f.text, score, f.state, f.date, f in earlier) for f, score in found]

    def for_prompt(self, prompt: str, workspace: str) -> tuple[str, ...]:
        """Approved facts for a prompt. A question is also asked by itself, since the words around it drown it."""
        parts = sentences(without_injections(prompt)[-_LONGEST_QUESTION:])
        questions = [part for part in parts if part.endswith(("?", "？"))][-_QUESTIONS_A_PROMPT:]
        lines: dict[str, str] = {}
        for asked in dict.fromkeys([*questions, prompt.strip()]):
            found, earlier = self._recall(asked, workspace, _FACTS_A_QUESTION, True, unasked=True)
            if found and found[0][1] >= _SURE_ENOUGH_TO_INJECT:
                is_timed = any(fact in earlier or fact.date > today() for fact, _ in found)
                is_timed |= read_when(asked).tense == "during"
                is_timed &= len({fact.date for fact, _ in found}) > 1 or len(found) == 1
                for at, (fact, _) in enumerate(found):
                    if not at or fact.state == "approved":
                        lines.setdefault(fact.text, fact.with_date if is_timed else fact.text)
        return tuple(lines.values())

    def fetch_readers(self) -> str:
        """Download the models that read closely, if they are switched on. Returns why that failed, if it did."""
        self._readers()
        return self._shelves.problem(RERANKER) or self._shelves.problem(ANSWER_FINDER)

    def _recall(
        self, question: str, workspace: str, limit: int, approved_only: bool, unasked: bool
    ) -> tuple[Ranked, set[StoredFact]]:
        """What answers, and those of it that seem to hold no longer."""
        text = storable(without_injections(question).strip()[-_LONGEST_QUESTION:])
        with self._runtime.store.read() as connection:
            places = in_sight(connection, workspace)
            stated = self._shelves.index(connection, places, "approved" if approved_only else "stated")
            said = None if approved_only else self._shelves.index(connection, places, "turns")
            if not stated.size and not (said and said.size):
                return [], set()
            # The readers know questions only, and would turn an order or a long prompt away.
            is_question = text.endswith(("?", "？")) and len(sentences(text)) == 1
            method = self._method(connection, read_closely=bool(stated.size) and (is_question or not unasked))
            if unasked:
                method = replace(method, least_closeness=_NEAR_ENOUGH_TO_INJECT)
            inquiry = Inquiry(connection, stated, places, Question(text, method), limit)
            found = inquiry.answers()
            turns = rank_turns(connection, said, inquiry.question, limit) if said else []
            return _merged(connection, inquiry.question, found, turns)[:limit], inquiry.earlier

    def _method(self, connection: StoreReader, read_closely: bool) -> Method:
        encoder, space = self._runtime.fact_encoder(), fact_index.get_space(connection)
        self._shelves.check(connection, encoder)
        whole = self._runtime.open_encoder(space.identity if space else "")
        again = whole.parts[0].embed if isinstance(whole, JoinedEncoder) else None
        readers = self._readers() if read_closely else None
        return Method(
            encoder.embed,
            fitted(again=bool(again), readers=bool(readers)),
            self._shelves.unrelated(encoder),
            encoder.name in ENGLISH_ONLY,
            again,
            readers,
            cache(partial(open_judge, self._runtime)),
        )

    def _readers(self) -> tuple[Reader, Reader] | None:
        reranker = (
            self._shelves.model(CrossEncoder, RERANKER) if self._runtime.settings.rerank_facts else None
        )
        finder = reranker and self._shelves.model(AnswerFinder, ANSWER_FINDER)
        return (reranker.score, finder.score) if reranker and finder else None


class Inquiry:
    """One question put to the facts. Its time only chooses within the series of facts that answer it."""

    def __init__(
        self, connection: StoreReader, index: Index, places: Sequence[str], question: Question, limit: int
    ) -> None:
        self._connection, self._index, self._places, self._limit = connection, index, places, limit
        self._search = partial(FactSearch, connection, index)
        self.question, self._when = question, read_when(question.text)
        self._bare = Question(self._when.bare, question.method)
        self.earlier: set[StoredFact] = set()
        """Those of the answers that are not the latest of their series."""

    def answers(self) -> Ranked:
        when = self._when
        if not self._index.size or not self.question.terms:
            return []
        if self.question.by_words_alone:
            return by_words(self._connection, self._index, self._search(self.question).coverage, self._limit)
        if when.start and when.tense == "during" and _EVENT_WORDS.issuperset(self._bare.terms):
            return self._events() or self._as_typed()
        if not self._bare.terms:
            return self._as_typed()
        return self._current() if when.tense in ("present", "past", "latest") else self._in_the_past()

    def _current(self) -> Ranked:
        """What was replaced still leads to its successor, whose own words may say little."""
        is_past, is_lookup = self._when.tense == "past", self._bare.is_lookup

        def admits(fact: StoredFact) -> bool:
            return fact.state != "superseded" or is_past or (bool(fact.successor) and not is_lookup)

        search = self._search(self._bare, admits, self._when.presumes)
        if search.margin < 0:
            return []
        moments, first = self._moments(search.series), search.found[0]
        standing = [(day, fact) for day, fact in moments if self._stands(fact, search)]
        begun = [fact for day, fact in standing if day <= today()] or [fact for _, fact in standing[:1]]
        # "When did I join Acme?" is about one fact, where "Where did I park?" is about the latest.
        if is_past and (not begun or first.terms.difference(terms(begun[-1].text)) & set(self._bare.terms)):
            return self._led_by(first.fact, search, moments)
        return self._led_by(begun[-1], search, standing) if begun else []

    def _stands(self, fact: StoredFact, search: FactSearch) -> bool:
        head, *history = search.line
        return fact.state != "superseded" or (fact != head and fact == in_force(head, history[::-1]))

    def _in_the_past(self) -> Ranked:
        when = self._when
        search = self._search(self._bare, presumes=when.presumes)
        moments = self._moments(search.series) if search.margin >= 0 else []
        chosen, end = self._choice(moments)
        # A fact may name the year itself, whenever it was saved.
        if (
            when.words
            and when.tense == "during"
            and all(len(self._index.holding(self._connection, term)) for term in terms(when.words))
        ):
            typed = self._search(self.question)
            said = (
                [m for m in self._moments(typed.series) if when.is_said_by(m[1])] if typed.margin >= 0 else []
            )
            if said and (not chosen or search.is_near_the_best(said[-1][1])):
                return self._led_by(said[-1][1], typed, said)
        if chosen:
            return self._led_by(chosen, search, moments)
        if not end:
            return self._as_typed()
        # Nothing of the series is old enough, but a fact that was not seen as part of it may be.
        period, series = replace(when, end=end), search.series
        search = self._search(
            self._bare, lambda f: bool(f.date) and f not in series and not period.is_over_before(f)
        )
        return self._led_by(search.found[0].fact, search, []) if search.margin >= 0 else []

    def _as_typed(self) -> Ranked:
        """The dates tell nothing, or the words of time were meant otherwise."""
        when = self._when
        search = self._search(
            self.question, lambda fact: when.is_said_by(fact) or not when.is_over_before(fact)
        )
        return (
            self._led_by(search.found[0].fact, search, self._moments(search.series))
            if search.margin >= 0
            else []
        )

    def _events(self) -> Ranked:
        numbers = facts.dated_within(self._connection, self._places, self._when.start, self._when.end)
        found = self._index.read(self._connection, self._index.places(numbers)[: self._limit])
        return [(fact, 0.5) for fact in found]

    def _moments(self, series: Sequence[StoredFact]) -> Moments:
        """Each day on which a fact of the series was said, oldest first, and the project's own last."""
        numbers = {fact.number: fact for fact in series}
        steps = [(fact.number, fact.successor) for fact in series if fact.successor in numbers]
        links = fact_links.touching(self._connection, numbers)
        steps += [(old, new) for old, new, _ in links if old in numbers and new in numbers]
        age = {fact.number: (last_said(fact), 0) for fact in series}
        # Where dates are missing or the same, what is known to be the newer still comes after the older.
        for old, new in steps * len(series):
            age[new or 0] = max(age[new or 0], (age[old][0], age[old][1] + 1))
        moments = [(age[fact.number], last_said(fact), fact) for fact in series]
        moments += [((fact.date, 0), fact.date, fact) for fact in series if fact.restated]
        moments.sort(key=lambda moment: (bool(moment[2].workspace), moment[0], moment[2].text))
        ordered = [(day, fact) for _, day, fact in moments]
        return _holding_last(ordered) if self._when.tense in ("present", "earlier") else ordered

    def _choice(self, moments: Moments) -> tuple[StoredFact | None, str]:
        """The fact of a series for a past time. If all of them are too late, the date that an answer must precede."""
        when, order = self._when, [fact for fact, _ in groupby(fact for _, fact in moments)]
        marked = self._marked(order)
        if marked is not None:
            if when.tense == "later":
                return next(iter(order[marked + 1 :]), None), ""
            return (order[marked - 1], "") if marked else (None, order[0].date)
        end = when.end if when.tense == "during" else self._day_of(when.mark)
        if end and any(day for day, _ in moments):
            held = [fact for day, fact in moments if day < end or (day == end and bool(when.mark))]
            is_too_late = all(replace(when, end=end).is_over_before(fact) for fact in order)
            return (held[-1] if held else None), end * is_too_late
        if len(order) < 2:
            return None, ""
        if when.start:
            return next((fact for day, fact in moments if day > when.start), None), ""
        begun = [fact for fact, _ in groupby(fact for day, fact in moments if day <= today())]
        earlier = begun[-2] if len(begun) > 1 else None
        return {"first": order[0], "earlier": earlier}.get(when.tense), ""

    def _marked(self, order: Sequence[StoredFact]) -> int | None:
        """The first fact with the mark's names, or else its words. Later ones only name it as what they ended."""
        wanted = values_in(f"- {self._when.mark}").difference(self._bare.terms)
        wanted = wanted or set(terms(self._when.mark)).difference(self._bare.terms)
        shares = [len(wanted.intersection(terms(fact.text))) for fact in order]
        return shares.index(max(shares)) if any(shares) else None

    def _day_of(self, event: str) -> str:
        """The date of the one fact that has all of an event's words."""
        places = self._index.places(fact_index.holding_all(self._connection, terms(event)))
        return self._index.read(self._connection, places)[0].date if len(places) == 1 else ""

    def _led_by(self, chosen: StoredFact, search: FactSearch, moments: Moments) -> Ranked:
        latest_first = [fact for _, fact in reversed(moments)]
        begun = [fact for day, fact in moments if day <= today()]
        self.earlier = {fact for fact in begun if fact != begun[-1]}
        self.earlier |= {fact for fact in (chosen, *latest_first) if not self._stands(fact, search)}
        return search.ranked(list(dict.fromkeys([chosen, *latest_first])), self._limit)


def _holding_last(moments: Moments) -> Moments:
    """What only tells of the past goes before the fact that holds, though it was said later."""
    for at, (_, held) in reversed([*enumerate(moments[:-1])]):
        later = [fact for _, fact in moments[at + 1 :]]
        if held.state != "superseded" and all(looks_back(fact.text, held.text) for fact in later):
            return [*moments[:at], *moments[at + 1 :], moments[at]]
    return moments


def _merged(connection: StoreReader, question: Question, found: Ranked, turns: Ranked) -> Ranked:
    """A turn is shown only for what no fact says, and comes first only if it has more of the question's words."""
    asked, adding = set(question.terms), Ranked()
    for turn, score in turns:
        rest = without(turn.text, _spent(facts.drawn_from(connection, turn.number), asked))
        by_meaning = not found and not asked & set(terms(turn.text))
        if rest == turn.text or asked & set(terms(rest)) or (rest and by_meaning and question.is_near(rest)):
            adding.append((replace(turn, text=spoken(replace(turn, text=rest))), score))
    leading = 0
    if found and adding and adding[0][0].subject != "assistant":
        covered = asked.intersection(term for fact, _ in found for term in terms(fact.text))
        leading = asked.intersection(terms(adding[0][0].text)) > covered
    results, ceiling = Ranked(), 1.0
    for fact, score in [*adding[:leading], *found, *adding[leading:]]:
        ceiling = min(ceiling, score)
        results.append((fact, round(ceiling, 4)))
    return results


def _spent(drawn: list[tuple[StoredFact, str]], asked: set[str]) -> list[str]:
    """The sentences that are outdated or declined, or whose facts hold all that they say about the question."""
    stated = {term for fact, _ in drawn for term in terms(fact.text)}
    return [
        quote
        for fact, quote in drawn
        if quote
        and (
            fact.state in ("superseded", "declined") or fact.successor or asked & set(terms(quote)) <= stated
        )
    ]
