"""What waits for the user's word, most pressing first. The banner shows the first, and Setup lists them all."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from morrow_tui.common.text import counted
from morrow_tui.connect.hooks.setup import HostStatus
from morrow_tui.morrow import Morrow
from morrow_tui.projects.rulefiles.files import files_at
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.setup import connecting, guarding, importing, sharing
from morrow_tui.tui.setup.proposition import Proposition
from morrow_tui.tui.shell import CAUSE
from morrow_tui.upkeep.reembedding import reembed, upgrade_offer
from morrow_tui.upkeep.tasks import decline, is_declined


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
        return bool(self.key) and is_declined(self.key)

    def proposition(self) -> Proposition:
        found = self.load()
        return replace(found, decline=partial(decline, self.key)) if self.key else found


def waiting(morrow: Morrow, workspace: str, assistants: list[HostStatus]) -> Iterator[Notice]:
    own = [entry for entry in morrow.snapshot().in_sight(workspace) if entry.workspace == workspace]
    if changed := morrow.team.notice(workspace):
        yield Notice("Team changes", changed, "Review", partial(sharing.team_changes, morrow, workspace))
    elif not own and (files := rule_files_of(workspace)):
        load = partial(importing.rule_files, morrow, [Path(workspace)])
        yield Notice(
            "This project’s rules",
            f"This project has rules in {files[0].name}.",
            "Import",
            load,
            f"import {workspace}",
        )
    unconnected = not any(map(connecting.is_connected, assistants))
    for assistant in assistants:
        load = partial(connecting.connection, morrow, assistant, workspace)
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


def slow_ones(morrow: Morrow, workspace: str) -> list[Notice]:
    """Those that take a while to work out. They change only with `slow_stamp`."""
    found = []
    if offered := guarding.most_pressing(morrow, workspace):
        found.append(
            Notice("Guards", guarding.headline(offered), "Review", partial(guarding.guards, morrow, offered))
        )
    if offer := upgrade_offer(morrow):
        said = "A newer encoder would miss fewer rules."
        found.append(
            Notice("Encoder", said, "Review", partial(_upgrade, morrow, offer), "upgrade the encoder")
        )
    return found


def _upgrade(morrow: Morrow, offer: str) -> Proposition:
    def accept(job: Job) -> str:
        fitted = reembed(morrow, cause=CAUSE, progress=job.progress)
        return f"Upgraded, and refitted {counted(fitted, 'lesson')}."

    intro = offer.replace("`morrow reembed`", "Upgrading")
    return Proposition(
        "Upgrade the encoder?",
        f"{intro} If one would then fail its gates, nothing changes.",
        (),
        "Upgrade",
        accept,
    )


def slow_stamp(morrow: Morrow, workspace: str) -> object:
    breaches = sum(counts.breached for counts in morrow.tally.counts().values())
    return workspace, morrow.snapshot().revision, morrow.settings, breaches


def rule_files_of(workspace: str) -> list[Path]:
    return files_at(Path(workspace)) if os.path.isabs(workspace) else []
