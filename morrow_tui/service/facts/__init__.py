"""The use cases of fact memory. Only recall is exported here, since it lies on the hot path."""

from morrow_tui.service.facts.recalling import Recalled, recall

__all__ = ["Recalled", "recall"]
