"""Conversations from other tools' files, as a stream of what people and assistants said."""

from morrow_tui.transcripts.sources import read_turns
from morrow_tui.transcripts.turn import Turn

__all__ = ["Turn", "read_turns"]
