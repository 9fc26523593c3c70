"""The connections that Try can stand in for, each with the profile and the budget that it really has."""

from collections.abc import Collection
from dataclasses import dataclass

from morrow_tui.assistants.hosts import HOSTS, MAX_CONTEXT_BYTES
from morrow_tui.common.settings import Connection, Settings
from morrow_tui.conversation.scoreboard import Attempt


@dataclass(frozen=True)
class Recipient:
    name: str
    title: str
    """As the subject of a sentence."""
    connection: Connection
    tagged: bool = False
    max_bytes: int | None = None

    def attempt(self, prompt: str, previous: str, workspace: str) -> Attempt:
        profile, budget = self.connection.profile, self.connection.budget
        return Attempt(prompt, previous, workspace, profile, budget, self.tagged, self.max_bytes)


def recipients(settings: Settings, connected: Collection[str]) -> list[Recipient]:
    """The assistants that are connected come first, so the first is the one to start with."""
    hosts = [
        Recipient(name, host.title, settings.connection(name, "complete"), True, MAX_CONTEXT_BYTES)
        for name, host in HOSTS.items()
    ]
    hosted, local = settings.connection("proxy", "complete"), settings.connection("proxy", "precise")
    return [
        *(host for host in hosts if host.name in connected),
        Recipient("hosted", "A hosted model", hosted, hosted.profile == "complete"),
        Recipient("local", "A local model", local, local.profile == "complete"),
        *(host for host in hosts if host.name not in connected),
        Recipient("mcp", "An MCP client", settings.connection("mcp", "complete")),
        *(Recipient(name, f"The {name} profile", Connection(name)) for name in ("precise", "generous")),
    ]
