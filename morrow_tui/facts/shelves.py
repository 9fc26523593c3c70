"""Where facts are kept: their vectors and words in the store, and an index of them in memory."""

import math
import re
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from morrow_tui.common import workspaces
from morrow_tui.common.errors import EncoderError, InputError, NotFoundError
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import one_line, storable
from morrow_tui.domain import GLOBAL, FactState, StoredFact
from morrow_tui.facts.dates import TELLS_WHEN
from morrow_tui.facts.words import terms
from morrow_tui.models.builtin_files import HubModel
from morrow_tui.models.cross_encoders import opened
from morrow_tui.models.encoder import PROBE, Encoder, Vectors, same_probe
from morrow_tui.models.encoders.specs import ENGLISH_ONLY, part_for_facts
from morrow_tui.runtime import Runtime
from morrow_tui.store import fact_index, facts, projects
from morrow_tui.store.database import bump
from morrow_tui.store.fact_index import FactSpace, Shelf, Shelved
from morrow_tui.store.transactions import StoreReader, StoreWriter

Places = NDArray[np.intp]
"""Positions in an index."""
Result = TypeVar("Result")
ROLES = ("user", "assistant")
ASKING, DATED = "¿", "⌚"
"""Marks that are indexed beside a turn's terms. No word can be spelt like them."""
_KEPT_RESULTS, _KEPT_INDEXES, _BATCH = 4000, 12, 128
_RECHECK_SECONDS, _RETRY_SECONDS = 30, 600
_UNRELATED = (
    "Which train goes to the airport?",
    "The soup needs more salt.",
    "Her loan has a fixed rate of interest.",
    "How do bats find their way?",
)


class Index:
    """One state of one shelf, at a few bytes a fact. It never changes, so threads can share it."""

    def __init__(self, rows: Shelved, mark: fact_index.Mark) -> None:
        if len(rows.threads):
            spoken_order = np.lexsort((rows.numbers, rows.threads))
            rows = Shelved._make(column[spoken_order] for column in rows)
        self.mark, self.numbers, self.size = mark, rows.numbers, len(rows.numbers)
        self.thread_at = np.unique(rows.threads, return_inverse=True)[1]
        self.speakers, self.speaker_at = _coded(rows.speakers.tolist())
        self.dates, self.date_at = _coded(rows.dates.tolist())
        self._rows = rows._replace(signs=np.asfortranarray(rows.signs))
        self._place_of = np.full(self.numbers.max(initial=0) + 2, -1, np.intp)
        self._place_of[self.numbers] = np.arange(self.size)
        self._worked_out: dict[Hashable, Any] = {}

    @classmethod
    def load(
        cls,
        connection: StoreReader,
        workspaces: Sequence[str],
        shelf: fact_index.Shelf,
        earlier: "Index | None",
    ) -> "Index":
        """Only what has changed since an earlier index is read."""
        mark = fact_index.last_change(connection)
        if earlier and earlier.mark == mark:
            return earlier
        changed = fact_index.changed_since(connection, earlier.mark) if earlier else None
        fresh = fact_index.shelved(connection, workspaces, shelf, changed)
        if not earlier or changed is None:
            return cls(fresh, mark)
        gone = earlier.places(changed)
        if len(gone) == earlier.size:
            return cls(fresh, mark)
        kept: list[NDArray[Any]] = [
            np.delete(column, gone, 0) if len(column) and len(gone) else column for column in earlier._rows
        ]
        if len(fresh.numbers):
            kept = [np.concatenate(columns) for columns in zip(kept, fresh, strict=True)]
        return cls(Shelved._make(kept), mark)

    def places(self, numbers: ArrayLike) -> Places:
        """Of those that are on this shelf."""
        found = self._place_of.take(np.asarray(numbers, np.intp), mode="clip")
        return found[found >= 0]

    def holding(self, connection: StoreReader, term: str) -> Places:
        return self.once(term, lambda: self.places(fact_index.holding(connection, term)))

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """What is worked out from the facts is kept here, so that it goes when one of them is erased."""
        result: Result | None = self._worked_out.get(key)
        if result is None:
            if len(self._worked_out) >= _KEPT_RESULTS:
                self._worked_out.clear()
            result = self._worked_out[key] = work()
        return result

    def rarity(self, count: int) -> float:
        """From near 0 for a word that stands everywhere to 1 for one that stands nowhere."""
        return math.log((self.size + 2) / (count + 0.5)) / math.log((self.size + 2) / 0.5)

    def nearest(self, vector: Vectors, count: int) -> Places:
        """A shortlist by the signs alone, which is some thirty times cheaper than by cosine."""
        agreement = np.zeros(self.size, np.int16)
        for column, word in zip(
            self._rows.signs.T, np.frombuffer(fact_index.signs(vector), np.uint64), strict=True
        ):
            agreement -= np.bitwise_count(column ^ word)
        return best(agreement, count)

    def vectors(self, connection: StoreReader, places: Places) -> Vectors:
        return fact_index.vectors(connection, self.numbers[places].tolist())

    def read(self, connection: StoreReader, places: Places) -> list[StoredFact]:
        numbers = self.numbers[places].tolist()
        return list(map(facts.numbered(connection, numbers).__getitem__, numbers))


