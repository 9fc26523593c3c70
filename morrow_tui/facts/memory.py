"""`morrow.memory`: what is so, as every front end reaches it."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.domain import GLOBAL, FactState, StoredFact
from morrow_tui.facts import browsing, distilling, doubts, importing, keeping, moving, recalling
from morrow_tui.facts.doubts import Answered
from morrow_tui.models.chat import ChatModel
from morrow_tui.runtime import Runtime
from morrow_tui.transcripts import Turn


class Memory:
    """The facts of a store: saving, recalling, distilling, and the questions that they raise."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def remember(
        self, text: str, *, workspace: str = GLOBAL, cause: str, beside: bool = False
    ) -> keeping.Kept:
        return keeping.remember(self._runtime, text, workspace=workspace, cause=cause, beside=beside)

    def approve(self, fact_ids: Sequence[str], *, workspace: str = GLOBAL, cause: str) -> list[StoredFact]:
        return keeping.approve(self._runtime, fact_ids, workspace=workspace, cause=cause)

    def edit(self, fact_id: str, text: str, *, workspace: str = GLOBAL, cause: str) -> None:
        keeping.edit(self._runtime, fact_id, text, workspace=workspace, cause=cause)

    def facts(
        self,
        workspace: str = GLOBAL,
        states: Sequence[FactState] = browsing.CURRENT,
        limit: int | None = None,
    ) -> list[StoredFact]:
        return browsing.list_facts(self._runtime, workspace, states, limit)

    def paraphrases(self) -> dict[int, list[str]]:
        return browsing.paraphrases(self._runtime)

    def listing(self, question: str, workspace: str, history: bool) -> browsing.Listing:
        return browsing.listing(self._runtime, question, workspace, history)

    def details(self, fact_id: str, workspace: str = GLOBAL) -> browsing.Details:
        return browsing.details(self._runtime, fact_id, workspace)

    def notebook(self, workspace: str = GLOBAL, budget: int | None = None) -> str:
        return browsing.notebook(self._runtime, workspace, budget)

    def recall(
        self, question: str, *, workspace: str = GLOBAL, limit: int = 5, approved_only: bool = False
    ) -> list[recalling.Recalled]:
        return recalling.recall(
            self._runtime, question, workspace=workspace, limit=limit, approved_only=approved_only
        )

    def recall_batch(self, path: str, *, workspace: str, limit: int) -> Iterator[dict[str, Any]]:
        return recalling.recall_batch(self._runtime, path, workspace=workspace, limit=limit)

    def for_prompt(self, prompt: str, workspace: str) -> tuple[str, ...]:
        return recalling.facts_for_prompt(self._runtime, prompt, workspace)

    def fetch_models(self) -> str:
        return recalling.fetch_reranker(self._runtime)

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        workspace: str = GLOBAL,
        cause: str,
        progress: Progress = no_progress,
    ) -> importing.ImportedFacts:
        return importing.import_facts(
            self._runtime, path, workspace=workspace, cause=cause, progress=progress
        )

    def export(self, workspace: str = GLOBAL) -> Iterator[dict[str, object]]:
        return importing.export_facts(self._runtime, workspace)

    def distiller(self, spec: str | None = None) -> ChatModel | None:
        return distilling.configured_model(self._runtime.settings, spec)

    def distil(
        self,
        path: str | os.PathLike[str],
        model: ChatModel | None,
        *,
        workspace: str = GLOBAL,
        cause: str,
        progress: Progress = no_progress,
        cancel: threading.Event | None = None,
    ) -> distilling.Distilled:
        return distilling.distil(
            self._runtime, path, model, workspace=workspace, cause=cause, progress=progress, cancel=cancel
        )

    def distil_turns(
        self,
        turns: Iterable[Turn],
        model: ChatModel | None,
        *,
        source: str,
        cause: str,
        cancel: threading.Event | None = None,
    ) -> distilling.Distilled:
        return distilling.distil_turns(self._runtime, turns, model, source=source, cause=cause, cancel=cancel)

    def doubts(self, workspace: str | None = None) -> list[doubts.Doubt]:
        return doubts.open_doubts(self._runtime, workspace)

    def answer(self, doubt_id: str, choice: str, *, cause: str) -> Answered:
        return doubts.answer(self._runtime, doubt_id, choice, cause=cause)

    def embed_all(self, progress: Progress) -> moving.FactVectors:
        return moving.embed_facts(self._runtime, progress)
