"""What becomes of facts: saved, approved, declined, reworded or replaced, and the questions that this leaves."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from morrow_tui.common.errors import EncoderError, InputError, NotFoundError, StoreError
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import canonical, one_line, storable, visible
from morrow_tui.domain import GLOBAL, FactState, StoredFact
from morrow_tui.facts.dates import last_said, read_date, today
from morrow_tui.facts.judge import Comparison, FactVerdict, large_writer, said_later, worth_judging
from morrow_tui.facts.owners import USER, subject_of
from morrow_tui.facts.shelves import MemoryPart, find, in_sight, insert, rewrite
from morrow_tui.facts.words import gist, plainly_spaced
from morrow_tui.models.encoder import Vectors
from morrow_tui.models.encoders.specs import ENGLISH_ONLY
from morrow_tui.scopes import Scopes
from morrow_tui.store import audit, fact_links, facts
from morrow_tui.store.hashes import Hashes
from morrow_tui.store.transactions import StoreReader, StoreWriter

LONGEST_FACT = 2000
OF_A_PAIR = {
    "newer": "The newer fact replaces the older",
    "older": "The older fact still holds, and the newer goes to its history",
    "both": "Both hold",
    "same": "They say the same, and become one fact with both wordings",
}
OF_AN_OFFER = {"lesson": "Draft a lesson from it", "fact": "Leave it as a fact"}
_ASKED = {
    "change": "Does the newer fact replace the older?",
    "repeat": "Do these two facts say the same?",
    "unsure": "Do both of these facts hold?",
}
LEAST_TOPICS, LEAST_CHANCE = 3, 0.25
"""A fact that bears on so many topics is offered as a lesson. `evals/benchmarks/facts/offers.py` tries others."""
_TOPICS_NAMED, _OFFERS_AT_ONCE = 2, 200


@dataclass(frozen=True)
class Kept:
    outcome: Literal["new", "repeated", "merged", "outdated", "declined"]
    fact: StoredFact
    replaces: tuple[StoredFact, ...] = ()
    linked: tuple[StoredFact, ...] = ()
    """The facts that the user is asked to weigh it against."""
    warning: str = ""


@dataclass(frozen=True)
class Doubt:
    id: str
    question: str
    fact: StoredFact
    older: StoredFact | None = None
    """The other fact of a pair. An offer has none."""

    @property
    def answers(self) -> dict[str, str]:
        return OF_A_PAIR if self.older else OF_AN_OFFER


@dataclass(frozen=True)
class Answered:
    summary: str
    draft_id: str = ""


class Ledger(MemoryPart):
    """The changes that can be made to facts. None of them destroys one."""

    def remember(
        self, text: str, *, date: str = "", workspace: str = GLOBAL, cause: str, beside: bool = False
    ) -> Kept:
        """Save a fact in the user's own words, as of today or of `date`. It is approved, even if it was once erased.

        With `beside`, it neither replaces another nor is merged into one.
        """
        fact = self._stated(text, date, "approved", workspace)
        (vector,) = self._shelves.embed([fact])
        comparison = Comparison(self._runtime, large_writer(self._runtime))
        if not beside:
            comparison.prepare([fact], [vector])
        with self._shelves.writing() as db:
            Hashes(db).allow([fact.text, gist(fact.text)])
            for declined in comparison.neighbours(db, fact, vector, "declined"):
                if canonical(declined.fact.text) == canonical(fact.text):
                    facts.update(db, declined.fact.number, state="proposed")
            verdict = (
                _set_apart(db, comparison, fact, vector) if beside else comparison.verdict(db, fact, vector)
            )
            kept = keep(db, fact, vector, verdict)
            if kept.outcome != "outdated":
                kept = replace(kept, fact=_approve(db, kept.fact))
            audit.record(db, "add", cause, kept.fact.id, kind="fact")
        self.offer([kept.fact])
        return replace(kept, warning=comparison.warning)

    def propose(
        self, stated: Iterable[tuple[str, str]], *, workspace: str = GLOBAL, cause: str
    ) -> list[Kept]:
        """Save an assistant's texts and dates for the user to approve. No known fact changes, then or on a yes."""
        new = [self._stated(hidden(text), date, "proposed", workspace) for text, date in stated]
        if not new:
            return []
        vectors, comparison, results = self._shelves.embed(new), Comparison(self._runtime), []
        comparison.prepare(new, vectors)
        with self._shelves.writing() as db:
            for fact, vector in zip(new, vectors, strict=True):
                verdict = comparison.verdict(db, fact, vector)
                known = verdict.repeats
                if was_erased(db, fact.text) or comparison.was_declined(db, fact, vector):
                    results.append(Kept("declined", fact))
                elif known and not _differs_in_case(db, known, fact.text):
                    results.append(Kept("new" if known.state == "proposed" else "repeated", known))
                else:
                    links = [*verdict.links, *((old, "change") for old in verdict.replaces)]
                    links += [(known, "repeat")] if known else []
                    results.append(keep(db, fact, vector, FactVerdict(links=links)))
                    audit.record(db, "propose", cause, fact.id, kind="fact")
        return results

    def approve(self, fact_ids: Sequence[str], *, workspace: str = GLOBAL, cause: str) -> list[StoredFact]:
        """All or none. Approving a superseded fact brings it back, beside the one that replaced it."""
        approved = self._each(_approve, "approve", fact_ids, workspace, cause)
        self.offer(approved)
        return approved

    def decline(self, fact_ids: Sequence[str], *, workspace: str = GLOBAL, cause: str) -> list[StoredFact]:
        """Turn proposed facts down. They are kept only so that they are not proposed again."""
        return self._each(_decline, "decline", fact_ids, workspace, cause)

    def undo(self, fact_ids: Sequence[str], *, workspace: str = GLOBAL, cause: str) -> list[StoredFact]:
        """Make approved or declined facts wait for an answer again. What they replaced stands meanwhile."""
        return self._each(_undo, "undo", fact_ids, workspace, cause)

    def edit(
        self, fact_id: str, text: str, date: str | None = None, *, workspace: str = GLOBAL, cause: str
    ) -> None:
        """The earlier wording stays in the fact's history. With no `date`, the fact keeps its own."""
        text, date = checked_text(text), None if date is None else read_date(date)
        (vector,) = self._shelves.embed([StoredFact("", text, "approved")])
        with self._shelves.writing() as db:
            fact = find(db, fact_id, workspace, turns=False)
            if text == fact.text and date in (None, fact.date):
                return
            if date is not None and date != fact.date:
                redate(db, fact, date, "")
            if text != fact.text:
                reword(db, fact, text, vector)
            audit.record(db, "edit", cause, fact.id, kind="fact")
        self.offer([replace(fact, text=text, subject=subject_of(text))])

    def doubts(self, workspace: str | None = None) -> list[Doubt]:
        """The open questions that a workspace sees, or with None those of every workspace."""
        with self._runtime.store.read() as connection:
            found = _open_doubts(connection)
            places = None if workspace is None else in_sight(connection, workspace)
        return [doubt for doubt in found if places is None or doubt.fact.workspace in places]

    def answer(self, doubt_id: str, choice: str, *, cause: str) -> Answered:
        with self._runtime.store.read() as connection:
            doubt = _doubt(connection, doubt_id)
        if choice not in doubt.answers:
            raise InputError(f"Answer {doubt.id} with one of: {', '.join(doubt.answers)}.")
        answered = Answered(f"{doubt.answers[choice]}.")
        if choice == "lesson":
            from morrow_tui.lessons.drafts import Drafts

            draft = Drafts(self._runtime).create_draft(
                doubt.fact.text, origin="fact", workspace=doubt.fact.workspace, resume=True
            )
            answered = Answered(f"Drafted the lesson {draft.id}.", draft.id)
        with self._runtime.store.write(facts.FACTS) as db:
            # Another process may have answered it, or changed a fact, meanwhile.
            doubt = _doubt(db, doubt_id)
            if doubt.older:
                _settle(db, doubt.older, doubt.fact, choice)
            else:
                fact_links.close_offer(db, doubt.fact.number)
            audit.record(db, "answer", cause, doubt.fact.id, detail=choice, kind="fact")
        return answered

    def bearing(self, text: str) -> list[tuple[str, float]]:
        """The topics of request that a fact about the user or their people bears on, each with its chance."""
        if not subject_of(text).startswith(USER):
            return []
        from morrow_tui.lessons.bank.topics import topics
        from morrow_tui.lessons.triggers import Triggers

        return [(topics()[name].about, chance) for name, chance in Triggers(self._runtime).topics_for(text)]

    def offer(self, approved: Sequence[StoredFact]) -> None:
        """Ask whether a fact that bears on many requests, such as an allergy, should be a lesson."""
        snapshot = self._runtime.snapshot()
        # Another encoder would first have to read the whole bank, which is for teaching to ask of it.
        if self._runtime.settings.encoder not in ENGLISH_ONLY and not snapshot.space:
            return
        taught = {canonical(entry.rule) for entry in snapshot.entries.values()}
        own = [f for f in approved if f.subject.startswith(USER) and canonical(f.text) not in taught]
        with suppress(
            EncoderError, StoreError
        ):  # The facts are saved already, so a fault only costs the offer.
            judged = {fact.number: self.bearing(fact.text) for fact in own[-_OFFERS_AT_ONCE:]}
            wanted = [
                n for n, found in judged.items() if sum(c >= LEAST_CHANCE for _, c in found) >= LEAST_TOPICS
            ]
            if wanted:
                with self._runtime.store.write() as db:
                    for number in facts.numbered(db, wanted):
                        fact_links.offer(db, number, [name for name, _ in judged[number][:_TOPICS_NAMED]])

    def _stated(self, text: str, date: str, state: FactState, workspace: str) -> StoredFact:
        text, date = checked_text(text), read_date(date) or today()
        home = Scopes(self._runtime).home_for_new(workspace)
        return StoredFact(new_id(), text, state, home, subject_of(text), date)

    def _each(
        self,
        change: Callable[[StoreWriter, StoredFact], StoredFact],
        action: str,
        fact_ids: Sequence[str],
        workspace: str,
        cause: str,
    ) -> list[StoredFact]:
        if not fact_ids:
            return []
        changed = []
        with self._runtime.store.write(facts.FACTS) as db:
            found = {find(db, fact_id, workspace, turns=False) for fact_id in fact_ids}
            for fact in sorted(found, key=lambda fact: fact.number):
                changed.append(change(db, fact))
                audit.record(db, action, cause, fact.id, kind="fact")
        return changed


