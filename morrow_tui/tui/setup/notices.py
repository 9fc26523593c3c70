"""What waits for the user's word, most pressing first. The banner shows the first, and Setup lists them all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from morrow_tui.common.text import counted
from morrow_tui.connect.hooks.setup import HostStatus
from morrow_tui.lessons.guarding import BREACHES, Offer
from morrow_tui.morrow import Morrow
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.pickers import with_writer
from morrow_tui.tui.setup import connecting, importing, sharing
from morrow_tui.tui.setup.proposition import Proposition, bullets, propose
from morrow_tui.tui.shell import CAUSE, Done, Shell
from morrow_tui.tui.text import MUTED, WARN, line, lines, plain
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
    needs_writer: bool = False

    @property
    def is_declined(self) -> bool:
        return bool(self.key) and is_declined(self.key)

    def open(self, shell: Shell) -> None:
        if self.needs_writer:
            with_writer(shell, partial(propose, shell, self._proposition))
        else:
            propose(shell, self._proposition)

    def _proposition(self) -> Proposition:
        found = self.load()

        def for_good() -> None:
            decline(self.key)
            if found.decline:
                found.decline()

        return replace(found, decline=for_good) if self.key else found


def waiting(
    morrow: Morrow, workspace: str, assistants: list[HostStatus], *, has_questions: bool
) -> Iterator[Notice]:
    own = [entry for entry in morrow.snapshot().in_sight(workspace) if entry.workspace == workspace]
    if changed := morrow.team.notice(workspace):
        yield Notice("Team changes", changed, "review", partial(sharing.team_changes, morrow, workspace))
    elif not own and (files := morrow.rule_files.found(workspace)):
        load = partial(importing.rule_files, morrow, [workspace])
        yield Notice(
            "This project’s rules",
            f"This project has rules in {files[0].name}.",
            "import",
            load,
            f"import {workspace}",
            needs_writer=True,
        )
    if changed := morrow.rule_files.notice(workspace):
        yield Notice("Rule file changes", changed, "review", partial(_changed_rules, morrow, workspace))
    if asked := morrow.memory.doubts() if has_questions else ():
        said = f"Morrow has {counted(len(asked), 'question')} about your facts."
        yield Notice("Facts", said, "answer", partial(fact_question, morrow))
    unconnected = not any(map(connecting.is_connected, assistants))
    for assistant in assistants:
        load = partial(connecting.connection, morrow, assistant, workspace)
        if assistant.outdated:
            said = f"{assistant.title} lacks some of Morrow's hooks."
            yield Notice(assistant.title, said, "update", load, f"update {assistant.name}")
        elif assistant.installed and unconnected:
            yield Notice(
                assistant.title,
                f"{assistant.title} does not get your lessons yet.",
                "connect",
                load,
                f"connect {assistant.name}",
            )


def slow_ones(morrow: Morrow, workspace: str) -> list[Notice]:
    """Those that take a while to work out. They change only with `slow_stamp`."""
    found = []
    offered = morrow.guard_editor.offers(workspace)
    said = f"{counted(len(offered), 'lesson')} could also act on calls and replies."
    if breached := [offer for offer in offered if offer.breaches >= BREACHES]:
        which = "A lesson keeps" if len(breached) == 1 else f"{len(breached):,} lessons keep"
        offered, said = breached, f"{which} being breached. A guard would stop that."
    if offered:
        found.append(Notice("Guards", said, "review", partial(_guards, morrow, offered)))
    if offer := upgrade_offer(morrow):
        said = "A newer encoder would miss fewer rules."
        found.append(
            Notice("Encoder", said, "review", partial(_upgrade, morrow, offer), "upgrade the encoder")
        )
    return found


def _changed_rules(morrow: Morrow, workspace: str) -> Proposition:
    return importing.rule_files(morrow, morrow.rule_files.changed_files(workspace))


def _guards(morrow: Morrow, offered: Sequence[Offer]) -> Proposition:
    entries = morrow.snapshot().entries
    offered = [offer for offer in offered if offer.lesson.id in entries]
    ids = [offer.lesson.id for offer in offered]

    def accept(job: Job) -> str:
        passed = sum(outcome.passed for outcome in morrow.guard_editor.accept(ids, cause=CAUSE))
        refused = f" {len(ids) - passed} failed the gate, and can be mended as drafts." * (passed < len(ids))
        return f"{counted(passed, 'lesson')} now guarded.{refused}"

    items = [
        lines(
            line(offer.lesson.rule, "bold"),
            line(f"Breached {counted(offer.breaches, 'time')}." if offer.breaches else "", WARN),
            *(line(act, MUTED) for act in offer.lines),
        )
        for offer in offered
    ]
    return Proposition(
        "Add these guards?",
        "Until now these lessons have only asked. A stop shows in Live, where - mends a wrong one.",
        bullets(items),
        "add them",
        accept,
        lambda: morrow.guard_editor.decline(ids, cause=CAUSE),
        [entries[lesson_id] for lesson_id in ids],
        changes=ids,
    )


def fact_question(morrow: Morrow) -> Proposition:
    """The oldest that is open."""
    doubt = next(iter(morrow.memory.doubts()), None)
    if doubt is None:
        return Proposition("Facts", "No question is open.")

    def answer(choice: str, job: Job) -> Done:
        answered = morrow.memory.answer(doubt.id, choice, cause=CAUSE)
        return Done("" if answered.draft_id else answered.summary, sheet=answered.draft_id)

    facts = (
        [("older", doubt.older.text), ("newer", doubt.fact.text)]
        if doubt.older
        else [("fact", doubt.fact.text)]
    )
    meanings = [(str(digit), meaning) for digit, meaning in enumerate(doubt.answers.values(), 1)]
    items = [(plain(f"{name:<7}", MUTED), plain(text, "bold")) for name, text in facts]
    items += [(plain(f"{digit:<7}", MUTED), plain(meaning, MUTED)) for digit, meaning in meanings]
    return Proposition(
        doubt.question, "", items, choices={name: partial(answer, name) for name in doubt.answers}
    )


def _upgrade(morrow: Morrow, offer: str) -> Proposition:
    def accept(job: Job) -> str:
        fitted = reembed(morrow, cause=CAUSE, progress=job.progress)
        return f"Upgraded, and refitted {counted(fitted, 'lesson')}."

    intro = offer.replace("`morrow reembed`", "Upgrading")
    return Proposition(
        "Upgrade the encoder?",
        f"{intro} If one would then fail its gates, nothing changes.",
        (),
        "upgrade",
        accept,
    )


def slow_stamp(morrow: Morrow, workspace: str) -> object:
    breaches = sum(counts.breached for counts in morrow.tally.counts().values())
    snapshot = morrow.snapshot()
    lessons = [(entry.tag, entry.revision) for entry in snapshot.in_sight(workspace)]
    return lessons, snapshot.space_key, morrow.settings, breaches
