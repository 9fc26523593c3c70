"""The ways in which a prompt is read. A lesson fires if any one view clears its threshold."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class View:
    text: str
    kind: str = "whole"
    handicap: float = 0.0
    """Taken off the logit, since each extra view is one more chance to fire by accident."""


def views_of(prompt: str, previous: str = "") -> list[View]:
    """The main view comes first. A prompt without words has none."""
    return [View(prompt.strip()[:1000])] if re.search(r"\w", prompt) else []


def leans_on_history(prompt: str) -> bool:
    return len(prompt.split()) < 8
