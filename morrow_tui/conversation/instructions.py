"""Rules as text to paste, for assistants that Morrow cannot connect to."""

from dataclasses import dataclass

from morrow_tui.activity import Activity
from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import MIN_BUDGET
from morrow_tui.common.text import counted, one_line
from morrow_tui.conversation.briefing import Briefer
from morrow_tui.domain import GLOBAL, Entry
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import placed, rule_text

_OPENING = "My standing preferences. Follow each only where it applies, and do not mention them."
_CONNECTION = "clipboard"


@dataclass(frozen=True)
class PasteTarget:
    name: str
    limit: int
    """In characters. Where a maker states none, or one for each plan, this is one that all accept."""
    place: str


TARGETS = {
    "chatgpt": PasteTarget("ChatGPT", 1500, "Settings > Personalization > Custom instructions"),
    "chatgpt-project": PasteTarget("A ChatGPT project", 8000, "the project's Instructions"),
    "claude": PasteTarget("Claude.ai", 1500, "Settings > Profile, under your preferences"),
    "claude-project": PasteTarget("A Claude.ai project", 8000, "the project's Instructions"),
}


@dataclass(frozen=True)
class Pasteable:
    text: str
    included: tuple[Entry, ...]
    left_out: tuple[Entry, ...]
    limit: int
    """The characters that the rules had to fit in."""

    @property
    def summary(self) -> str:
        said = f"{counted(len(self.included), 'rule')}, {counted(len(self.text), 'character')}."
        if not self.left_out:
            return said
        names = "; ".join(f"“{one_line(rule.rule, 50)}”" for rule in self.left_out[:3])
        more = f" and {len(self.left_out) - 3} more" if len(self.left_out) > 3 else ""
        return f"{said} Did not fit in {self.limit:,}: {names}{more}."


def custom_instructions(
    runtime: Runtime, workspace: str = GLOBAL, target: str = "chatgpt", *, limit: int | None = None
) -> Pasteable:
    """The live rules, whole. Always-on ones get room first, then the project's, then the most used."""
    if target not in TARGETS:
        raise InputError(f"Unknown assistant {target!r}. Use one of {', '.join(TARGETS)}.")
    if (limit := TARGETS[target].limit if limit is None else limit) < MIN_BUDGET:
        raise InputError(f"The limit must be {MIN_BUDGET} characters or more.")
    firings = Activity(runtime).firings()

    def precedence(rule: Entry) -> tuple[bool, bool, int, float]:
        used = firings[rule.id].count if rule.id in firings else 0
        return not rule.always, not rule.workspace, -used, rule.created

    live = sorted((e for e in runtime.snapshot().in_sight(workspace) if e.status == "live"), key=precedence)
    text, included, left_out = _OPENING, [], []
    for rule in live:
        if _length(longer := f"{text}\n- {rule_text(rule)}") <= limit:
            text = longer
            included.append(rule)
        else:
            left_out.append(rule)
    return Pasteable(text if included else "", tuple(included), tuple(left_out), limit)


def prompt_with_rules(runtime: Runtime, prompt: str, workspace: str = GLOBAL) -> Pasteable:
    """A prompt as a connected assistant would get it at the start of a conversation."""
    if not prompt.strip():
        raise InputError("Type the prompt first.")
    connection = runtime.settings.connection(_CONNECTION, "complete")
    briefing = Briefer(runtime).brief(
        prompt, connection, source=_CONNECTION, workspace=workspace, preview=True
    )
    left_out = tuple(briefing.selection.live[lesson_id] for lesson_id in briefing.injection.left_out)
    text = placed(prompt, briefing.injection.text)
    return Pasteable(text, tuple(briefing.sent), left_out, connection.budget)


def _length(text: str) -> int:
    """As the strictest web form counts: an emoji is two, and so is a line break."""
    return len(text.encode("utf-16-le")) // 2 + text.count("\n")
