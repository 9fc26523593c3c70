"""What the proxy and wrapped clients do to a request: add the selected rules, and never stand in its way."""

import ipaddress
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import MIN_BUDGET, PROFILES, Connection, Profile, Settings
from morrow_tui.connect.faults import fault_of
from morrow_tui.connect.prompts import Body, Prompt, Route, find_prompt
from morrow_tui.service.prompts import selector
from morrow_tui.service.prompts.briefing import brief
from morrow_tui.service.runtime import Runtime

_LOCAL_DOMAINS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
_REMEMBERED_TURNS = 256
_QUIET_SECONDS = 300
_FAILED = "Morrow failed, so requests go through without their lessons. "


@dataclass(frozen=True)
class Choices:
    """A profile and budget given as flags or arguments. They win over the settings."""

    profile: Profile | None = None
    budget: int | None = None

    def __post_init__(self) -> None:
        if self.profile not in (None, *PROFILES):
            raise InputError(f"Unknown profile {self.profile!r}. Use {' or '.join(PROFILES)}.")
        if self.budget is not None and (type(self.budget) is not int or self.budget < MIN_BUDGET):
            raise InputError(f"The budget must be a whole number of characters, {MIN_BUDGET} or more.")

    def connection(self, settings: Settings, name: str, default: Profile) -> Connection:
        configured = settings.connection(name, default)
        return Connection(self.profile or configured.profile, self.budget or configured.budget)


@dataclass(frozen=True)
class Amendment:
    status: Literal["injected", "none", "shadow", "failed", "skipped"]
    body: Body | None = None
    """The request to send instead. None to send the original."""
    selected: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


def default_profile(url: str, model: object = "") -> Profile:
    """A model on this machine or its network is taken for a small one, which extra rules would hurt."""
    is_cloud_model = isinstance(model, str) and model.endswith((":cloud", "-cloud"))
    return "generous" if is_cloud_model or _is_hosted(url) else "precise"


@lru_cache(maxsize=16)
def _is_hosted(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith(_LOCAL_DOMAINS)


class Bridge:
    """Safe to share between threads. `name` is the source in the feed, and the connection in the settings."""

    def __init__(self, runtime: Runtime, name: str, choices: Choices, warn: Callable[[str], None]) -> None:
        self._runtime, self._name, self._choices, self._warn = runtime, name, choices, warn
        self._logged_turns: deque[int] = deque(maxlen=_REMEMBERED_TURNS)
        self._reported: dict[str, float] = {}

    def warm_up(self, workspace: str) -> None:
        try:
            brief(self._runtime, "Hello there.", Connection("precise"), source="", workspace=workspace)
        except Exception as error:
            self.report(_FAILED + fault_of(error))

    def amend(self, route: Route, body: object, url: str, workspace: str) -> Amendment:
        try:
            prompt = find_prompt(route, body)
            if prompt is None or not isinstance(body, dict):
                return Amendment("skipped")
            return self._amend(prompt, default_profile(url, body.get("model")), workspace)
        except Exception as error:
            return self.fail(fault_of(error), workspace)

    def fail(self, fault: str, workspace: str) -> Amendment:
        with suppress(Exception):
            selector.log_fault(self._runtime, self._name, fault, workspace)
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

    def _amend(self, prompt: Prompt, default: Profile, workspace: str) -> Amendment:
        # A tool loop sends one turn many times. Each step gets the rules, but the feed shows the turn once.
        turn = hash((workspace, prompt.text, len(prompt.history)))
        repeat = prompt.answered and turn in self._logged_turns
        briefing = brief(
            self._runtime,
            prompt.text,
            self._choices.connection(self._runtime.settings, self._name, default),
            source="" if repeat else self._name,
            history=prompt.history,
            workspace=workspace,
        )
        if not repeat:
            self._logged_turns.append(turn)
        for warning in briefing.selection.warnings:
            self.report(warning)
        selected, injection = tuple(briefing.selection.selected), briefing.injection
        if not injection.text:
            return Amendment("shadow" if briefing.shadow else "none", None, selected, injection.left_out)
        # A wrapped client may itself be talking to the proxy.
        body = None if injection.text in prompt.text else prompt.with_notes(injection.text)
        return Amendment("injected", body, selected, injection.left_out)
