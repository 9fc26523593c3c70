"""What a process keeps between recalls: the latest indexes, and an encoder that has proved itself."""

import math
import threading
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from morrow_tui.common import workspaces
from morrow_tui.common.errors import EncoderError
from morrow_tui.domain import GLOBAL
from morrow_tui.facts.index import Index
from morrow_tui.models.builtin_files import HubModel
from morrow_tui.models.cross_encoders import CrossEncoder, open_cross_encoder
from morrow_tui.models.encoder import PROBE, Encoder, same_probe
from morrow_tui.models.encoders.specs import ENGLISH_ONLY
from morrow_tui.runtime import Runtime
from morrow_tui.store import fact_index, facts, projects
from morrow_tui.store.fact_index import FactSpace, Shelf
from morrow_tui.store.transactions import StoreReader

_RECHECK_SECONDS = 30
_RETRY_SECONDS = 600
_CACHED_INDEXES = 12
_UNRELATED = (
    "Which train goes to the airport?",
    "The soup needs more salt.",
    "Her loan has a fixed rate of interest.",
    "How do bats find their way?",
)


class Memory:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._indexes: dict[tuple[Shelf, frozenset[str]], Index] = {}
        self._failures: dict[str, tuple[float, str]] = {}
        self._probed: tuple[Encoder, FactSpace, float] | None = None
        self._unrelated: tuple[Encoder, float] | None = None

    def index(self, connection: StoreReader, places: Sequence[str], shelf: Shelf) -> Index:
        key = (shelf, frozenset(places))
        with self._lock:
            index = Index.load(connection, places, shelf, self._indexes.pop(key, None))
            if len(self._indexes) >= _CACHED_INDEXES:
                del self._indexes[next(iter(self._indexes))]
            self._indexes[key] = index
            return index

    def cross_encoder(self, runtime: Runtime, model: HubModel) -> tuple[CrossEncoder | None, str]:
        """The model, fetched if need be and allowed, or else why it cannot be had. Facts work without it."""
        failed_at, problem = self._failures.get(model.repository, (-math.inf, ""))
        if time.monotonic() - failed_at < _RETRY_SECONDS:
            return None, problem
        try:
            return open_cross_encoder(model, download=runtime.may_download, progress=runtime.progress), ""
        except EncoderError as error:
            self._failures[model.repository] = (time.monotonic(), str(error))
            return None, str(error)

    def space_of(self, encoder: Encoder) -> FactSpace:
        probed, now = self._probed, time.monotonic()
        if not probed or probed[0] is not encoder or now - probed[2] > _RECHECK_SECONDS:
            space = FactSpace(encoder.name, encoder.identity, encoder.embed([PROBE])[0])
            probed = self._probed = (encoder, space, now)
        return probed[1]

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


_memories: WeakKeyDictionary[Runtime, Memory] = WeakKeyDictionary()


def memory(runtime: Runtime) -> Memory:
    return _memories.setdefault(runtime, Memory())


def in_sight(connection: StoreReader, workspace: str) -> list[str]:
    """The workspace that this one falls in, then the global one."""
    known = projects.known_repositories(connection)
    return [known.nearest(workspaces.normalise(workspace), facts.workspaces(connection)), GLOBAL]


def check_space(connection: StoreReader, space: FactSpace) -> None:
    """Refuse an encoder other than the one behind the stored vectors."""
    stored = fact_index.get_space(connection)
    if stored and not (stored.identity == space.identity and same_probe(stored.probe, space.probe)):
        raise EncoderError(
            f"The encoder {space.encoder} is not the model that this store's facts were embedded with "
            f"({stored.encoder}). Run `morrow reembed` to move the store to it, or set the encoder back."
        )
