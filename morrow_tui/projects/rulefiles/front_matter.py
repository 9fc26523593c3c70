"""The front matter of Cursor, Claude Code and Copilot rules. It is often not YAML, as in `globs: *.py`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_KEY = re.compile(r"([A-Za-z][\w-]*)[ \t]*:(.*)")
_GLOB = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_MAX_LINES = 500
_EVERY_FILE = ("*", "**", "**/*", "*.*", "**/*.*", "**/**")


@dataclass(frozen=True)
class FrontMatter:
    length: int = 0
    """In lines, with its dashes."""
    globs: tuple[str, ...] = ()
    description: str = ""
    always: bool | None = None
    manual: bool = False
    """The tool sends the file only when the user names it."""


def read_front_matter(lines: Sequence[str]) -> FrontMatter:
    filled = [at for at, line in enumerate(lines[:_MAX_LINES]) if line.strip()]
    if len(filled) < 2 or lines[filled[0]].strip() != "---":
        return FrontMatter()
    end = next((at for at in filled[1:] if lines[at].strip() in ("---", "...")), None)
    values = _values(lines[filled[0] + 1 : end]) if end else {}
    if not end or (not values and end != filled[1]):
        return FrontMatter()  # A divider, with ordinary text below it.
    globs = [glob for key in ("globs", "paths", "applyto") for glob in _globs(values.get(key, ""))]
    flag = _unquoted(values.get("alwaysapply", "").partition("#")[0]).lower()
    always = {"true": True, "yes": True, "false": False, "no": False}.get(flag)
    description = _unquoted(" ".join(values.get("description", "").strip().lstrip("|>+-").split()))
    description = "" if description in ("null", "~") else description
    # Claude Code loads a file with no `paths` every time. Cursor and Copilot load one with no trigger on request.
    has_no_trigger = not (always or globs or description) and bool(
        {"alwaysapply", "globs", "applyto"} & {*values}
    )
    return FrontMatter(
        end + 1,
        () if any(glob in _EVERY_FILE for glob in globs) else tuple(dict.fromkeys(globs)),
        description,
        always,
        has_no_trigger or "manual" in (_unquoted(values.get(key, "")) for key in ("trigger", "inclusion")),
    )


def _values(lines: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    key = ""
    for line in lines:
        if found := _KEY.match(line):
            key = found[1].lower()
            values[key] = found[2]
        elif key:
            values[key] += f"\n{line}"
        elif line.strip() and not line.startswith("#"):
            return {}
    return values


def _globs(value: str) -> list[str]:
    rows = (f" {row}".partition(" #")[0].strip().removeprefix("- ") for row in value.split("\n"))
    listed = "\n".join(rows).strip()
    if listed.startswith("[") and listed.endswith("]"):
        listed = listed[1:-1]
    globs = (glob.strip().strip("\"'").strip() for glob in _GLOB.findall(listed))
    return [glob for glob in globs if glob not in ("", "-", "null", "~")]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
