"""Listing, connecting and disconnecting assistants, for the command line and the app alike."""

import os
import shlex
import shutil
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from morrow_tui.assistants import registering
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.assistants.settings_files import SettingsChange
from morrow_tui.connect.hooks import launching
from morrow_tui.morrow import Morrow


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
        outdated = registering.is_outdated(host, str(project.absolute()) if project else "")
        found.append(HostStatus(host.name, host.title, installed, bool(own), bool(projects), outdated))
    return found


def health(project: Path) -> list[tuple[bool, str]]:
    """For each connected assistant, whether its entries can still run, and a line that says so."""
    lines = []
    for status in (found for found in assistants(project) if found.connected or found.in_project):
        host, again = (
            HOSTS[status.name],
            f"morrow connect {status.name}{'' if status.connected else ' --project .'}",
        )
        commands = {*registering.registered(host).values(), *registering.registered(host, project).values()}
        if gone := next(filter(None, map(_missing_program, commands)), None):
            lines.append((False, f"{host.title} runs {gone}, which is gone. Run `{again}`."))
        else:
            lacking = f", but not for every event. Run `{again}`." if status.outdated else ""
            lines.append((True, f"{host.title} is connected{lacking}"))
    return lines


def _missing_program(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        return ""
    programs = takewhile(lambda word: word != "hook", words)
    return next((word for word in programs if os.path.isabs(word) and not os.path.exists(word)), "")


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
    with Morrow(db).store.write():
        pass  # A hook keeps nothing of a conversation until there is a store.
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
