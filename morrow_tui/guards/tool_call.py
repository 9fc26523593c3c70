"""A tool call, whichever host it came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileChange:
    """Lines of `text` that also stand in `replaced` are not counted as added."""

    path: str
    text: str = ""
    replaced: str | None = ""
    """None when `text` takes the place of the whole file, which is then read from disk to compare."""
    deleted: bool = False


@dataclass(frozen=True)
class ToolCall:
    """Paths are absolute or start at `folder`. Files that the command line touches need not be listed."""

    tool: str = ""
    """The host's name for it. A command of a tool named PowerShell is read as PowerShell."""
    command: str = ""
    reads: tuple[str, ...] = ()
    changes: tuple[FileChange, ...] = ()
    folder: str = ""
