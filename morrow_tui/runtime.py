"""What one process holds open: the store, the encoder and the caches that hang on them."""

import os
import threading
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from morrow_tui.common import workspaces
from morrow_tui.common.errors import EncoderError
from morrow_tui.common.paths import settings_path, store_path
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.settings import Settings, read_settings
from morrow_tui.domain import GLOBAL, Entry, live_in
from morrow_tui.language.terms import stem
from morrow_tui.selection.live import LiveLessons
from morrow_tui.store import audit, heads, lessons, passages, projects
from morrow_tui.store.activity import ActivityLog
from morrow_tui.store.database import ERASURES, LESSONS, Store, counter, state_of
from morrow_tui.store.transactions import StoreReader

# Vectors and weights are imported where they are used, so that a process that only judges calls needs no NumPy.
if TYPE_CHECKING:
    from morrow_tui.models.encoder import Encoder, Vectors
    from morrow_tui.store.weights import Head, Space

_RECHECK_SECONDS = 30
_REMEMBERED_VECTORS = 2000


class Runtime:
    """Cheap to make, and safe to share between threads. Everything slow loads on first use."""

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        *,
        settings: Settings | None = None,
        download: bool = True,
        progress: Progress = no_progress,
    ) -> None:
        """Without `settings`, the settings file is followed as it changes."""
        self.store = Store(store_path(db))
        self.log = ActivityLog(self.store.path)
        self.progress = progress
        self.may_download = download
        self._fixed_settings = settings
        self._settings_path = settings_path()
        self._settings: tuple[object, tuple[Settings, str]] | None = None
        self._encoders: tuple[object, dict[str, Encoder]] = (None, {})
        self._verified: tuple[Encoder, str, float] | None = None
        self._snapshot: Snapshot | None = None
        self._snapshot_fingerprint: object = None
        self._state: tuple[object, int] = (None, 0)
        self._encoder_lock, self._snapshot_lock = threading.Lock(), threading.Lock()

    @property
    def settings(self) -> Settings:
        """Never fails: what cannot be read has a safe value, and `settings_problem` says so."""
        return self._read_settings()[0]

    @property
    def settings_problem(self) -> str:
        """What is wrong with the settings file, with its line and the way out. Empty if nothing is."""
        return self._read_settings()[1]

    def _read_settings(self) -> tuple[Settings, str]:
        if self._fixed_settings is not None:
            return self._fixed_settings, ""
        try:
            status = self._settings_path.stat()
            stamp: object = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
        except OSError:
            stamp = None
        if self._settings is None or self._settings[0] != stamp:
            self._settings = (stamp, read_settings(self._settings_path))
        return self._settings[1]

    def changes(self) -> int:
        """Differs after every write to the store, by any process, and after the store is replaced."""
        fingerprint, (known, state) = self.store.fingerprint(), self._state
        if fingerprint is None or fingerprint != known:
            with self.store.read() as connection:
                state = state_of(connection)
            self._state = (fingerprint, state)
        return state

    def snapshot(self) -> "Snapshot":
        """The lessons and heads of the store's current revision."""
        with self._snapshot_lock:
            fingerprint = self.store.fingerprint()
            if self._snapshot is None or fingerprint is None or fingerprint != self._snapshot_fingerprint:
                with self.store.read() as connection:
                    revision = counter(connection, LESSONS)
                    # The time of the last event tells a store from a backup that has reached the same revision.
                    stamp = (revision, audit.last_time(connection))
                    if self._snapshot is None or self._snapshot.stamp != stamp:
                        self._snapshot = Snapshot(connection, revision, stamp, self._snapshot)
                self._snapshot_fingerprint = fingerprint
            return self._snapshot

    def erasures(self) -> int:
        """Moves whenever any process erases something or restores the store: text kept in memory must then go."""
        return self.snapshot().erasures

    def encoder(self) -> "Encoder":
        """The encoder that the settings name, in the edition that the store's heads were fitted with."""
        space = self.snapshot().space
        return self.open_encoder(space.identity if space else "")

    def fact_encoder(self) -> "Encoder":
        """The same for the store's facts."""
        from morrow_tui.models.encoders.specs import part_for_facts
        from morrow_tui.store import fact_index

        with self.store.read() as connection:
            space = fact_index.get_space(connection)
        return part_for_facts(self.open_encoder(space.identity) if space else self.encoder())

    def has_encoder(self) -> bool:
        """Whether it can be opened without a download."""
        from morrow_tui.models.encoders.specs import missing_files

        space = self.snapshot().space_row
        return not missing_files(self.settings.encoder, space.identity if space else "")

    def open_encoder(self, stored_identity: str = "") -> "Encoder":
        """The encoder that the settings name, whether or not the store was built with it."""
        from morrow_tui.models.encoders.specs import open_encoder

        settings = self.settings
        spec = (settings.encoder, settings.ollama_host, settings.openai_base_url)
        with self._encoder_lock:
            if self._encoders[0] != spec:
                self._encoders = (spec, {})
            opened = self._encoders[1]
            if stored_identity not in opened:
                opened[stored_identity] = open_encoder(
                    settings,
                    download=self.may_download,
                    progress=self.progress,
                    stored_identity=stored_identity,
                )
            return opened[stored_identity]

    def encoder_for(self, space: "Space") -> "Encoder":
        """The encoder, once it has proved to be the one behind the stored vectors."""
        from morrow_tui.models.encoder import PROBE, same_probe
        from morrow_tui.store.weights import RECIPES

        encoder, now = self.open_encoder(space.identity), time.monotonic()
        last = self._verified
        if last and last[0] is encoder and last[1] == space.key and now - last[2] < _RECHECK_SECONDS:
            return encoder
        if encoder.identity != space.identity or not same_probe(encoder.embed([PROBE])[0], space.probe):
            raise EncoderError(
                f"The encoder {encoder.name} is not the model that this store was built with ({space.encoder}). "
                "Run `morrow reembed` to move the store to it, or set the encoder back."
            )
        if space.recipe not in RECIPES:
            raise EncoderError(
                "This store's heads come from another version of Morrow. Run `morrow reembed`."
            )
        self._verified = (encoder, space.key, now)
        return encoder

    def embed(self, texts: Sequence[str]) -> "Vectors":
        """Vectors that can be compared with the stored ones. The latest are remembered until the next erasure."""
        import numpy as np

        snapshot = self.snapshot()
        encoder = self.encoder_for(snapshot.space) if snapshot.space else self.encoder()
        known = snapshot.vectors
        found = {text: known.get((encoder.identity, text)) for text in texts}
        if new := [text for text, vector in found.items() if vector is None]:
            if len(known) > _REMEMBERED_VECTORS:
                known.clear()
            for at, (text, vector) in enumerate(zip(new, encoder.embed(new), strict=True)):
                found[text] = vector
                if at < _REMEMBERED_VECTORS:
                    known[encoder.identity, text] = vector.copy()
        return np.array([found[text] for text in texts], dtype=np.float32)

    def keep_spare(self) -> None:
        """Called where lessons have only changed their folder."""

    def lessons_changed(self) -> list[str]:
        """Called after every change to a lesson. Returns why a file that mirrors them could not be written."""
        return []

    def close(self) -> None:
        self.log.close()


