"""Asks which transcript to distil, and names the model that will read it."""

import os
from collections.abc import Callable
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.facts.memory import Memory
from morrow_tui.models.chat import ChatModel
from morrow_tui.tui.dialogs.prompts import Field, Form


class DistilForm(Form):
    """Closes before the work begins, so that the app stays usable meanwhile."""

    def __init__(self, memory: Memory, path: str, start: Callable[[Path, ChatModel | None], None]) -> None:
        fields = [
            Field("A transcript, a chat export or a folder of them", path, "~/Downloads/conversations.json"),
            Field("Model: a hosted one is sent what people said; none only stores it", memory.default_model),
        ]
        super().__init__("Distil facts", fields, self._check, verb="Distil")
        self._memory, self._start = memory, start

    def _check(self, typed: str, spec: str) -> None:
        path = Path(os.path.expanduser(typed.strip())).absolute()
        if not typed.strip() or not os.path.exists(path):
            raise InputError("There is no such file or folder.")
        self.shell.call_later(self._start, path, self._memory.open_model(spec.strip() or "none"))
