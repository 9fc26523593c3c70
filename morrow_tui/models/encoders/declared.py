"""What an encoder's folder declares about its use, in the files that sentence-transformers defines."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from morrow_tui.models.encoder import Vectors

_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "lasttoken"}


@dataclass(frozen=True)
class Usage:
    pooling: str = "mean"
    prefix: str = ""

    @property
    def mark(self) -> str:
        """For an encoder's identity. Empty for the plain case."""
        return "" if self == Usage() else f":{self.pooling}:{self.prefix}"

    def pooled(self, states: Vectors) -> Vectors:
        """One vector from those of a text's tokens."""
        if self.pooling in ("cls", "lasttoken"):
            return np.asarray(states[0 if self.pooling == "cls" else -1])
        return np.asarray(states.max(axis=0) if self.pooling == "max" else states.mean(axis=0))


def read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise ValueError(f"{path.name} is not valid JSON: {error}") from None
    return config if isinstance(config, dict) else {}


def declared_usage(folder: Path) -> Usage:
    return Usage(_pooling(read_config(folder / "1_Pooling" / "config.json")), _prefix(folder))


def _pooling(config: dict[str, Any]) -> str:
    modes = [key.removeprefix("pooling_mode_") for key, on in config.items() if on and "_mode_" in key]
    mode = config.get("pooling_mode") or (_POOLINGS.get(modes[0], modes[0]) if modes else "mean")
    if mode not in _POOLINGS.values():
        raise ValueError(f"its pooling is {mode!r}, and Morrow knows {', '.join(_POOLINGS.values())}")
    return str(mode)


def _prefix(folder: Path) -> str:
    config = read_config(folder / "config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    if declared := prompts.get(config.get("default_prompt_name") or "query"):
        return str(declared)
    # The E5 models name their prefix only in their model cards.
    name = f"{folder.name} {read_config(folder / 'config.json').get('_name_or_path', '')}"
    return "query: " if re.search(r"\be5-(?:small|base|large)", name.lower()) else ""