def checked_text(text: str) -> str:
    text = plainly_spaced(visible(storable(text))).strip()
    if not text:
        raise InputError("A fact needs some text.")
    if len(text) > LONGEST_FACT:
        raise InputError(f"A fact holds {LONGEST_FACT:,} characters at most. Split it, or distil it.")
    return text


def new_id() -> str:
    """Random, since an id made from the text would outlive its erasure in whatever quotes it."""
    return f"f-{secrets.token_hex(4)}"


def was_erased(connection: StoreReader, text: str) -> bool:
    hashes = Hashes(connection)
    return hashes.erased(text) or hashes.erased(gist(text))


def keep(db: StoreWriter, fact: StoredFact, vector: Vectors, verdict: FactVerdict) -> Kept:
    """Act on a verdict. What a proposed fact replaces is only marked, until the user approves it."""
    if known := verdict.repeats:
        if not _differs_in_case(db, known, fact.text) or said_later(known, fact):
            return _repeat(db, known, fact)
        # Capitals can carry the meaning, as in 10 Mb and 10 MB.
        if fact.state == "approved" or known.state != "approved":
            reword(db, known, fact.text, vector)
            return _repeat(db, replace(known, text=fact.text, topic=""), fact)
        verdict = FactVerdict(replaces=[known])
    fact = insert(db, fact, vector)
    if later := [old for old in verdict.replaces if said_later(old, fact)]:
        facts.supersede(db, fact.number, min(later, key=last_said).number)
        return Kept("outdated", replace(fact, state="superseded"), linked=(min(later, key=last_said),))
    for old in verdict.replaces:
        if old.state == "approved" and fact.state != "approved":
            facts.update(db, old.number, successor=fact.number)
        else:
            facts.supersede(db, old.number, fact.number)
        fact_links.hand_on(db, old.number, fact.number)
    for old, hunch in verdict.links:
        older, newer = (fact, old) if said_later(old, fact) else (old, fact)
        # What the older one only waits to replace is still sent with prompts.
        for standing in [older, *(one for one in facts.history(db, older.number) if one.state == "approved")]:
            fact_links.link(db, standing.number, newer.number, hunch)
    for old in verdict.beside:
        fact_links.settle(db, old.number, fact.number)
    return Kept("new", fact, tuple(verdict.replaces), tuple(old for old, _ in verdict.links))


