"""Morrow's answer to an event, in each host's own JSON. No answer says "allow", which would skip the user's consent."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from morrow_tui.common.text import one_line
from morrow_tui.connect.hooks.events import Event
from morrow_tui.selection.injection import placed

MAX_SHOWN = 9000
"""The most characters that a host is sure to show the user at once."""


@dataclass
class HookAnswer:
    context: str = ""
    """For the model."""
    messages: list[str] = field(default_factory=list)
    """For the user, a line each."""
    decision: Literal["deny", "ask", "retry"] | None = None
    reason: str = ""


def render(event: Event, answer: HookAnswer) -> bytes:
    """It ends with its only line feed, which tells the client that it is complete."""
    lines = [one_line(message, MAX_SHOWN) for message in answer.messages]
    write = {"gemini": _gemini, "copilot": _copilot, "cursor": _cursor, "vscode": _vs_code}
    output = write.get(event.host.name, _claude)(event, answer, "\n".join(lines))
    # Copilot shows the user no field of an answer, but does show such lines before it.
    shown = [{"type": "progress", "message": line} for line in lines if event.in_copilot]
    return ("\r".join(map(json.dumps, [*shown, _filled(output)])) + "\n").encode()


def _claude(event: Event, answer: HookAnswer, message: str) -> dict[str, Any]:
    """Codex's too, which refuses keys that it does not know."""
    if answer.decision == "retry":
        return {"decision": "block", "reason": answer.reason, "systemMessage": message}
    specific = _filled({**_permission(answer), "additionalContext": answer.context})
    return {
        "hookSpecificOutput": specific and {"hookEventName": event.name, **specific},
        "systemMessage": message,
    }


def _gemini(event: Event, answer: HookAnswer, message: str) -> dict[str, Any]:
    if answer.decision == "ask":  # Its question shows the message, and not the reason.
        return {
            "decision": "ask",
            "reason": answer.reason,
            "systemMessage": f"{answer.reason}\n{message}".strip(),
        }
    if answer.decision:
        return {"decision": "deny", "reason": answer.reason, "systemMessage": message}
    return _claude(event, answer, message)


def _copilot(event: Event, answer: HookAnswer, message: str) -> dict[str, Any]:
    if answer.decision == "retry":
        return {"decision": "block", "reason": answer.reason}
    if event.for_model is not None:
        return {"modifiedTransformedPrompt": answer.context and placed(event.for_model, answer.context)}
    return {**_permission(answer), "additionalContext": answer.context}


def _cursor(event: Event, answer: HookAnswer, message: str) -> dict[str, Any]:
    if answer.decision == "retry":
        return {"followup_message": answer.reason}
    if answer.decision:
        return {
            "permission": answer.decision,
            "agent_message": answer.reason,
            "user_message": message or answer.reason,
        }
    return {"additional_context": answer.context}


def _vs_code(event: Event, answer: HookAnswer, message: str) -> dict[str, Any]:
    if answer.decision == "retry":
        specific = {"hookEventName": event.name, "decision": "block", "reason": answer.reason}
        return {"hookSpecificOutput": specific, "systemMessage": message}
    # It shows a refusal's reason to the user only.
    context = answer.reason if answer.decision == "deny" else answer.context
    return _claude(event, HookAnswer(context, [], answer.decision, answer.reason), message)


def _permission(answer: HookAnswer) -> dict[str, Any]:
    return {"permissionDecision": answer.decision, "permissionDecisionReason": answer.reason}


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
