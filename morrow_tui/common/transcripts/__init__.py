"""Conversations from other tools' files, as a stream of what people and assistants said."""

from morrow_tui.common.transcripts.sources import read_turns
from morrow_tui.common.transcripts.turn import Turn

__all__ = ["Turn", "read_turns"]
