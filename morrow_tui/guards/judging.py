"""Judging a tool call or a reply by the live lessons. Nothing here keeps a conversation's state."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from weakref import WeakKeyDictionary, finalize

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.common import workspaces
from morrow_tui.common.errors import StoreError
from morrow_tui.common.workspaces import is_within, repository_around
from morrow_tui.domain import GLOBAL, Entry, GuardExample, live_in
from morrow_tui.guards import checks, spare
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.cases import call_of, typed_example
from morrow_tui.guards.command_patterns import command_patterns
from morrow_tui.guards.expressions import forget_compiled
from morrow_tui.guards.history import History
from morrow_tui.guards.index import Hit, offence
from morrow_tui.guards.project import Project
from morrow_tui.guards.protection import loosenings
from morrow_tui.guards.verdicts import Finding, Rulebook, Verdict, strongest_first, verdict_on
from morrow_tui.runtime import Runtime, Snapshot

MORROW_ITSELF = Entry(
    "morrow", "Only the user changes Morrow's lessons, settings and hooks.", "", "live", tag="morrow"
)
UNREADABLE = Entry(
    "unread", "A call that Morrow cannot read in full is put to the user.", "", "live", tag="unread"
)
_LATEST_CHANGES = 200
_MAX_WATCHED = 100
"""Reading a rule takes about a millisecond, and a hook is waiting."""


class _Shelf:
    """The rulebook of each workspace, at one revision of the store."""

    def __init__(self, entries: Iterable[Entry], home_of: Callable[[str], str], fault: str = "") -> None:
        self.entries = {entry.id: entry for entry in entries}
        self.home_of, self.fault = home_of, fault
        self.has_projects = any(
            os.path.isabs(e.workspace) and (e.guards or e.overrides) for e in self.entries.values()
        )
        self.rulebooks: dict[str, Rulebook] = {}
        self.watched: dict[str, Rulebook] = {}

    def rulebook(self, home: str) -> Rulebook:
        if home not in self.rulebooks:
            self.rulebooks[home] = Rulebook(live_in(self.entries.values(), home))
        return self.rulebooks[home]


# A shelf goes when its revision of the store does, and an erased lesson's patterns with it.
_shelves: WeakKeyDictionary[Snapshot, _Shelf] = WeakKeyDictionary()


class Guards:
    """What the live lessons say to calls and replies."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def judge_call(self, call: ToolCall, workspace: str = GLOBAL, history: History | None = None) -> Verdict:
        """A project's guards follow what is acted on, so a part of the call may be judged by another project's."""
        shelf, history = self._shelf(), history or History()
        home, actions = shelf.home_of(workspace), Actions(call, Project())
        own = shelf.rulebook(home)
        follows = shelf.has_projects and os.path.isabs(workspace) and shelf.home_of(call.folder) == home
        hits = _routed_hits(shelf, home, actions) if follows else own.index.hits(actions)
        verdict = verdict_on(
            hits, shelf.entries, actions, history, call.folder if os.path.isabs(workspace) else ""
        )
        findings = [*verdict.findings, *self._protecting(actions)]
        if actions.unread and any(guard.stops for entry in shelf.entries.values() for guard in entry.guards):
            reason = f"Morrow could not judge this call, since {actions.unread}. It needs the user's consent."
            whole = frozenset([offence(actions, None) + call.command])
            findings.append(Finding(UNREADABLE, "ask", "command", call.command, "", reason, whole))
        # Whether the user had asked for it cannot be told.
        breaches = [
            f for f in self._watched(shelf, home).judge(actions, history).findings if f.effect == "deny"
        ]
        faults = (*filter(None, [shelf.fault]), *verdict.faults)
        return Verdict(strongest_first(findings), tuple(breaches), faults, actions)

    def judge_reply(
        self,
        reply: str,
        workspace: str = GLOBAL,
        *,
        fired: Collection[str] | None = (),
        history: History | None = None,
        folder: str = "",
    ) -> Verdict:
        """`fired` holds the ids or tags of the lessons that surely apply to the turn's prompt. None stands for all.

        A lesson without a head checks every reply, unless it names an occasion. What a turn has left undone is
        judged only with its `history`.
        """
        shelf = self._shelf()
        home, actions = shelf.home_of(workspace), Actions(ToolCall(folder=folder), Project())

        def counts(hit: Hit) -> bool:
            lesson = shelf.entries[hit.lesson_id]
            if hit.kind == "finish":
                return history is not None
            if fired is None or lesson.id in fired or lesson.tag in fired:
                return True
            return lesson.always or not (lesson.has_head or lesson.when)

        verdict, watched = (
            verdict_on(
                filter(counts, book.index.reply_hits(reply)), book.lessons, actions, history or History()
            )
            for book in (shelf.rulebook(home), self._watched(shelf, home))
        )
        elsewhere = _left_undone(shelf, home, reply, history) if history and shelf.has_projects else []
        return replace(
            verdict,
            findings=(*verdict.findings, *(found for other in elsewhere for found in other.findings)),
            unguarded=watched.findings,
            faults=(
                *filter(None, [shelf.fault]),
                *(f for each in (verdict, *elsewhere) for f in each.faults),
            ),
        )

    def checks_replies(self, workspace: str = GLOBAL) -> bool:
        shelf = self._shelf()
        home = shelf.home_of(workspace)
        return shelf.rulebook(home).index.checks_replies or self._watched(shelf, home).index.checks_replies

    def try_line(self, line: str, workspace: str = GLOBAL) -> Verdict:
        """`line` is written as `cases.typed_example` reads it. Nothing is run, and nothing is logged."""
        return self.try_example(typed_example(line), workspace) if line.strip() else Verdict()

    def try_example(self, example: GuardExample, workspace: str = GLOBAL) -> Verdict:
        """A reply is checked by every lesson, as if all had fired. Paths start at the project or the current folder."""
        folder = os.path.abspath(workspace if os.path.isdir(workspace) else os.curdir)
        if example.kind == "reply":
            return self.judge_reply(example.text, workspace, fired=None, history=History(), folder=folder)
        return self.judge_call(call_of(example, folder), workspace)

    def _protecting(self, actions: Actions) -> list[Finding]:
        found = [*loosenings(actions, self._runtime.store.path)]
        if not found:
            return []
        subject = actions.call.command or actions.touches[0].path
        reason = f"Morrow paused this call. {found[0][1]} It needs the user's consent."
        offences = frozenset(offence(actions, part, getattr(part, "text", "")) for part, _ in found)
        return [
            Finding(
                MORROW_ITSELF,
                "ask",
                "command" if actions.call.command else "write",
                subject,
                "",
                reason,
                offences,
            )
        ]

    def _shelf(self) -> _Shelf:
        store = self._runtime.store.path
        try:
            snapshot = self._runtime.snapshot()
        except StoreError as error:
            return _spare_shelf(store, error)
        if snapshot not in _shelves:
            repositories, known = snapshot.repositories, snapshot.workspaces
            _shelves[snapshot] = _Shelf(
                snapshot.entries.values(),
                lambda place: repositories.nearest(workspaces.normalise(place), known),
            )
            finalize(snapshot, _forget_patterns)
        return _shelves[snapshot]

    def _watched(self, shelf: _Shelf, home: str) -> Rulebook:
        """The most used of the lessons that stop nothing, each with the bans that its rule would bear."""
        if home not in shelf.watched:
            lessons = [e for e in live_in(shelf.entries.values(), home) if not any(g.stops for g in e.guards)]
            if len(lessons) > _MAX_WATCHED:
                with suppress(StoreError):
                    firings = self._runtime.log.firings()
                    lessons.sort(key=lambda entry: -firings[entry.tag].count if entry.tag in firings else 0)
            shelf.watched[home] = Rulebook(map(_with_its_bans, lessons[:_MAX_WATCHED]))
        return shelf.watched[home]


