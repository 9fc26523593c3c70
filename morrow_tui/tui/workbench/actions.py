"""A typed line read as a call or a reply, and what the guards would do about it."""

from dataclasses import dataclass

from textual.content import Content

from morrow_tui.domain import Effect, GuardExample
from morrow_tui.guards.cases import names_an_action, typed_example
from morrow_tui.guards.verdicts import Verdict
from morrow_tui.morrow import Morrow
from morrow_tui.tui.text import BAD, COOL, GOOD, MUTED, WARN, joined, listed, paragraphs, plain

_LONGEST = 4000
_KINDS = {
    "command": "command",
    "write": "edit",
    "create": "new file",
    "text": "edit",
    "delete": "deletion",
    "read": "read",
    "reply": "reply",
}
_SENTENCES: dict[Effect | None, tuple[str, str]] = {
    "deny": ("■ This {what} would be stopped by {names}.", BAD),
    "ask": ("■ You would be asked before this {what}, because of {names}.", WARN),
    "hold": ("◐ This {what} would be held once, if the model had not been told {names}.", COOL),
    None: ("○ This {what} would go through, with a reminder of {names}.", GOOD),
}
REMARKS: dict[Effect | None, Content] = {
    "deny": plain("■ stops it", BAD),
    "ask": plain("■ asks you", WARN),
    "hold": plain("◐ holds it", COOL),
    None: plain("○ reminds", GOOD),
}


@dataclass(frozen=True)
class TriedCall:
    example: GuardExample
    verdict: Verdict


def as_call(morrow: Morrow, text: str, workspace: str) -> TriedCall | None:
    """None for a line that reads as a prompt and that nothing would stop."""
    if not text.strip() or len(text) > _LONGEST:
        return None
    example = typed_example(text)
    verdict = morrow.guards.try_example(example, workspace)
    return TriedCall(example, verdict) if verdict.stops or names_an_action(text) else None


def call_summary(call: TriedCall, *, shadow: bool) -> Content:
    what, effect = _KINDS[call.example.kind], call.verdict.effect
    if not (findings := call.verdict.findings):
        return plain(f"No lesson would stop this {what}.", "bold")
    said, style = _SENTENCES[effect]
    said = "■ This reply would be sent back once, for {names}." if what == "reply" else said
    names = listed([finding.lesson for finding in findings if finding.effect == effect], limit=60)
    note = plain("Shadow mode would only log that." if shadow else "", MUTED)
    return joined(plain(said.format(what=what, names=names), f"bold {style}"), note, by=" ")


def told_about(call: TriedCall) -> Content:
    return paragraphs(*(finding.reason or finding.lesson.rule for finding in call.verdict.findings))