class Snapshot:
    def __init__(
        self, connection: StoreReader, revision: int, stamp: object, previous: "Snapshot | None"
    ) -> None:
        self.revision, self.stamp = revision, stamp
        self.erasures = counter(connection, ERASURES)
        if previous and previous.erasures != self.erasures:
            stem.cache_clear()  # It holds words of whatever this process has read.
        self.entries = {entry.id: entry for entry in lessons.entries(connection)}
        self._head_rows = heads.scoring_rows(connection)
        self.workspaces = {entry.workspace for entry in self.entries.values()}
        self.moved = passages.moved_lessons(connection)
        """The lessons whose rules have left their files, and so reach a model only through Morrow."""
        self.rule_files = passages.paths(connection)
        """The paths that lessons were imported from."""
        self.repositories = projects.known_repositories(connection)
        self.space_key = heads.space_key(connection)
        same_space = previous if previous and previous.space_key == self.space_key else None
        self.space_row: heads.SpaceRow | None = (
            same_space.space_row if same_space else heads.space_row(connection)
        )
        self._space: Space | None = same_space._space if same_space else None
        self.vectors: dict[tuple[str, str], Vectors] = {}
        """By the encoder's identity and the text."""
        if previous and previous.erasures == self.erasures:
            self.vectors = previous.vectors
        self.rule_vectors: dict[str, Vectors] = {}
        """By the rule's text, filled on demand."""
        if same_space:
            rules = {entry.rule for entry in self.entries.values()}
            self.rule_vectors = {
                rule: v for rule, v in same_space.rule_vectors.copy().items() if rule in rules
            }
        self._live: dict[str, LiveLessons] = {}

    @property
    def space(self) -> "Space | None":
        if self.space_row and not self._space:
            from morrow_tui.store.weights import space_from

            self._space = space_from(self.space_row)
        return self._space

    @cached_property
    def heads(self) -> "dict[str, Head]":
        from morrow_tui.store.weights import head_from

        return {lesson_id: head_from(row) for lesson_id, row in self._head_rows.items()}

    def home_of(self, workspace: str) -> str:
        """The workspace with lessons that this one falls in, or the global one."""
        return self.repositories.nearest(workspaces.normalise(workspace), self.workspaces)

    def in_sight(self, workspace: str) -> list[Entry]:
        """The global lessons, and those of the workspace that this one falls in."""
        return self._with_global(self.home_of(workspace))

    def _with_global(self, home: str) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.workspace in (GLOBAL, home)]

    def live(self, workspace: str) -> LiveLessons:
        home = self.home_of(workspace)
        if home not in self._live:
            entries = live_in(self.entries.values(), home)
            self._live[home] = LiveLessons(entries, self._head_rows, self.revision)
        return self._live[home]