def best(scores: NDArray[np.number], count: int) -> Places:
    """The places of the highest scores, in no order."""
    return np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))


def _coded(values: Sequence[str]) -> tuple[list[str], Places]:
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return list(codes), np.fromiter(map(codes.__getitem__, values), np.intp, len(values))


@dataclass(frozen=True)
class FactVectors:
    """Every fact's vector under another encoder."""

    space: FactSpace
    numbers: list[int]
    vectors: Vectors

    def save(self, db: StoreWriter) -> None:
        fact_index.put_space(db, self.space)
        for number, vector in zip(self.numbers, self.vectors, strict=True):
            fact_index.put_vector(db, number, vector)
        bump(db, facts.FACTS)


class Shelves:
    """What a process keeps between calls: the latest indexes, and an encoder that has proved itself."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._lock = runtime, threading.Lock()
        self._indexes: dict[tuple[Shelf, frozenset[str]], Index] = {}
        self._failures: dict[str, tuple[float, str]] = {}
        self._probed: tuple[Encoder, FactSpace, float] | None = None
        self._unrelated: tuple[Encoder, float] | None = None

    def index(self, connection: StoreReader, places: Sequence[str], shelf: Shelf) -> Index:
        key = (shelf, frozenset(places))
        with self._lock:
            index = Index.load(connection, places, shelf, self._indexes.pop(key, None))
            if len(self._indexes) >= _KEPT_INDEXES:
                del self._indexes[next(iter(self._indexes))]
            self._indexes[key] = index
            return index

    def model(self, kind: Callable[[Path], Result], files: HubModel) -> Result | None:
        """One of the models that facts can do without, downloaded if need be and allowed."""
        failed_at = self._failures.get(files.repository, (-math.inf,))[0]
        if time.monotonic() - failed_at < _RETRY_SECONDS or (
            files.missing() and not self._runtime.may_download
        ):
            return None
        try:
            self._failures.pop(files.repository, None)
            if files.missing():
                files.download(self._runtime.progress)
            return opened(kind, files.folder)
        except EncoderError as error:
            self._failures[files.repository] = (time.monotonic(), str(error))
            return None

    def problem(self, files: HubModel) -> str:
        """Why it could not be had."""
        return self._failures.get(files.repository, (0, ""))[1]

    def unrelated(self, encoder: Encoder) -> float:
        """The cosine of texts with nothing in common: about 0 for the built-in encoder, 0.7 for some others."""
        if encoder.name in ENGLISH_ONLY:
            return 0.0
        known = self._unrelated
        if not known or known[0] is not encoder:
            vectors = encoder.embed(_UNRELATED)
            cosines = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
            known = self._unrelated = (encoder, float(np.clip(cosines.mean(), 0, 0.9)))
        return known[1]

    def check(self, connection: StoreReader, encoder: Encoder) -> None:
        """Refuse an encoder other than the one behind the stored vectors."""
        stored, space = fact_index.get_space(connection), self._space_of(encoder)
        if stored and not (stored.identity == space.identity and same_probe(stored.probe, space.probe)):
            raise EncoderError(
                f"The encoder {space.encoder} is not the model that this store's facts were embedded with "
                f"({stored.encoder}). Run `morrow reembed` to move the store to it, or set the encoder back."
            )

    def embed(
        self, rows: Sequence[StoredFact], progress: Progress = no_progress, encoder: Encoder | None = None
    ) -> Vectors:
        encoder, batches = encoder or self._runtime.fact_encoder(), []
        texts = [spoken(row) if row.state == "turn" else row.with_topic for row in rows]
        for start in range(0, len(texts), _BATCH):
            progress("Embedding", start, len(texts))
            batches.append(encoder.embed(texts[start : start + _BATCH]))
        return np.concatenate(batches) if batches else np.zeros((0, 0), np.float32)

    def embed_all(self, progress: Progress) -> FactVectors:
        with self._runtime.store.read() as connection:
            rows = facts.listed(connection, list(facts.workspaces(connection)), get_args(FactState), None)
        encoder = part_for_facts(self._runtime.open_encoder())
        vectors = self.embed(rows, progress, encoder)
        return FactVectors(self._space_of(encoder), [row.number for row in rows], vectors)

    @contextmanager
    def writing(self) -> Iterator[StoreWriter]:
        """A transaction that may add vectors from the current encoder."""
        encoder = self._runtime.fact_encoder()
        space = self._space_of(encoder)
        with self._runtime.store.write(facts.FACTS) as db:
            self.check(db, encoder)
            fact_index.put_space(db, space)
            yield db

    def _space_of(self, encoder: Encoder) -> FactSpace:
        probed, now = self._probed, time.monotonic()
        if not probed or probed[0] is not encoder or now - probed[2] > _RECHECK_SECONDS:
            space = FactSpace(encoder.name, encoder.identity, encoder.embed([PROBE])[0])
            probed = self._probed = (encoder, space, now)
        return probed[1]


_shelves: weakref.WeakKeyDictionary[Runtime, Shelves] = weakref.WeakKeyDictionary()


def shelves_of(runtime: Runtime) -> Shelves:
    return _shelves.setdefault(runtime, Shelves(weakref.proxy(runtime)))


class MemoryPart:
    """One side of `Memory`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._shelves = runtime, shelves_of(runtime)


