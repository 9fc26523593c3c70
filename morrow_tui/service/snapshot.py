"""One revision of the store, in memory, so that no prompt is scored with a mix of two."""

from morrow_tui.common import workspaces
from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.language.terms import stem
from morrow_tui.select.selection import LiveLessons
from morrow_tui.store import lessons, passages, projects, weights
from morrow_tui.store.database import ERASURES, counter
from morrow_tui.store.transactions import StoreReader
from morrow_tui.store.weights import Floats, Space


class Snapshot:
    def __init__(
        self, connection: StoreReader, revision: int, stamp: object, previous: "Snapshot | None"
    ) -> None:
        self.revision, self.stamp = revision, stamp
        self.erasures = counter(connection, ERASURES)
        if previous and previous.erasures != self.erasures:
            stem.cache_clear()  # It holds words of whatever this process has read.
        self.entries = {entry.id: entry for entry in lessons.entries(connection)}
        self.heads = weights.scoring_heads(connection)
        self.workspaces = {entry.workspace for entry in self.entries.values()}
        self.moved = passages.moved_lessons(connection)
        """The lessons whose rules have left their files, and so reach a model only through Morrow."""
        self.repositories = projects.known_repositories(connection)
        kept = previous.space if previous else None
        same_space = kept and kept.key == weights.space_key(connection)
        self.space: Space | None = kept if same_space else weights.get_space(connection)
        self.rule_vectors: dict[str, Floats] = {}
        """By the rule's text, filled on demand."""
        if previous and same_space:
            rules = {entry.rule for entry in self.entries.values()}
            self.rule_vectors = {rule: v for rule, v in previous.rule_vectors.copy().items() if rule in rules}
        self._live: dict[str, LiveLessons] = {}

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
            entries = [entry for entry in self._with_global(home) if entry.status == "live"]
            self._live[home] = LiveLessons(entries, self.heads, self.revision)
        return self._live[home]
