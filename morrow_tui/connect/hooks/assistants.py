"""Listing, connecting and disconnecting assistants, for the command line and the app alike."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from morrow_tui.connect.hooks import launching, registering
from morrow_tui.connect.hooks.hosts import HOSTS
from morrow_tui.connect.hooks.settings_files import SettingsChange


@dataclass(frozen=True)
class HostStatus:
    name: str
    title: str
    installed: bool
    connected: bool
    """In the user's own settings."""
    in_project: bool
    outdated: bool
    """Its entries lack some events, which connecting again adds."""


def assistants(project: Path | None = None) -> list[HostStatus]:
    found = []
    for host in HOSTS.values():
        own, projects = registering.registered(host), registering.registered(host, project) if project else {}
        installed = bool(shutil.which(host.program)) or host.own_folder().is_dir()
        outdated = bool(own or projects) and bool(host.matchers.keys() - own.keys() - projects.keys())
        found.append(HostStatus(host.name, host.title, installed, bool(own), bool(projects), outdated))
    return found


def plan_connect(
    name: str, db: str | None = None, project: Path | None = None, workspace: str = ""
) -> SettingsChange:
    host = HOSTS[name]
    return registering.plan_connect(host, registering.hook_command(host, db, workspace), project)


def plan_disconnect(name: str, project: Path | None = None) -> SettingsChange:
    return registering.plan_disconnect(HOSTS[name], project)


def connect(name: str, change: SettingsChange, db: str | None = None) -> str:
    """Make a planned change, and return what to tell the user."""
    host = HOSTS[name]
    if change.needed:
        registering.connect(host, change)
    launching.stop_warm_process(db or "")  # The next one picks up a new environment.
    if not change.needed:
        return f"{host.title} is connected already, in {change.path}."
    return f"Connected {host.title}. {host.next_step}"


def disconnect(name: str, change: SettingsChange, db: str | None = None) -> str:
    host = HOSTS[name]
    if not change.needed:
        return f"{host.title} is not connected in {change.path}."
    change.apply()
    launching.stop_warm_process(db or "")
    return f"Disconnected {host.title}. Your lessons are kept."
