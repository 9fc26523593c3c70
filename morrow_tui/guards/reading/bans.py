"""From a clause that forbids something to guards. A ban stops a call only if every word of it is accounted for."""

import re
from collections.abc import Iterator, Sequence

from morrow_tui.guards.derived import Derived
from morrow_tui.guards.reading import code_bans, command_bans, file_bans, reply_checks
from morrow_tui.guards.reading.clauses import Clause
from morrow_tui.guards.reading.commands import RUNS, Spoken, command_at_start, commands_in
from morrow_tui.guards.reading.context import Context
from morrow_tui.guards.reading.places import places_in
from morrow_tui.guards.reading.quoting import plain
from morrow_tui.guards.reading.scopes import scoped
from morrow_tui.guards.reading.tool_bans import tool_bans
from morrow_tui.guards.reading.verbs import USES, items_of, verb_and_object, without_determiners

Found = list[tuple[Derived, str]]
"""Guards, each with the words of its item that it leaves unexplained."""
_COMMITS = re.compile(r"(?i)(?:commit|push|check in)\w* (?!to |on |directly)")
_SPEECH = re.compile(
    r"(?i)say|said|tell|call\w* me|start|begin|open|end|clos|sign|greet|.*\b(?:word|phrase|term)"
)


def bans_in(clause: Clause, context: Context) -> Iterator[Derived]:
    items = items_of(context.spelt_out(clause))
    found: Found = []
    if pipe := command_bans.pipe_ban(clause.text):
        found, items = [pipe], []
    verbs, waiting = [context.inherited_verb(clause)], list[str]()
    siblings = [*context.wanted] if clause.contrast else []
    for at, item in enumerate(items):
        if at and (commits := _COMMITS.match(items[0])) and not command_bans.action_ban(plain(item)):
            item = item if verb_and_object(item)[0] else f"{commits[0]}{item}"
        verb, thing = verb_and_object(item)
        if (
            verb
            and not thing
            and at + 1 < len(items)
            and not (command_bans.action_ban(item) or code_bans.construct_ban(item))
        ):
            waiting.append(verb)  # "edit or delete X"
            continue
        if verb:
            verbs, waiting = [*waiting, verb], []
        for each in verbs:
            found += _in_item(item, each, thing, clause, context, siblings)
        if (spoken := command_at_start(thing, run=bool(RUNS.fullmatch(verb)))) and spoken.sure:
            siblings.insert(0, spoken)
    for derived, rest in found:
        # What follows the last item of a list holds for all of them.
        shared = found[-1][1] if re.match(r"(?:in|inside|under|on|for|to|outside)\b", found[-1][1]) else ""
        yield from scoped(
            derived, rest or shared, clause, replaced=bool(context.replacements or context.wanted)
        )


def _in_item(
    item: str, verb: str, thing: str, clause: Clause, context: Context, siblings: Sequence[Spoken]
) -> Found:
    """The readings are tried in turn, the least ambiguous first."""
    run = bool(RUNS.fullmatch(verb))
    spoken = command_at_start(thing, run=run)
    spelt_out = bool(spoken and spoken.sure and len(spoken.words) > 1 and "|" not in spoken.words)
    sibling = command_bans.subcommand_ban(thing, siblings) if item == thing else None
    for text in () if sibling else dict.fromkeys((item, f"{verb} {thing}".strip(), thing)):
        action = command_bans.action_ban(plain(text))
        # A command that is spelt out is taken at its word, unless the action explains what follows it too.
        if action and not (
            spoken and spelt_out and text == thing and len(action[1]) >= len(plain(spoken.rest))
        ):
            return _committed(action) or [action]
    if step := command_bans.step_ban(item):
        return [step]
    # "The eslint config" is a file, though it reads like a command.
    names_files = " config" in thing and not thing.startswith("git ")
    if not run and (names_files or not spelt_out) and (files := file_bans.file_ban(verb, thing)):
        return [files]
    # "X is off limits" has become "never touch X", whatever X is.
    off_limits = verb.lower().startswith("touch") and (thing.startswith("-") or (spoken and spoken.sure))
    if verb and not (run or off_limits or USES.fullmatch(verb) or reply_checks.says(f"{verb} ")[0]):
        return [*filter(None, [reply_checks.habit_ban(item) or code_bans.construct_ban(item)])]
    around = f"{clause.setting} , {thing.partition(' ')[2]} , {clause.condition}"
    if single := (
        command_bans.flag_ban(
            thing,
            [*siblings, *commands_in(around), *context.wanted, *context.mentioned],
            context.wanted_flags,
            around,
        )
        or (None if run else code_bans.construct_ban(item) or code_bans.construct_ban(thing))
        or reply_checks.habit_ban(item)
        or (None if verb.lower().startswith("open") and "with" not in verb else reply_checks.habit_ban(thing))
    ):
        return [single]
    is_speech = bool(_SPEECH.match(verb))
    if (
        (tool := sibling or spoken)
        and (spelt_out or not is_speech)
        and (found := tool_bans(tool, verb, thing, context, offered=bool(verb) or clause.contrast))
    ):
        return found
    in_code = any(place.kind != "documentation" for place in places_in(around))
    name = None if is_speech else code_bans.name_ban(thing, in_code=in_code)
    means = code_bans.construct_ban(item.partition(" with ")[2])  # "silence it with X"
    return [*filter(None, [name or reply_checks.phrase_ban(thing, verb) or means])]


def _committed(action: tuple[Derived, str]) -> Found:
    """A ban on committing X is one on staging the file X, or on writing the code X, and not on committing."""
    derived, rest = action
    if derived.guard.patterns not in (("git commit",), ("git push",)) or not rest:
        return []
    thing = without_determiners(rest).removeprefix("code ").removeprefix("with ")
    command = Spoken(tuple(derived.guard.patterns[0].split()), "", sure=True)
    if staging := file_bans.staging_ban(thing):
        return [action, staging]
    found = command_bans.flag_ban(thing, [command], (), "") or code_bans.construct_ban(thing)
    return [*filter(None, [found or code_bans.name_ban(thing, in_code=False)])]
