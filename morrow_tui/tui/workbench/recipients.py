"""The connections that Try can stand in for, each with the profile and the budget that it really has."""

from collections.abc import Collection
from dataclasses import dataclass

from morrow_tui.common.settings import Connection, Settings
from morrow_tui.connect.hooks.answers import MAX_CONTEXT_BYTES
from morrow_tui.connect.hooks.hosts import HOSTS


@dataclass(frozen=True)
class Recipient:
    name: str
    title: str
    """As the subject of a sentence."""
    connection: Connection
    hook_bytes: int | None = None


def recipients(settings: Settings, connected: Collection[str]) -> list[Recipient]:
    """The assistants that are connected come first, so the first is the one to start with."""
    hosts = [
        Recipient(name, host.title, settings.connection(name, "complete"), MAX_CONTEXT_BYTES)
        for name, host in HOSTS.items()
    ]
    return [
        *(host for host in hosts if host.name in connected),
        Recipient("hosted", "A hosted model", settings.connection("proxy", "complete")),
        Recipient("local", "A local model", settings.connection("proxy", "precise")),
        *(host for host in hosts if host.name not in connected),
        Recipient("mcp", "An MCP client", settings.connection("mcp", "complete")),
        *(Recipient(name, f"The {name} profile", Connection(name)) for name in ("precise", "generous")),
    ]