def merge_wordings(db: StoreWriter, fact: StoredFact, texts: Iterable[str]) -> bool:
    """The fact keeps these wordings too, and is found by them. False if it had them all."""
    known = {canonical(text) for text in [fact.text, *facts.wordings(db, fact.number, merged=True)]}
    fresh = {canonical(text): text for text in texts if canonical(text) not in known}
    for text in fresh.values():
        facts.add_wording(db, fact.number, text, merged=True)
    if fresh:
        rewrite(db, fact)
    return bool(fresh)


def reword(db: StoreWriter, fact: StoredFact, text: str, vector: Vectors) -> None:
    if canonical(text) != canonical(fact.text):
        fact_links.forget(db, fact.number)
    facts.retire_wordings(db, fact.number)
    facts.add_wording(db, fact.number, fact.text)
    rewrite(db, replace(fact, text=text, topic=""), vector)
    facts.update(db, fact.number, subject=subject_of(text))


def redate(db: StoreWriter, fact: StoredFact, date: str, restated: str) -> None:
    """Where the new date takes it past one that it replaced or was replaced by, they all line up by date again."""
    head, dated = fact, replace(fact, date=date, restated=restated)
    facts.update(db, fact.number, date=date, restated=restated)
    while head.state == "superseded" and head.successor:
        head = facts.numbered(db, [head.successor])[head.successor]
    line = [*facts.vouched_history(db, head.number), dated if head == fact else head]
    others = [one for one in line if one.number != fact.number]
    passes = any(
        said_later(one, dated) > said_later(one, fact) or said_later(dated, one) > said_later(fact, one)
        for one in others
    )
    if head.state == "approved" and date and dated in line and passes:
        line.sort(key=last_said)
        for old, new in pairwise(line):
            facts.supersede(db, old.number, new.number)
        facts.update(db, line[-1].number, state="approved", successor=head.successor)


