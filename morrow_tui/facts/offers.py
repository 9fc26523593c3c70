"""Noticing a fact that bears on many requests, such as an allergy. Recall only finds it when it is asked for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from morrow_tui.common.errors import EncoderError, StoreError
from morrow_tui.common.text import canonical
from morrow_tui.domain import StoredFact
from morrow_tui.facts.owners import USER, subject_of
from morrow_tui.models.encoders.specs import ENGLISH_ONLY
from morrow_tui.runtime import Runtime
from morrow_tui.store import fact_links, facts


@dataclass(frozen=True)
class Offering:
    """`evals/benchmarks/facts/offers.py` prints what these and other values offer."""

    least_topics: int = 3
    """Any fact is about one or two topics. A standing one bears on more."""
    least_chance: float = 0.25
    topics_named: int = 2
    most_at_once: int = 200
    """How many facts of one import are looked at."""

    def takes(self, topics: Sequence[tuple[str, float]]) -> bool:
        return sum(chance >= self.least_chance for _, chance in topics) >= self.least_topics


OFFERING = Offering()


def bearing(runtime: Runtime, text: str) -> list[tuple[str, float]]:
    """The topics of request that a fact about the user or their people bears on, in words, each with its chance."""
    if not subject_of(text).startswith(USER):
        return []
    from morrow_tui.lessons.bank.topics import topics
    from morrow_tui.lessons.triggers import Triggers

    return [(topics()[name].about, chance) for name, chance in Triggers(runtime).topics_for(text)]


def consider(runtime: Runtime, approved: Sequence[StoredFact]) -> None:
    """The facts are saved already, so a fault here only costs the offer."""
    # Another encoder would first have to read the whole bank, which is for teaching to ask of it.
    if runtime.settings.encoder not in ENGLISH_ONLY and not runtime.snapshot().space:
        return
    taught = {canonical(entry.rule) for entry in runtime.snapshot().entries.values()}
    own = [f for f in approved if f.subject.startswith(USER) and canonical(f.text) not in taught]
    with suppress(EncoderError, StoreError):
        judged = ((fact, bearing(runtime, fact.text)) for fact in own[-OFFERING.most_at_once :])
        if found := [(fact, topics) for fact, topics in judged if OFFERING.takes(topics)]:
            with runtime.store.write() as db:
                present = facts.numbered(db, (fact.number for fact, _ in found))
                for fact, topics in found:
                    if fact.number in present:
                        fact_links.offer(
                            db, fact.number, [name for name, _ in topics[: OFFERING.topics_named]]
                        )
