"""What every change to the facts shares: vectors made beforehand, and one audited transaction."""

import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from morrow_tui.common.errors import InputError
from morrow_tui.common.invisible import visible
from morrow_tui.common.progress import Progress, no_progress, stop_if_cancelled
from morrow_tui.common.text import storable
from morrow_tui.domain import StoredFact
from morrow_tui.facts.shelves import check_space, memory
from morrow_tui.facts.turn_ranking import marks
from morrow_tui.facts.words import terms
from morrow_tui.models.encoder import Encoder, Vectors
from morrow_tui.runtime import Runtime
from morrow_tui.store import fact_index, facts
from morrow_tui.store.transactions import StoreWriter

LONGEST_FACT = 2000
_BATCH = 128


def checked_text(text: str) -> str:
    if not (text := visible(storable(text)).strip()):
        raise InputError("A fact needs some text.")
    if len(text) > LONGEST_FACT:
        raise InputError(f"A fact holds {LONGEST_FACT:,} characters at most. Split it, or distil it.")
    return text


def new_id() -> str:
    """Random, since an id made from the text would outlive its erasure in whatever quotes it."""
    return f"f-{secrets.token_hex(4)}"


def embedded(
    runtime: Runtime,
    texts: Sequence[str],
    progress: Progress = no_progress,
    cancel: threading.Event | None = None,
    encoder: Encoder | None = None,
) -> Vectors:
    encoder, batches = encoder or runtime.fact_encoder(), []
    for start in range(0, len(texts), _BATCH):
        stop_if_cancelled(cancel)
        progress("Embedding", start, len(texts))
        batches.append(encoder.embed(texts[start : start + _BATCH]))
    return np.concatenate(batches) if batches else np.zeros((0, 0), np.float32)


@contextmanager
def writing(runtime: Runtime) -> Iterator[StoreWriter]:
    """A transaction that may add vectors from the current encoder."""
    space = memory(runtime).space_of(runtime.fact_encoder())
    with runtime.store.write(facts.FACTS) as db:
        check_space(db, space)
        fact_index.put_space(db, space)
        yield db


def insert(db: StoreWriter, fact: StoredFact, vector: Vectors) -> StoredFact:
    number = facts.add(db, fact, _indexed(fact))
    fact_index.put_vector(db, number, vector)
    return replace(fact, number=number)


def reword(db: StoreWriter, fact: StoredFact, text: str, vector: Vectors) -> None:
    facts.update(db, fact.number, text=text, topic="", terms=_indexed(replace(fact, text=text, topic="")))
    fact_index.put_vector(db, fact.number, vector)


def index_wordings(db: StoreWriter, fact: StoredFact) -> None:
    facts.update(db, fact.number, terms=_indexed(fact, *facts.wordings(db, fact.number, merged=True)))


def _indexed(fact: StoredFact, *wordings: str) -> str:
    return " ".join(
        terms(" ".join([fact.with_topic, *wordings])) + (marks(fact.text) if fact.state == "turn" else [])
    )