def _repeat(db: StoreWriter, known: StoredFact, fact: StoredFact) -> Kept:
    if days := sorted({known.date, known.restated, fact.date} - {""}):
        known = replace(known, date=days[0], restated=days[-1] if len(days) > 1 else "")
        facts.update(db, known.number, date=known.date, restated=known.restated)
    if not said_later(known, fact):
        fact_links.put_last(db, known.number)
    return Kept("merged" if merge_wordings(db, known, [fact.text]) else "repeated", known)


def _differs_in_case(connection: StoreReader, known: StoredFact, text: str) -> bool:
    """Whether it is one of the fact's wordings, but with other capitals after the first letter."""

    def capitals(text: str) -> list[bool]:
        return [letter.isupper() for letter in text if letter.isalpha()][1:]

    said = [known.text, *facts.wordings(connection, known.number, merged=True)]
    alike = [capitals(wording) for wording in said if canonical(wording) == canonical(text)]
    is_shouted = text.isupper() and len(text.split()) > 2
    return bool(alike) and not is_shouted and capitals(text) not in alike


def _set_apart(db: StoreWriter, comparison: Comparison, fact: StoredFact, vector: Vectors) -> FactVerdict:
    """The user says that it stands by itself, which also undoes an earlier merging of it."""
    wanted, near = canonical(fact.text), comparison.neighbours(db, fact, vector)
    for old in near:
        for wording in (text for text in old.wordings if canonical(text) == wanted):
            facts.drop_wording(db, old.fact.number, wording)
            rewrite(db, old.fact)
    for old in near:
        if canonical(old.fact.text) == wanted and not _differs_in_case(db, old.fact, fact.text):
            return FactVerdict(repeats=old.fact)
    return FactVerdict(beside=[old.fact for old in worth_judging(fact, near)])


