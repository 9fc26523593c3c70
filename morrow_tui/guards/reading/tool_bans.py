"""Bans on a program or a library by its name. A bare word needs something in the correction to vouch for it."""

import re
from dataclasses import replace

from morrow_tui.guards import knowledge, programs
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.reading import code_bans
from morrow_tui.guards.reading.command_bans import command_ban
from morrow_tui.guards.reading.commands import Spoken
from morrow_tui.guards.reading.context import Context
from morrow_tui.guards.reading.quoting import CODE

_USE = re.compile(r"(?i)us(?:e|ing|ed)$|call")


def tool_bans(
    spoken: Spoken, verb: str, thing: str, context: Context, *, offered: bool
) -> list[tuple[Derived, str]]:
    """`offered` says that the word stands where a tool would: after "use", or as the Y of "X, not Y"."""
    word, quoted = spoken.words[0], thing.startswith(CODE)
    alone = replace(spoken, words=(word,), rest=" ".join([*spoken.words[1:], spoken.rest]).strip())
    is_command = spoken.sure and (len(spoken.words) > 1 or programs.is_known(spoken.name))
    found = []
    if not (is_command and len(spoken.words) > 1) and _is_library(alone, verb, quoted, context):
        found = [(ban, code_bans.without_noun(alone.rest)) for ban in code_bans.library_ban(word)]
        if not is_command:
            return found
    # An everyday word is a program if it has a usual subcommand, and comes up twice.
    repeated = context.words.count(word) > 1 and set(spoken.words[1:2]) & knowledge.word_list("subcommands")
    if spoken.sure or repeated:
        return [*found, command_ban(spoken, context)]
    if programs.is_known(spoken.name):
        return [command_ban(spoken, context)] if _means_the_program(spoken, verb, context) else []
    if not (
        (offered or quoted or not knowledge.is_english(word))
        and _is_unknown_tool(alone, verb, quoted, context)
    ):
        return []
    found = [command_ban(alone if knowledge.is_english(word) else spoken, context)]
    if len(spoken.words) == 1 and not _named_tools(context):
        # Nothing says whether it is run or imported, and it can only be one of them.
        name = code_bans.name_ban(thing, in_code=True) if quoted else None
        found.append(name or (code_bans.library_ban(word)[0], spoken.rest))
    return found


def _named_tools(context: Context) -> list[str]:
    chosen = [programs.program_name(word) for word in context.replacements]
    return [*filter(programs.is_known, chosen), *(command.name for command in context.wanted)]


def _has_odd_replacement(context: Context) -> bool:
    return any(word.islower() and not knowledge.is_english(word) for word in context.replacements)


def _is_library(alone: Spoken, verb: str, quoted: bool, context: Context) -> bool:
    word, libraries = alone.words[0], knowledge.word_list("libraries")
    if verb.lower().startswith("import") or re.match(
        r"(?:library|lib|package|crate|gem|module)\b", alone.rest
    ):
        return not knowledge.is_english(word) or word in libraries or not alone.rest.endswith("s")
    if word not in libraries or word in knowledge.word_list("utilities"):
        return False
    vouched = (
        quoted or context.technical or _USE.match(verb) or not libraries.isdisjoint(context.replacements)
    )
    return bool(vouched or not knowledge.is_english(word) or _has_odd_replacement(context))


def _means_the_program(spoken: Spoken, verb: str, context: Context) -> bool:
    """For a program whose name is also a language or an everyday word."""
    tools, languages = _named_tools(context), knowledge.word_list("languages")
    if spoken.words[0] in languages:
        others = [*tools, *(command.name for command in context.mentioned)]
        return not languages.issuperset(others) or "directly" in spoken.rest
    if spoken.words[0] in knowledge.word_list("utilities") and not spoken.rest:
        return True
    plainly = (
        _USE.match(verb)
        and not re.match(r"(?!to |for )\w", spoken.rest)
        and spoken.words[0] not in knowledge.word_list("goods")
    )
    return bool(tools or plainly or context.technical or _has_odd_replacement(context))


def _is_unknown_tool(alone: Spoken, verb: str, quoted: bool, context: Context) -> bool:
    word, others = alone.words[0], context.replacements
    if word in knowledge.word_list("keywords") or not re.fullmatch(r"[a-z][a-z0-9+-]+", word):
        return False
    vouched = quoted or bool(_named_tools(context))
    if all(map(knowledge.is_english, word.split("-"))):
        bare = not alone.rest or re.match(r"(?:for|to|here|in this)\b", alone.rest)
        return bool(others and bare and (vouched or (context.technical and _has_odd_replacement(context))))
    # "kg, not lbs" is too short to be sure of.
    has_partner = _has_odd_replacement(context) and len(word + others[0]) > 6
    return bool(vouched or context.technical or has_partner or (_USE.match(verb) and len(word) > 3))