def in_sight(connection: StoreReader, workspace: str) -> list[str]:
    """The workspace that this one falls in, then the global one."""
    known = projects.known_repositories(connection)
    return [known.nearest(workspaces.normalise(workspace), facts.workspaces(connection)), GLOBAL]


def find(connection: StoreReader, fact_id: str, workspace: str, *, turns: bool = True) -> StoredFact:
    """The workspace's own fact of that id, or else the global one."""
    for place in in_sight(connection, workspace):
        if fact := facts.get(connection, place, storable(fact_id)):
            if fact.state == "turn" and not turns:
                raise InputError(f"{fact.id} is a source turn, which can only be read or erased.")
            return fact
    raise NotFoundError(
        f"No fact {one_line(fact_id, 60)!r} in this workspace. `morrow facts list` shows them."
    )


def spoken(turn: StoredFact) -> str:
    """A turn as it is embedded and shown."""
    return turn.text if turn.subject in ROLES else f"{turn.subject}: {turn.text}"


def insert(db: StoreWriter, fact: StoredFact, vector: Vectors) -> StoredFact:
    number = facts.add(db, fact, _indexed(fact))
    fact_index.put_vector(db, number, vector)
    return replace(fact, number=number)


def rewrite(db: StoreWriter, fact: StoredFact, vector: Vectors | None = None) -> None:
    """Save its text and topic, and index them with the wordings that were merged into it."""
    indexed = _indexed(fact, *facts.wordings(db, fact.number, merged=True))
    facts.update(db, fact.number, text=fact.text, topic=fact.topic, terms=indexed)
    if vector is not None:
        fact_index.put_vector(db, fact.number, vector)


def _indexed(fact: StoredFact, *wordings: str) -> str:
    found = terms(" ".join([fact.with_topic, *wordings]))
    if fact.state == "turn":
        found += [ASKING] * bool(re.search(r"[?？][^.!]*(?:\(.*\))?\Z", fact.text[-300:]))
        found += [DATED] * bool(TELLS_WHEN.search(fact.text))
    return " ".join(found)
