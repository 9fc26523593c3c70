"""The one object that every front end calls. Each subject is a part of it, which is loaded when first used."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from morrow_tui.domain import Draft, live_in
from morrow_tui.runtime import Runtime

if TYPE_CHECKING:
    from morrow_tui.activity import Activity
    from morrow_tui.conversation.briefing import Briefer
    from morrow_tui.conversation.feed import Feed
    from morrow_tui.conversation.journal import Journals
    from morrow_tui.conversation.replies import Replies
    from morrow_tui.conversation.selector import Selector
    from morrow_tui.domain import StoredFact
    from morrow_tui.erasure.eraser import Eraser, Erasure
    from morrow_tui.erasure.facts import FactEraser
    from morrow_tui.facts.memory import Memory
    from morrow_tui.guards.commits import Inspection
    from morrow_tui.guards.judging import Guards
    from morrow_tui.guards.tally import Tally
    from morrow_tui.lessons.approval import Approver
    from morrow_tui.lessons.catalog import Catalog
    from morrow_tui.lessons.drafts import Drafts
    from morrow_tui.lessons.guarding import GuardEditor
    from morrow_tui.lessons.inspection import Inspector
    from morrow_tui.lessons.packs import Packs
    from morrow_tui.lessons.proposals import Proposals, Submission
    from morrow_tui.lessons.questions import Questions
    from morrow_tui.lessons.review import Reviewer
    from morrow_tui.lessons.sheets import Sheets
    from morrow_tui.lessons.teaching import Teacher
    from morrow_tui.lessons.triggers import Triggers
    from morrow_tui.projects.moves import Moves
    from morrow_tui.projects.rule_block import RuleBlock
    from morrow_tui.projects.rulefiles.chats import PastChats
    from morrow_tui.projects.rulefiles.importer import RuleFiles
    from morrow_tui.projects.rulefiles.loading import LoadedRules
    from morrow_tui.projects.team import Team
    from morrow_tui.scopes import Scopes
    from morrow_tui.upkeep.tasks import Upkeep
    from morrow_tui.upkeep.undoing import Undoer


class Core(Runtime):
    @cached_property
    def scopes(self) -> "Scopes":
        from morrow_tui.scopes import Scopes

        return Scopes(self)

    @cached_property
    def activity(self) -> "Activity":
        from morrow_tui.activity import Activity

        return Activity(self)

    @cached_property
    def catalog(self) -> "Catalog":
        from morrow_tui.lessons.catalog import Catalog

        return Catalog(self)

    @cached_property
    def teacher(self) -> "Teacher":
        from morrow_tui.lessons.teaching import Teacher

        return Teacher(self)

    @cached_property
    def drafts(self) -> "Drafts":
        from morrow_tui.lessons.drafts import Drafts

        return Drafts(self)

    @cached_property
    def triggers(self) -> "Triggers":
        from morrow_tui.lessons.triggers import Triggers

        return Triggers(self)

    @cached_property
    def reviewer(self) -> "Reviewer":
        from morrow_tui.lessons.review import Reviewer

        return Reviewer(self)

    @cached_property
    def approver(self) -> "Approver":
        from morrow_tui.lessons.approval import Approver

        return Approver(self)

    @cached_property
    def guard_editor(self) -> "GuardEditor":
        from morrow_tui.lessons.guarding import GuardEditor

        return GuardEditor(self)

    @cached_property
    def questions(self) -> "Questions":
        from morrow_tui.lessons.questions import Questions

        return Questions(self)

    @cached_property
    def inspector(self) -> "Inspector":
        from morrow_tui.lessons.inspection import Inspector

        return Inspector(self)

    @cached_property
    def packs(self) -> "Packs":
        from morrow_tui.lessons.packs import Packs

        return Packs(self)

    @cached_property
    def guards(self) -> "Guards":
        from morrow_tui.guards.judging import Guards

        return Guards(self)

    @cached_property
    def tally(self) -> "Tally":
        from morrow_tui.guards.tally import Tally

        return Tally(self)

    @cached_property
    def selector(self) -> "Selector":
        from morrow_tui.conversation.selector import Selector

        return Selector(self)

    @cached_property
    def briefer(self) -> "Briefer":
        from morrow_tui.conversation.briefing import Briefer

        return Briefer(self)

    @cached_property
    def eraser(self) -> "Eraser":
        from morrow_tui.erasure.eraser import Eraser

        return Eraser(self)

    @cached_property
    def memory(self) -> "Memory":
        from morrow_tui.facts.memory import Memory

        return Memory(self)

    @cached_property
    def fact_eraser(self) -> "FactEraser":
        from morrow_tui.erasure.facts import FactEraser

        return FactEraser(self)

    @cached_property
    def team(self) -> "Team":
        from morrow_tui.projects.team import Team

        return Team(self)

    @cached_property
    def rule_files(self) -> "RuleFiles":
        from morrow_tui.projects.rulefiles.importer import RuleFiles

        return RuleFiles(self)

    @cached_property
    def loaded_rules(self) -> "LoadedRules":
        from morrow_tui.projects.rulefiles.loading import LoadedRules

        return LoadedRules(self)

    @cached_property
    def past_chats(self) -> "PastChats":
        from morrow_tui.projects.rulefiles.chats import PastChats

        return PastChats(self)

    @cached_property
    def rule_block(self) -> "RuleBlock":
        from morrow_tui.projects.rule_block import RuleBlock

        return RuleBlock(self)

    @cached_property
    def moves(self) -> "Moves":
        from morrow_tui.projects.moves import Moves

        return Moves(self)

    @cached_property
    def upkeep(self) -> "Upkeep":
        from morrow_tui.upkeep.tasks import Upkeep

        return Upkeep(self)

    @cached_property
    def journals(self) -> "Journals":
        from morrow_tui.conversation.journal import Journals

        return Journals(self)

    @cached_property
    def replies(self) -> "Replies":
        from morrow_tui.conversation.replies import Replies

        return Replies(self)

    @cached_property
    def proposals(self) -> "Proposals":
        from morrow_tui.lessons.proposals import Proposals

        return Proposals(self)

    @cached_property
    def feed(self) -> "Feed":
        from morrow_tui.conversation.feed import Feed

        return Feed(self)

    @cached_property
    def sheets(self) -> "Sheets":
        from morrow_tui.lessons.sheets import Sheets

        return Sheets(self)

    @cached_property
    def undoer(self) -> "Undoer":
        from morrow_tui.upkeep.undoing import Undoer

        return Undoer(self)

    def propose(
        self, text: str, *, workspace: str, answering: Draft | None = None, instead_of: Sequence[Draft] = ()
    ) -> "tuple[Submission, list[StoredFact]]":
        """Take an assistant's proposal in, as JSON. Its lessons become drafts, and its new facts wait beside them."""
        submission, stated = self.proposals.read(
            text, workspace=workspace, answering=answering, instead_of=instead_of
        )
        if submission.failures or not stated:
            return submission, []
        kept = self.memory.propose(stated, workspace=self.scopes.workspace_for(workspace), cause="assistant")
        return submission, [each.fact for each in kept if each.outcome == "new"]

    def discard_draft(self, draft_id: str, *, cause: str) -> "Erasure":
        """What an assistant proposed is not proposed again."""
        self.proposals.note_declined(self.catalog.get_draft(draft_id))
        return self.eraser.discard_draft(draft_id, cause=cause)

    def review_changes(
        self,
        folder: str,
        commits: str = "",
        *,
        workspace: str,
        lessons_file: Path | None = None,
        message: str = "",
    ) -> "Inspection":
        """Judge a repository's staged changes, or some commits. With a team file or a pack, no store is opened."""
        from morrow_tui.guards.commits import inspect

        if lessons_file is None:
            snapshot = self.snapshot()
            return inspect(
                folder, live_in(snapshot.entries.values(), snapshot.home_of(workspace)), commits, message
            )
        from morrow_tui.projects.lesson_files import entries_in

        return inspect(folder, entries_in(lessons_file), commits, message)

    def keep_spare(self) -> None:
        from morrow_tui.guards.spare import keep_spare

        if self.store.path.exists():
            keep_spare(self)

    def lessons_changed(self) -> list[str]:
        from morrow_tui.projects.kept_files import keep_current

        self.keep_spare()
        return keep_current(self)
