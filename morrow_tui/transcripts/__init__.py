"""Conversations from other tools' files, as a stream of what was said and done."""

from morrow_tui.transcripts.sources import read_steps, read_turns
from morrow_tui.transcripts.steps import CallMade, ChatStep, Compaction, Turn

__all__ = ["CallMade", "ChatStep", "Compaction", "Turn", "read_steps", "read_turns"]
