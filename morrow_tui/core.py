"""The one object that every front end calls. Each subject is a part of it, which is loaded when first used."""

from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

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


def _part(home: str) -> Any:
    """Imported when first used, since a hook cannot wait for what teaching needs."""
    module, _, name = f"morrow_tui.{home}".rpartition(".")
    return cached_property(lambda core: getattr(import_module(module), name)(core))


class Core(Runtime):
    """The parts by subject, and the few acts that join two of them."""

    catalog: "Catalog" = _part("lessons.catalog.Catalog")
    teacher: "Teacher" = _part("lessons.teaching.Teacher")
    drafts: "Drafts" = _part("lessons.drafts.Drafts")
    triggers: "Triggers" = _part("lessons.triggers.Triggers")
    reviewer: "Reviewer" = _part("lessons.review.Reviewer")
    approver: "Approver" = _part("lessons.approval.Approver")
    guard_editor: "GuardEditor" = _part("lessons.guarding.GuardEditor")
    questions: "Questions" = _part("lessons.questions.Questions")
    inspector: "Inspector" = _part("lessons.inspection.Inspector")
    packs: "Packs" = _part("lessons.packs.Packs")
    proposals: "Proposals" = _part("lessons.proposals.Proposals")
    sheets: "Sheets" = _part("lessons.sheets.Sheets")

    guards: "Guards" = _part("guards.judging.Guards")
    tally: "Tally" = _part("guards.tally.Tally")

    selector: "Selector" = _part("conversation.selector.Selector")
    briefer: "Briefer" = _part("conversation.briefing.Briefer")
    journals: "Journals" = _part("conversation.journal.Journals")
    replies: "Replies" = _part("conversation.replies.Replies")
    feed: "Feed" = _part("conversation.feed.Feed")

    memory: "Memory" = _part("facts.memory.Memory")
    eraser: "Eraser" = _part("erasure.eraser.Eraser")
    fact_eraser: "FactEraser" = _part("erasure.facts.FactEraser")

    team: "Team" = _part("projects.team.Team")
    rule_files: "RuleFiles" = _part("projects.rulefiles.importer.RuleFiles")
    loaded_rules: "LoadedRules" = _part("projects.rulefiles.loading.LoadedRules")
    past_chats: "PastChats" = _part("projects.rulefiles.chats.PastChats")
    rule_block: "RuleBlock" = _part("projects.rule_block.RuleBlock")
    moves: "Moves" = _part("projects.moves.Moves")

    upkeep: "Upkeep" = _part("upkeep.tasks.Upkeep")
    undoer: "Undoer" = _part("upkeep.undoing.Undoer")
    activity: "Activity" = _part("activity.Activity")
    scopes: "Scopes" = _part("scopes.Scopes")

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