def _spare_shelf(store: Path, error: StoreError) -> _Shelf:
    entries = spare.read_spare(store)
    if entries is None:
        raise error
    known = {entry.workspace for entry in entries}
    fault = f"Morrow cannot read its store, so only a spare copy of its guards is at work. {error}"
    return _Shelf(entries, lambda place: workspaces.nearest(workspaces.normalise(place), known), fault)


def _routed_hits(shelf: _Shelf, home: str, actions: Actions) -> list[Hit]:
    @cache
    def home_of(folder: str) -> str:
        """A folder that is in no project falls to the one that the assistant stands in."""
        if folder == actions.folder or not os.path.isabs(folder):
            return home
        if found := shelf.home_of(folder):
            return found
        repository = repository_around(os.path.realpath(folder))
        return (
            GLOBAL
            if repository and not is_within(os.path.realpath(actions.folder), repository.tree)
            else home
        )

    def judged(homes: Sequence[str], hits_in: Callable[[Rulebook], Iterable[Hit]]) -> list[Hit]:
        found = [hit for place in dict.fromkeys(homes) for hit in hits_in(shelf.rulebook(place))]
        if home not in homes:
            found += filter(_is_about_the_outside, hits_in(shelf.rulebook(home)))
        return found

    hits = [*shelf.rulebook(home).index.tool_hits(actions.call)]
    changed_by: dict[object, list[str]] = {}
    for touch in actions.touches:
        place = home_of(touch.path if actions.project.is_folder(touch.path) else os.path.dirname(touch.path))
        hits += judged([place], lambda book, touch=touch: book.index.touch_hits(actions, touch))  # type: ignore[misc]
        if touch.act in ("write", "delete"):
            changed_by.setdefault(touch.run, []).append(place)
    for run in actions.runs:
        homes = [home_of(run.folder), *changed_by.get(run, ())]
        hits += judged(homes, lambda book, run=run: book.index.run_hits(run))  # type: ignore[misc]
    return hits


def _left_undone(shelf: _Shelf, home: str, reply: str, history: History) -> list[Verdict]:
    """By the rules of each other project whose files the conversation has changed."""
    changes = history.deeds("changes", lambda deed: deed.act in ("write", "delete"))
    folders = dict.fromkeys(os.path.dirname(deed.path) for deed in changes[-_LATEST_CHANGES:])
    verdicts = []
    for place, folder in {
        shelf.home_of(folder): folder for folder in folders if os.path.isabs(folder)
    }.items():
        if place not in (home, GLOBAL):
            book, actions = shelf.rulebook(place), Actions(ToolCall(folder=folder), Project())
            hits = [h for h in book.index.reply_hits(reply) if h.kind == "finish"]
            own = (hit for hit in hits if book.lessons[hit.lesson_id].workspace)
            verdicts.append(verdict_on(own, book.lessons, actions, history))
    return verdicts


def _is_about_the_outside(hit: Hit) -> bool:
    guard = hit.guard
    names_a_place = guard.kind != "command" and any(
        glob.startswith(("/", "~/")) and hit.path.startswith(os.path.expanduser(glob).partition("*")[0])
        for glob in guard.patterns
    )
    return names_a_place or checks.looks_outside(guard.check)


def _with_its_bans(lesson: Entry) -> Entry:
    from morrow_tui.guards.literal import read_rule

    return replace(
        lesson, guards=tuple(guard for guard in read_rule(lesson.rule, firm=True).guards if guard.stops)
    )


def _forget_patterns() -> None:
    forget_compiled()
    command_patterns.cache_clear()
