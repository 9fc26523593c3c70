"""What waits for the user's word, most pressing first. The banner shows the first, and Setup lists them all."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from morrow_tui.common.text import counted
from morrow_tui.connect.hooks.assistants import HostStatus
from morrow_tui.rulefiles.locations import files_at
from morrow_tui.service.guards import recording
from morrow_tui.service.maintenance import declined, encoder_change
from morrow_tui.service.projects import team
from morrow_tui.service.runtime import Runtime
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.setup import connecting, guarding, importing, sharing
from morrow_tui.tui.setup.proposition import Proposition
from morrow_tui.tui.shell import CAUSE


@dataclass(frozen=True)
class Notice:
    name: str
    headline: str
    verb: str
    load: Callable[[], Proposition]
    key: str = ""
    """Under which a no is remembered. Without one, the proposition takes its own no."""

    @property
    def is_declined(self) -> bool:
        return bool(self.key) and declined.is_declined(self.key)

    def proposition(self) -> Proposition:
        found = self.load()
        return replace(found, decline=partial(declined.decline, self.key)) if self.key else found


def waiting(runtime: Runtime, workspace: str, assistants: list[HostStatus]) -> Iterator[Notice]:
    own = [entry for entry in runtime.snapshot().in_sight(workspace) if entry.workspace == workspace]
    if changed := team.notice(runtime, workspace):
        yield Notice("Team changes", changed, "Review", partial(sharing.team_changes, runtime, workspace))
    elif not own and (files := rule_files_of(workspace)):
        load = partial(importing.rule_files, runtime, [Path(workspace)])
        yield Notice(
            "This project’s rules",
            f"This project has rules in {files[0].name}.",
            "Import",
            load,
            f"import {workspace}",
        )
    unconnected = not any(map(connecting.is_connected, assistants))
    for assistant in assistants:
        load = partial(connecting.connection, runtime, assistant, workspace)
        if assistant.outdated:
            said = f"{assistant.title} lacks some of Morrow's hooks."
            yield Notice(assistant.title, said, "Update", load, f"update {assistant.name}")
        elif assistant.installed and unconnected:
            yield Notice(
                assistant.title,
                f"{assistant.title} does not get your lessons yet.",
                "Connect",
                load,
                f"connect {assistant.name}",
            )


def slow_ones(runtime: Runtime, workspace: str) -> list[Notice]:
    """Those that take a while to work out. They change only with `slow_stamp`."""
    found = []
    if offered := guarding.most_pressing(runtime, workspace):
        found.append(
            Notice("Guards", guarding.headline(offered), "Review", partial(guarding.guards, runtime, offered))
        )
    if offer := encoder_change.upgrade_offer(runtime):
        said = "A newer encoder would miss fewer rules."
        found.append(
            Notice("Encoder", said, "Review", partial(_upgrade, runtime, offer), "upgrade the encoder")
        )
    return found


def _upgrade(runtime: Runtime, offer: str) -> Proposition:
    def accept(job: Job) -> str:
        fitted = encoder_change.reembed(runtime, cause=CAUSE, progress=job.progress)
        return f"Upgraded, and refitted {counted(fitted, 'lesson')}."

    intro = offer.replace("`morrow reembed`", "Upgrading")
    return Proposition(
        "Upgrade the encoder?",
        f"{intro} If one would then fail its gates, nothing changes.",
        (),
        "Upgrade",
        accept,
    )


def slow_stamp(runtime: Runtime, workspace: str) -> object:
    breaches = sum(counts.breached for counts in recording.counts(runtime).values())
    return workspace, runtime.snapshot().revision, runtime.settings, breaches


def rule_files_of(workspace: str) -> list[Path]:
    return files_at(Path(workspace)) if os.path.isabs(workspace) else []
