"""Bans that follow from what a correction demands: "only use pnpm", "always run go test with -race"."""

import re
from collections.abc import Iterator

from morrow_tui.domain import Guard
from morrow_tui.guards import knowledge
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.reading.clauses import Clause
from morrow_tui.guards.reading.commands import FLAG, command_at_start, without_launcher
from morrow_tui.guards.reading.quoting import plain

_HERE = r"(?: here| (?:in|for) this (?:repo\w*|project|codebase))?"
_SOLE_TOOL = re.compile(
    rf"(?i)\b(?:(?:only|always|exclusively) use|use only) (\S+){_HERE}$"
    r"|^(?:use |we use )?(\S+) (?:only|exclusively|for everything)\b"
)
_WITH_A_FLAG = (
    re.compile(rf"(?i)always (?:run|use|call) (?P<command>.+) with (?:the )?(?P<flag>-\S+)(?: flag)?{_HERE}"),
    re.compile(rf"(?i)always (?:pass|add|use) (?P<flag>-\S+) (?:to|with|for) (?P<command>.+?){_HERE}"),
)


def implied_bans(clause: Clause) -> Iterator[Derived]:
    if sole := _SOLE_TOOL.search(clause.text):
        tool = command_at_start(sole[1] or sole[2])
        name = tool.name if tool and tool.sure else ""
        family = next((family for family in knowledge.families() if name in family), [])
        if rivals := tuple(rival for rival in family if rival != name):
            yield Derived(Guard("command", "hold" if _is_narrowed(clause) else clause.effect, rivals))
    for demand in filter(None, (wording.fullmatch(plain(clause.text)) for wording in _WITH_A_FLAG)):
        spoken = command_at_start(demand["command"])
        if (
            spoken
            and spoken.sure
            and not spoken.rest
            and FLAG.fullmatch(demand["flag"])
            and not _is_narrowed(clause)
        ):
            pattern = without_launcher(spoken).pattern
            yield Derived(Guard("command", clause.effect, (pattern,), (f"{pattern} {demand['flag']}",)))


def _is_narrowed(clause: Clause) -> bool:
    """By words such as "in the frontend"."""
    return bool(re.match(r"(?i)(?:in|for|on|when|if|under)\b(?! (?:this|our) )", clause.setting))