def _approve(db: StoreWriter, fact: StoredFact) -> StoredFact:
    if fact.state == "superseded" and fact.successor:
        fact_links.settle(db, fact.number, fact.successor)
    if fact.state != "approved":
        facts.update(db, fact.number, state="approved", successor=None)
    for old in facts.history(db, fact.number):
        facts.supersede(db, old.number, old.successor)
    return replace(fact, state="approved")


def _decline(db: StoreWriter, fact: StoredFact) -> StoredFact:
    if fact.state not in ("proposed", "declined"):
        raise InputError(f"{fact.id} is {fact.state}, and only a proposed fact can be declined.")
    facts.bypass(db, fact)
    facts.update(db, fact.number, state="declined", successor=None)
    return replace(fact, state="declined")


def _undo(db: StoreWriter, fact: StoredFact) -> StoredFact:
    if fact.state == "superseded":
        raise InputError(f"{fact.id} has been replaced since, so there is nothing to undo.")
    facts.update(db, fact.number, state="proposed")
    facts.reinstate_predecessors(db, fact.number)
    return replace(fact, state="proposed")


def _open_doubts(connection: StoreReader) -> list[Doubt]:
    links, offers = fact_links.open_links(connection), fact_links.open_offers(connection)
    known = facts.numbered(connection, [*offers, *(end for link in links for end in link[:2])])
    found = [Doubt(f"q{old}-{new}", _ASKED[hunch], known[new], known[old]) for old, new, hunch in links]
    for number, topics in offers.items():
        question = f"This bears on requests about {', '.join(topics)}. Make it a lesson?"
        found.append(Doubt(f"q{number}", question, known[number]))
    return found


def _doubt(connection: StoreReader, doubt_id: str) -> Doubt:
    for doubt in _open_doubts(connection):
        if doubt.id == doubt_id:
            return doubt
    raise NotFoundError(f"No open question {one_line(doubt_id, 60)!r}. `morrow facts questions` shows them.")


def _settle(db: StoreWriter, older: StoredFact, newer: StoredFact, choice: str) -> None:
    fact_links.settle(db, older.number, newer.number)
    if choice == "both":
        return
    stays, goes = (newer, older) if choice == "newer" else (older, newer)
    if choice == "same" and older.state != "approved":
        stays, goes = goes, stays
    if choice != "same" or goes.state == "approved":
        _approve(db, stays)
    fact_links.hand_on(db, goes.number, stays.number)
    if choice == "same":
        _repeat(db, stays, goes)
        merge_wordings(db, stays, facts.wordings(db, goes.number, merged=True))
        facts.absorb(db, goes.number, stays.number)
        audit.forget(db, goes.id, "fact")
    else:
        facts.supersede(db, goes.number, stays.number)
