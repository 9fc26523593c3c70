"""Every lesson's score for one prompt, with what similarity search would have made of it."""

from dataclasses import dataclass

from morrow_tui.common.settings import DEFAULT_BUDGET, Connection, Profile
from morrow_tui.conversation.briefing import Briefer, Reason
from morrow_tui.conversation.told import Told
from morrow_tui.domain import THRESHOLD, Entry
from morrow_tui.lessons.inspection import Inspector
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import Injection

SIMILAR = 0.35
"""The cosine at which similarity search with the built-in encoder did best on evals/fixtures/dev."""


@dataclass(frozen=True)
class Attempt:
    prompt: str = ""
    previous: str = ""
    workspace: str = ""
    profile: Profile = "precise"
    budget: int = DEFAULT_BUDGET
    tagged: bool = False
    """A connection that keeps track of a conversation tags each rule, which takes room."""
    max_bytes: int | None = None


@dataclass(frozen=True)
class Score:
    lesson: Entry
    value: float | None = None
    """None for a paused lesson, and while there is no prompt."""
    cosine: float | None = None
    sent: bool = False
    """Whether it is in the text. Under `complete` that takes no firing."""
    why_not: Reason | None = None

    @property
    def false_friend(self) -> bool:
        """Similarity search would have sent it, and its head does not."""
        return self.value is not None and self.value <= THRESHOLD and (self.cosine or 0.0) > SIMILAR


@dataclass(frozen=True)
class Scoreboard:
    attempt: Attempt
    scores: tuple[Score, ...] = ()
    """Best first, and paused lessons last."""
    injection: Injection = Injection()  # noqa: RUF009
    warnings: tuple[str, ...] = ()


def scoreboard(runtime: Runtime, attempt: Attempt, *, cosine: bool = False, source: str = "") -> Scoreboard:
    """With a `source`, the prompt also goes to the activity feed."""
    entries = runtime.snapshot().in_sight(attempt.workspace)
    paused = [Score(entry) for entry in entries if entry.status == "paused"]
    if not attempt.prompt.strip():
        return Scoreboard(attempt, (*(Score(e) for e in entries if e.status == "live"), *paused))
    briefing = Briefer(runtime).brief(
        attempt.prompt,
        Connection(attempt.profile, attempt.budget),
        source=source,
        history=[{"role": "user", "content": attempt.previous}],
        workspace=attempt.workspace,
        told=Told() if attempt.tagged else None,
        max_bytes=attempt.max_bytes,
        preview=True,
    )
    selection, warnings = briefing.selection, briefing.selection.warnings
    cosines = Inspector(runtime).cosines(attempt.prompt, attempt.workspace) if cosine else {}
    not_sent = briefing.not_sent
    scores = [
        Score(
            selection.live[lesson_id],
            value,
            cosines.get(lesson_id),
            lesson_id not in not_sent,
            not_sent.get(lesson_id),
        )
        for lesson_id, value in (dict.fromkeys(selection.live, 0.0) | dict(selection.scores)).items()
    ]
    scores.sort(key=lambda score: -(score.value or 0))
    if runtime.settings.shadow:
        warnings = ("Shadow mode is on, so this is not sent.", *warnings)
    return Scoreboard(attempt, (*scores, *paused), briefing.injection, warnings)
