"""`morrow mcp`: lessons and facts as tools. No tool approves, edits, pauses or erases anything."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from morrow_tui import __version__
from morrow_tui.common.errors import InputError
from morrow_tui.connect.bridge import Choices
from morrow_tui.connect.faults import fault_of
from morrow_tui.domain import Status
from morrow_tui.guards.describing import describe
from morrow_tui.morrow import Morrow

_NAME = "mcp"
_INSTRUCTIONS = (
    "Morrow holds the user's standing preferences and saved facts. Call select_lessons with each new request "
    "before acting on it, and follow the text that comes back. Call recall_facts for what the user may have said "
    "before. When the user corrects you in a way that should last, call propose_lesson."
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
            warnings=list(briefing.selection.warnings),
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
            proposal = self._morrow.teacher.propose(
                rule, when, positives, negatives, always=always, workspace=self._workspace
            )
        message = "Saved as a draft." if proposal.new else "This lesson exists already, and was not changed."
        if proposal.status == "draft":
            message += " It has no effect until the user approves it in Morrow's inbox. Tell them so."
        return Proposed(id=proposal.id, status=proposal.status, message=message)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not isinstance(error, InputError):
                with suppress(Exception):
                    self._morrow.selector.log_fault(_NAME, fault_of(error), self._workspace)
            raise ToolError(fault_of(error)) from None


def build_server(morrow: Morrow, workspace: str, choices: Choices) -> MCPServer:
    """The workspace is the user's choice and no tool's argument, so an agent cannot read another project's."""
    tools = _Tools(morrow, workspace, choices)
    server = MCPServer("morrow", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    server.add_tool(tools.select_lessons, annotations=_READS)
    server.add_tool(tools.recall_facts, annotations=_READS)
    server.add_tool(tools.propose_lesson, annotations=_ADDS)
    return server
