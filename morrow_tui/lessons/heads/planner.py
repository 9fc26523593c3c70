"""What erasing still calls to fit outdated heads again."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any


class Planner:
    def __init__(self, store: object, background: object, embed: Any, progress: object) -> None:
        self._pending = embed.__self__.approver

    def refit(self, lesson_ids: Sequence[str]) -> SimpleNamespace:
        self._pending.finish_heads(only=lesson_ids)
        return SimpleNamespace(refits={})
