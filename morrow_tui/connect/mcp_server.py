"""`morrow mcp`: lessons and facts as tools. No tool approves, edits, pauses or erases anything."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from morrow_tui import __version__
from morrow_tui.common.errors import InputError, fault_of
from morrow_tui.connect.bridge import Choices
from morrow_tui.domain import Example, Status
from morrow_tui.guards.describing import describe
from morrow_tui.lessons.drafts import checked_sides
from morrow_tui.lessons.writer.proposal import Proposal, ProposedLesson
from morrow_tui.lessons.writer.requests import guide_in_full, to_mend
from morrow_tui.morrow import Morrow

_NAME = "mcp"
_INSTRUCTIONS = (
    "Morrow holds the user's standing preferences and saved facts. Call select_lessons with each new request "
    "before acting on it, and follow the text that comes back. Call recall_facts for what the user may have said "
    "before. When the user corrects you in a way that should last, call propose."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_Prompts = tuple[Annotated[str, Field(max_length=2000)], ...]


class Selected(BaseModel):
    text: str = Field(description="The preferences to follow. Empty when none applies.")
    selected: list[str] = Field(description="The ids of the lessons that apply, best first.")
    left_out: list[str] = Field(description="Those of them that did not fit the budget.")
    warnings: list[str]
    guards: dict[str, list[str]] = Field(description="By lesson: the calls and replies that it rules out.")


class RecalledFact(BaseModel):
    id: str
    text: str
    score: float
    date: str


class RecalledFacts(BaseModel):
    facts: list[RecalledFact] = Field(
        description="Best first. Empty when no saved fact answers the question."
    )


class Proposed(BaseModel):
    id: str
    status: Status
    message: str


class _Tools:
    """The docstrings and field descriptions are what the agent reads."""

    def __init__(self, morrow: Morrow, workspace: str, choices: Choices) -> None:
        self._morrow, self._workspace, self._choices = morrow, workspace, choices
        self._proposing = threading.Lock()

    def select_lessons(
        self,
        prompt: Annotated[
            str, Field(description="The user's request in their own words, or your next step.")
        ],
        previous_prompt: Annotated[str, Field(description="Their request before it, for a follow-up.")] = "",
    ) -> Selected:
        """Get the user's standing preferences that apply to a request."""
        with self._reporting():
            briefing = self._morrow.briefer.brief(
                prompt,
                self._choices.connection(self._morrow.settings, _NAME, "complete"),
                source=_NAME,
                history=[{"role": "user", "content": previous_prompt}],
                workspace=self._workspace,
            )
        return Selected(
            text=briefing.injection.text,
            # Ids are made from a rule's words, so in shadow mode they too would steer the agent.
            selected=[] if briefing.shadow else briefing.selected,
            left_out=list(briefing.injection.left_out),
            warnings=[*briefing.selection.warnings, *filter(None, [self._morrow.settings_problem])],
            guards={rule.id: lines for rule in briefing.sent if (lines := describe(rule))},
        )

    def recall_facts(
        self,
        question: Annotated[str, Field(description="One plain question.")],
        limit: Annotated[int, Field(ge=1, le=50)] = 5,
    ) -> RecalledFacts:
        """Look up facts that the user has saved and approved."""
        with self._reporting():
            found = self._morrow.memory.recall(
                question, workspace=self._workspace, limit=limit, approved_only=True
            )
        return RecalledFacts(
            facts=[RecalledFact(id=f.id, text=f.text, score=round(f.score, 4), date=f.date) for f in found]
        )

    def propose_lesson(
        self,
        rule: Annotated[str, Field(description="What to do, as an order. Keep names and values exact.")],
        when: Annotated[str, Field(max_length=1000, description="Such as: the user asks for a recipe")] = "",
        positives: Annotated[
            _Prompts, Field(max_length=100, description="16 to 24 varied user requests that need the rule.")
        ] = (),
        negatives: Annotated[
            _Prompts,
            Field(max_length=100, description="As many that share its words or topic, but do not need it."),
        ] = (),
        always: Annotated[
            bool, Field(description="For a rule with no trigger. Then give the rule alone.")
        ] = False,
    ) -> Proposed:
        """Propose a lasting rule, with example requests that you write. It is a draft until the user approves it."""
        with self._proposing, self._reporting():
            if always and (when or positives or negatives):
                raise InputError("An always-on lesson takes no `when` and no examples.")
            if not always and not (when and positives):
                raise InputError(
                    "Give `when` and `positives`, or set `always` for a rule that has no trigger."
                )
            checked_sides(
                [*(Example(text, True) for text in positives), *(Example(text, False) for text in negatives)]
            )
            lesson = ProposedLesson(rule=rule, when=when, positives=[*positives], negatives=[*negatives])
            submission = self._morrow.proposals.propose(
                Proposal(lessons=[lesson]), workspace=self._workspace, origin=_NAME
            )
            if submission.problems or submission.declined:
                raise InputError(" ".join(submission.problems) or submission.no_lesson)
        if not submission.drafts:
            known = submission.known[0]
            return Proposed(
                id=known.id, status=known.status, message="This lesson exists already, and was not changed."
            )
        return Proposed(id=submission.drafts[0].id, status="draft", message=_outcome(submission.failures))

    def propose(
        self, lessons: Sequence[dict[str, Any]] = (), facts: Sequence[dict[str, Any]] = (), question: str = ""
    ) -> str:
        """Propose lessons with guards, and facts. Call it with no arguments first: it then returns the guide."""
        if not (lessons or facts):
            return guide_in_full()
        with self._proposing, self._reporting():
            text = json.dumps({"lessons": lessons, "facts": facts, "question": question})
            submission, kept = self._morrow.propose(text, workspace=self._workspace)
        return (
            _outcome(submission.failures)
            if submission.failures or submission.drafts or kept
            else submission.no_lesson
        )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not isinstance(error, InputError):
                with suppress(Exception):
                    self._morrow.selector.log_fault(_NAME, fault_of(error), self._workspace)
            raise ToolError(fault_of(error)) from None


def _outcome(failures: Sequence[str]) -> str:
    if failures:
        return to_mend(failures)
    return "Saved as a draft. It has no effect until the user approves it in Morrow's app. Tell them so."


def build_server(morrow: Morrow, workspace: str, choices: Choices) -> MCPServer:
    """The workspace is the user's choice and no tool's argument, so an agent cannot read another project's."""
    tools = _Tools(morrow, workspace, choices)
    server = MCPServer("morrow", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    server.add_tool(tools.select_lessons, annotations=_READS)
    server.add_tool(tools.recall_facts, annotations=_READS)
    server.add_tool(tools.propose_lesson, annotations=_ADDS)
    server.add_tool(tools.propose, annotations=_ADDS)
    return server
