"""The one selector behind every front end and bridge."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import PROFILES, Profile
from morrow_tui.domain import GLOBAL, ActivityRow
from morrow_tui.language.foreign import looks_foreign
from morrow_tui.models.encoders.specs import ENGLISH_ONLY
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import without_injections
from morrow_tui.selection.live import Selection, previous_turn

if TYPE_CHECKING:
    from morrow_tui.selection.scoring import Reading
    from morrow_tui.store.weights import Space

History = Sequence[Mapping[str, Any]]
FOREIGN_LANGUAGE = (
    "This prompt does not look like English, the only language that the built-in encoder covers, "
    "so lessons may be missed. `morrow reembed --encoder multilingual` moves to one that covers 50 languages."
)
_LOGGED_RUNNERS_UP = 5


class Selector:
    """`morrow.selector`: scores a prompt under every live head in sight, and logs it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def select(
        self,
        prompt: str,
        *,
        history: History = (),
        profile: Profile = "precise",
        workspace: str = GLOBAL,
        source: str = "",
        shadow: bool = False,
        conversation: str = "",
    ) -> Selection:
        """Score a prompt. With a `source` (`app`, `proxy`, a host's name) it also goes to the activity feed."""
        if profile not in PROFILES:
            raise InputError(f"Unknown profile {profile!r}. Use {' or '.join(PROFILES)}.")
        snapshot = self._runtime.snapshot()
        live = snapshot.live(workspace)
        prompt, previous = without_injections(prompt), previous_turn(history)
        reading, warnings = None, []
        if live.needs_encoder and snapshot.space:
            reading = self.read(snapshot.space, prompt, previous)
            if self._runtime.settings.encoder in ENGLISH_ONLY and looks_foreign(prompt):
                warnings.append(FOREIGN_LANGUAGE)
        selection = live.select(reading, profile, warnings)
        if source:
            mattered = reading and any(view.kind == "follow-up" for view in reading.views)
            self.log(
                selection,
                prompt,
                source,
                previous if mattered else "",
                workspace,
                shadow=shadow,
                conversation=conversation,
            )
        return selection

    def read(self, space: "Space", prompt: str, previous: str = "") -> "Reading":
        from morrow_tui.selection.scoring import read_prompts

        return read_prompts([(prompt, previous)], self._runtime.encoder_for(space).embed, space)

    def log(
        self,
        selection: Selection,
        prompt: str,
        source: str,
        previous: str = "",
        workspace: str = GLOBAL,
        *,
        shadow: bool = False,
        conversation: str = "",
    ) -> None:
        best = islice(selection.scores.items(), len(selection.rules) + _LOGGED_RUNNERS_UP)
        scores = {selection.live[lesson_id].tag: round(score, 4) for lesson_id, score in best}
        tags = [rule.tag for rule in selection.rules]
        place = workspaces.normalise(workspace)
        self._record(
            ActivityRow(
                source,
                place,
                selection.profile,
                selection.revision,
                scores,
                tags,
                shadow,
                "",
                prompt,
                previous,
                conversation=conversation,
            ),
        )

    def log_fault(self, source: str, fault: str, workspace: str = GLOBAL) -> None:
        """Note that a prompt went through without its lessons."""
        self._record(ActivityRow(source, workspaces.normalise(workspace), "", 0, {}, [], fault=fault))

    def _record(self, row: ActivityRow) -> None:
        settings = self._runtime.settings
        # A missing store reads as empty, and reading it must leave nothing behind.
        if self._runtime.store.path.exists():
            self._runtime.log.record(
                row, keep_prompt=settings.activity, days=settings.activity_days, rows=settings.activity_rows
            )
