"""One request and its reply, for the proxy and wrapped clients alike."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from morrow_tui.common.errors import StoreError
from morrow_tui.connect.faults import fault_of
from morrow_tui.connect.prompts import Body, Prompts, Route
from morrow_tui.connect.replies import read_reply
from morrow_tui.conversation.relayed import RelayedConversation
from morrow_tui.morrow import Morrow

Status = Literal["injected", "none", "shadow", "failed", "skipped"]
BETAS = "anthropic-beta"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"


@dataclass(frozen=True)
class Amendment:
    status: Status
    body: Body | None = None
    """The request to send instead. None to send the original."""
    selected: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    """Values to add to the request's own, after a comma."""
    exchange: "Exchange | None" = None
    """Wants to hear the reply."""


@dataclass(frozen=True)
class Exchange:
    morrow: Morrow
    source: str
    workspace: str
    route: Route
    prompts: Prompts
    conversation: RelayedConversation
    is_checked: bool
    """Whether any lesson could find fault with the reply."""

    def save(self) -> None:
        # Ollama's generate has no history to repeat, and a count of tokens is never answered.
        if self.route not in ("generate", "count"):
            self.conversation.save()

    def request(self) -> tuple[Body | None, dict[str, str]]:
        """The request with every turn's notes, if any has some, and the headers that it needs."""
        notes = {at: addition.text for at, addition in self.conversation.additions.items() if addition.text}
        body, is_sealed = self.prompts.with_notes(notes), self.prompts.turns[0].sealed
        thinking = body.get("thinking")
        is_thinking = isinstance(thinking, dict) and thinking.get("type") != "disabled"
        if self.route in ("messages", "count") and is_sealed and is_thinking and self.conversation.rewritten:
            # An erasure has broken the signatures. This has Anthropic drop that reasoning rather than refuse.
            binding = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}}
            return body | {"thinking": binding | body["thinking"]}, {BETAS: _BINDING_BETA}
        return body if notes else None, {}

    def hear(self, events: Iterable[Any], *, retry: bool = False) -> Amendment | None:
        """Records any breach. With `retry`, the result is the request to send again. Never raises."""
        try:
            return self._hear(events, retry)
        except Exception as error:
            with suppress(Exception):
                self.morrow.selector.log_fault(self.source, fault_of(error), self.workspace)
            return None

    def _hear(self, events: Iterable[Any], retry: bool) -> Amendment | None:
        reply = read_reply(events)
        hearing = self.morrow.replies.hear(
            reply.text if reply.is_final else "",
            source=self.source,
            workspace=self.workspace,
            fired=self.conversation.fired,
            may_send_back=lambda finding: retry,
        )
        if hearing.sent_back:
            self.conversation.insist([finding.lesson for finding in hearing.sent_back])
            with suppress(StoreError):
                self.save()
            body, headers = self.request()
            return Amendment("injected", body, headers=headers, exchange=self)
        if self.route != "generate":
            self.conversation.note_answer(reply.mark)
        return None
