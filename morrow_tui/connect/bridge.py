"""What the proxy and wrapped clients do to a request and its reply: add the rules, and never stand in the way."""

import ipaddress
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import urlsplit

from morrow_tui.common.errors import InputError, StoreError, fault_of
from morrow_tui.common.settings import MIN_BUDGET, PROFILES, Connection, Profile, Settings
from morrow_tui.connect.wire import Body, Prompts, Route, find_prompts, read_reply
from morrow_tui.conversation.relayed import RelayedConversation
from morrow_tui.models.endpoints import is_cloud
from morrow_tui.morrow import Morrow

Status = Literal["injected", "none", "shadow", "failed", "skipped"]
BETAS = "anthropic-beta"
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_LOCAL_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
_QUIET_SECONDS = 300
_FAILED = "Morrow failed, so requests go through without their lessons. "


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


@dataclass(frozen=True)
class Choices:
    """What was given as flags or arguments. It wins over the settings."""

    profile: Profile | None = None
    budget: int | None = None
    retry: bool = False
    """Whether a reply that breaks a check is asked for once more."""

    def __post_init__(self) -> None:
        if self.profile not in (None, *PROFILES):
            raise InputError(f"Unknown profile {self.profile!r}. Use {', '.join(PROFILES)}.")
        if self.budget is not None and (type(self.budget) is not int or self.budget < MIN_BUDGET):
            raise InputError(f"The budget must be a whole number of characters, {MIN_BUDGET} or more.")

    def connection(self, settings: Settings, name: str, default: Profile) -> Connection:
        configured = settings.connection(name, default)
        return Connection(self.profile or configured.profile, self.budget or configured.budget)


def default_profile(url: str, model: object = "") -> Profile:
    """A model on this machine or its network is taken for a small one, which extra rules would hurt."""
    return "complete" if is_cloud(str(model)) or _is_hosted(url) else "precise"


def _is_continued(body: Body) -> bool:
    return bool(body.get("previous_response_id") or body.get("conversation"))


@lru_cache(maxsize=16)
def _is_hosted(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith(_LOCAL_DOMAINS)


class Bridge:
    """Safe to share between threads. `name` is the source in the feed, and the connection in the settings."""

    def __init__(self, morrow: Morrow, name: str, choices: Choices, warn: Callable[[str], None]) -> None:
        self._morrow, self._name, self._choices, self._warn = morrow, name, choices, warn
        self._reported: dict[str, float] = {}

    def warm_up(self, workspace: str) -> None:
        try:
            self._morrow.briefer.brief("Hello there.", Connection("precise"), source="", workspace=workspace)
        except Exception as error:
            self.report(_FAILED + fault_of(error))

    def amend(
        self, route: Route, body: object, url: str, workspace: str, given_up: threading.Event | None = None
    ) -> Amendment:
        """Once `given_up` is set, the newest turn gets only the rules that need no selecting."""
        try:
            prompts = find_prompts(route, body)
            if prompts is None or not isinstance(body, dict):
                return Amendment("skipped")
            conversation = RelayedConversation(self._morrow, prompts.turns, workspace)
            lessons = self._morrow.snapshot().live(workspace).entries.values()
            is_checked = any(guard.kind == "reply" for lesson in lessons for guard in lesson.guards)
            exchange = Exchange(self._morrow, self._name, workspace, route, prompts, conversation, is_checked)
            return self._amend(exchange, body, url, given_up or threading.Event())
        except Exception as error:
            return self.fail(fault_of(error), workspace)

    def fail(self, fault: str, workspace: str) -> Amendment:
        with suppress(Exception):
            self._morrow.selector.log_fault(self._name, fault, workspace)
        self.report(_FAILED + fault)
        return Amendment("failed")

    def report(self, text: str) -> None:
        """Tell the user, though not again at every request."""
        now = time.monotonic()
        self._reported = {said: at for said, at in self._reported.copy().items() if now - at < _QUIET_SECONDS}
        if text not in self._reported:
            self._reported[text] = now
            with suppress(OSError):  # The terminal may be gone.
                self._warn(text)

    def _amend(self, exchange: Exchange, body: Body, url: str, given_up: threading.Event) -> Amendment:
        conversation, counting = exchange.conversation, exchange.route == "count"
        briefing, failed, connection = None, given_up.is_set(), self._connection(body, url)
        if problem := self._morrow.settings_problem:
            self.report(problem)
        if not failed:
            try:
                briefing = conversation.extend(
                    connection, "" if counting else self._name, continued=_is_continued(body)
                )
            except Exception as error:
                self.fail(fault_of(error), exchange.workspace)
                failed = True
            if given_up.is_set():
                return Amendment("failed")  # The request has gone without this, so it must not be remembered.
        if failed:
            conversation.fall_back(connection)
        for warning in briefing.selection.warnings if briefing else ():
            self.report(warning)
        selected, left_out = tuple(conversation.selected), briefing.injection.left_out if briefing else ()
        try:
            exchange.save()
        except StoreError as error:
            self.report(f"Morrow cannot remember what it added, so later requests may miss a cache. {error}")
        status: Status = "failed" if failed else "injected" if conversation.has_notes else "none"
        request, headers = exchange.request()
        if self._morrow.settings.shadow:
            status, request, headers = "failed" if failed else "shadow", None, {}
        return Amendment(status, request, selected, left_out, headers, None if counting else exchange)

    def _connection(self, body: Body, url: str) -> Connection:
        default = default_profile(url, body.get("model"))
        if default == "complete" and _is_continued(body):
            default = "generous"  # The server keeps the earlier turns, and the standing rules with them.
        return self._choices.connection(self._morrow.settings, self._name, default)
