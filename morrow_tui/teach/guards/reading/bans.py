"""From a clause that forbids something to guards. A ban stops a call only if every word of it is accounted for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from morrow_tui.domain import Guard, GuardKind
from morrow_tui.guards import programs
from morrow_tui.teach.guards import knowledge
from morrow_tui.teach.guards.derived import Derived
from morrow_tui.teach.guards.reading import code_bans, command_bans, reply_checks
from morrow_tui.teach.guards.reading.clauses import Clause
from morrow_tui.teach.guards.reading.commands import FLAG, RUNS, Spoken, command_at_start, commands_in
from morrow_tui.teach.guards.reading.places import Place, place_at_start, places_in
from morrow_tui.teach.guards.reading.quoting import CODE, LITERAL, plain
from morrow_tui.teach.guards.reading.scopes import scoped

_EDITS = (
    r"(?:(?:hand|manually|directly)[- ])?(?:edit~|modif(?:y|ying|ied|ies)|chang~|touch~|alter~|overwrit~"
    r"|rewrit~|updat~|patch~|(?:mess|tamper|fiddl)~ with|reformat~|writ~ (?:to|into|in)|edits to"
    r"|changes to)|hand-?writ~"
)
_FILE_VERBS: dict[GuardKind, re.Pattern[str]] = {
    "write": knowledge.words(_EDITS),
    "delete": knowledge.words(r"delet~|remov~|wip~"),
    "read": knowledge.words(r"read~|open~|view~|look~ (?:at|in|into|inside)|access~|cat|print~|dump~"),
}
_CREATES = knowledge.words(
    r"creat~|(?:put~|add~|writ~|sav~|plac~) (?:new )?(?:files|anything|stuff|things|code)"
)
_USES = knowledge.words(
    r"us~|do~|call~|try~|trying|pass~|add~|put~|leav~|left|writ~|includ~|insert~|import~|introduc~"
    r"|giv~ me|giving me|suggest~|set~"
    r"|reach~ for|rely~ on|resort~ to|fall~ back (?:to|on)|go~ through|throw~ in|sprinkl~|typ~"
    r"|contain~|ship~|with|via|through|append~"
)
_DETERMINERS = re.compile(
    r"(?:(?:ever|a|an|the|any(?= [^i])(?! types?\b)|my|our|your|those|these|all|more|plain"
    r"|bare(?! except)|raw|naked|old|stray|leftover|damn|fucking|stupid|system|global(?= \w+$))\s+)*",
    re.I,
)
_PRONOUN = re.compile(
    r"(?:(?:do(?:ing)? )?(?:it|that|this|them|those|these)|there|again|ever|\s)*+"
    r"(?=$|by hand|manually|directly|yourself)",
    re.I,
)
_COMPLAINT = re.compile(
    r"(?:why (?:did|do|are|would) you|you(?:'re| are|'ve| have)?)(?: (?:keep|kept|just|always|still))* ", re.I
)
_ITEMS = re.compile(r",? (?:or|and|nor|and/or) |, | / ")


@dataclass(frozen=True)
class Context:
    """What the rest of the correction says."""

    clauses: Sequence[Clause]
    wanted: Sequence[Spoken]
    """Commands that it asks for."""
    replacements: Sequence[str]
    """The first word of whatever it says to use."""
    technical: bool

    @classmethod
    def of(cls, clauses: Sequence[Clause]) -> "Context":
        wants = [clause.text for clause in clauses if clause.stance == "want"]
        used = [
            m[1]
            for text in wants
            if (
                m := re.search(
                    r"(?:\b(?:use|using|uses|prefer|with|through|via|on)\s+"
                    r"|^(?=\S+(?: only| please)?$))(?:the |our |only )?(\S+)",
                    text,
                    re.I,
                )
            )
        ]
        words = set(re.findall(r"\w+", " ".join(clause.text for clause in clauses).lower()))
        technical = bool(words & knowledge.word_list("technical"))
        return cls(clauses, [c for text in wants for c in commands_in(text)], [*map(plain, used)], technical)


def bans_in(clause: Clause, context: Context) -> Iterator[Derived]:
    items = _items(_with_antecedent(clause, context))
    found: list[tuple[Derived, str]] = []
    verbs: list[str] = []
    siblings = [*context.wanted] if clause.contrast else []
    for at, item in enumerate(items):
        verb, thing = _verb_and_object(item)
        if verb and not thing and at + 1 < len(items) and not command_bans.action_ban(item):
            verbs.append(verb)  # "edit or delete X"
            continue
        verbs = (
            [*verbs, verb]
            if verb and (not at or not _verb_and_object(items[at - 1])[1])
            else [verb]
            if verb
            else verbs
        )
        for each in verbs or [_inherited_verb(clause, context)]:
            found += _read(item, each, thing, clause, context, siblings)
        spoken = command_at_start(thing, run=bool(RUNS.fullmatch(verb)))
        siblings = [spoken, *siblings] if spoken and spoken.sure else siblings
    for derived, rest in found:
        # What follows the last item of a list holds for all of them.
        shared = found[-1][1] if re.match(r"(?:in|inside|under|on|for|outside)\b", found[-1][1]) else ""
        yield from scoped(
            derived, rest or shared, clause, replaced=bool(context.replacements or context.wanted)
        )


def _read(
    item: str, verb: str, thing: str, clause: Clause, context: Context, siblings: Sequence[Spoken]
) -> list[tuple[Derived, str]]:
    """Each guard, with the words of the item that it leaves unexplained."""
    run = bool(RUNS.fullmatch(verb))
    spoken = command_at_start(thing, run=run)
    sibling = command_bans.subcommand_ban(thing, siblings) if item == thing else None
    for text in dict.fromkeys((item, thing)):
        overlong = (
            spoken and spoken.sure and len(spoken.words) > 1 and "|" not in spoken.words and text == thing
        )
        if not (overlong or sibling) and (action := command_bans.action_ban(plain(text))):
            return _committed(action, clause, context) or [action]
    if found := _file_ban(item, verb, thing, spoken):
        return found
    if verb and not (run or _USES.fullmatch(verb) or reply_checks.says(f"{verb} ")[0]):
        return [single] if (single := reply_checks.habit_ban(item) or code_bans.construct_ban(item)) else []
    flags = [
        word
        for c in context.clauses
        if c.stance == "want"
        for word in plain(c.text).split()
        if FLAG.fullmatch(word)
    ]
    named = [
        *siblings,
        *commands_in(f"{clause.setting} , {thing.partition(' ')[2]} , {clause.condition}"),
        *context.wanted,
    ]
    in_code = any(
        place.kind != "documentation" for place in places_in(f"{clause.setting} {thing.partition(' ')[2]}")
    )
    single = (
        command_bans.flag_ban(thing, named, flags)
        or (None if run else code_bans.construct_ban(item) or code_bans.construct_ban(thing))
        or reply_checks.habit_ban(item)
        or reply_checks.habit_ban(thing)
    )
    if single:
        return [single]
    spoken = sibling or spoken
    if spoken and (found := _tool_ban(spoken, verb, thing, context)):
        return found
    speech = bool(
        re.match(
            r"say|said|tell|call\w* me|start|begin|open|end|clos|sign|greet|.*\b(?:word|phrase|term)",
            verb,
            re.I,
        )
    )
    single = None if speech else code_bans.name_ban(thing, in_code=in_code)
    single = single or reply_checks.phrase_ban(thing, verb)
    return [single] if single else []


def _file_ban(item: str, verb: str, thing: str, spoken: Spoken | None) -> list[tuple[Derived, str]]:
    kinds = [kind for kind, verbs in _FILE_VERBS.items() if verbs.fullmatch(verb)]
    kinds += ["write"] if _CREATES.fullmatch(verb) else []
    found = place_at_start(thing) if kinds else None
    if not found:
        return []
    place, rest = found
    # "Do not change the code" or "do not create tests" is about the task in hand, and no ban for good.
    vague = place.kind == "code" or (
        bool(_CREATES.fullmatch(verb)) and place.kind not in ("", "Markdown", "README")
    )
    guard = Guard(
        kinds[0],
        "deny",
        place.globs,
        place.unless,
        label=place.kind if len(place.globs) > 1 and place.kind != "env files" else "",
    )
    known = knowledge.concept("files", place.kind) if place.kind else None
    return [
        (
            Derived(guard, known.stops if known else (), known.passes if known else ()),
            "vague" if vague else rest,
        )
    ]


def _committed(action: tuple[Derived, str], clause: Clause, context: Context) -> list[tuple[Derived, str]]:
    """ "Never commit X" bans staging the file X, or writing the code X. It does not ban committing."""
    derived, rest = action
    if derived.guard.patterns not in (("git commit",), ("git push",)) or not rest:
        return []
    thing = rest[_DETERMINERS.match(rest).end() :].removeprefix("with ").removeprefix("code with ")  # type: ignore[union-attr]
    if found := command_bans.flag_ban(
        thing, [Spoken(tuple(derived.guard.patterns[0].split()), "", True)], ()
    ):
        return [found]
    if (place := place_at_start(thing)) and place[0].kind in (
        "",
        "env files",
        "secrets",
        "lock files",
        "build output",
    ):
        return [action, (_staging(place[0]), place[1])]
    found = code_bans.construct_ban(thing) or code_bans.name_ban(thing, in_code=False)
    return [found] if found else []


def _staging(place: Place) -> Derived:
    def patterns(globs: Sequence[str]) -> tuple[str, ...]:
        names = [glob.removeprefix("**/") for glob in globs]
        return tuple(
            f"git add {{,*/}}{name.rstrip('/')}{'{,/*}' if name.endswith('/') else ''}" for name in names
        )

    label = f"git add of {place.kind or place.globs[0].removeprefix('**/')}"
    return Derived(Guard("command", "deny", patterns(place.globs), patterns(place.unless), label=label))


def _tool_ban(spoken: Spoken, verb: str, thing: str, context: Context) -> list[tuple[Derived, str]]:
    """A program, a library or both. A bare word needs something else in the correction to vouch for it."""
    word, others = spoken.words[0], context.replacements
    alone = replace(spoken, words=(word,), rest=" ".join([*spoken.words[1:], spoken.rest]).strip())
    called_library = verb.lower().startswith("import") or re.match(
        r"(?:library|lib|package|crate|gem|module)\b", alone.rest
    )
    libraries = knowledge.word_list("libraries")
    quoted, known = thing.startswith(CODE), programs.is_known(spoken.name)
    found: list[tuple[Derived, str]] = []
    if called_library or (word in libraries and not (spoken.sure and len(spoken.words) > 1)):
        vouched = called_library or quoted or context.technical or not knowledge.is_english(word)
        if (
            vouched
            or any(other in libraries or not knowledge.is_english(other) for other in others)
            or verb.lower().startswith("us")
        ):
            found = [(ban, code_bans.without_noun(alone.rest)) for ban in code_bans.library_ban(word)]
        if not (known and spoken.sure):
            return found
    if spoken.sure:
        return [*found, command_bans.command_ban(spoken, context.wanted)]
    tools = [other for other in others if programs.is_known(programs.program_name(other))] + [
        c.name for c in context.wanted
    ]
    if word in knowledge.word_list("languages"):
        is_tool = any(tool not in knowledge.word_list("languages") for tool in tools) or re.search(
            r"directly", alone.rest
        )
        return [command_bans.command_ban(spoken, context.wanted)] if is_tool else []
    if known:
        odd = any(other.islower() and not knowledge.is_english(other) for other in others)
        used = (
            bool(re.match(r"us(?:e|ing)$", verb, re.I))
            and not alone.rest
            and word not in ("black", "fish", "tofu", "poetry", "time")
        )
        return (
            [command_bans.command_ban(spoken, context.wanted)]
            if tools or odd or used or context.technical
            else []
        )
    if word in knowledge.word_list("keywords") or not re.fullmatch(r"[a-z][a-z0-9-]+", word):
        return []
    strange = not all(map(knowledge.is_english, word.split("-")))
    partner = any(o.islower() and len(o + word) > 6 and not knowledge.is_english(o) for o in others)
    uses = bool(re.match(r"us(?:e|ing)$|call", verb, re.IGNORECASE))
    if not (
        (
            strange
            and (tools or partner or context.technical or quoted or (uses and not others and len(word) > 3))
        )
        or (others and (quoted or tools or (partner and context.technical)) and not alone.rest)
    ):
        return []
    found = [command_bans.command_ban(spoken if strange else alone, context.wanted)]
    if len(spoken.words) == 1 and not tools:
        found.append((code_bans.library_ban(word)[0], spoken.rest))
        found += [name] if quoted and (name := code_bans.name_ban(thing, in_code=True)) else []
    return found


def _items(text: str) -> list[str]:
    text = re.sub(
        r"\b(main|master|develop),? (or|and) (?=main|master|develop|release|staging|prod)", r"\1/", text
    )
    text = re.sub(f"(?<=\ue002)/(?=[{CODE}])", " or ", text)
    text = re.sub(
        r"(?<!\S)(\w+)/(\w+)(?!\S)",
        lambda m: (
            f"{m[1]} or {m[2]}"
            if all(map(programs.is_known, m.groups())) or _FILE_VERBS["write"].fullmatch(m[1])
            else m[0]
        ),
        text,
    )
    return [item.strip() for item in _ITEMS.split(text) if item.strip()]


def _verb_and_object(item: str) -> tuple[str, str]:
    item = re.sub(
        r"(?i)^(?:(?:ever|just|to|even|blindly|casually|randomly|automatically|silently|you)\s+)+", "", item
    )
    verb, _ = reply_checks.says(item)
    for verbs in (RUNS, _CREATES, _USES, *_FILE_VERBS.values()):
        if (match := verbs.match(item)) and match.end() > len(
            re.sub(r"(?i)(?: (?:the|a|an|my|your|all|it|them))+$", "", verb)
        ) - 1:
            verb = match[0]
    thing = item[len(verb) :].strip(" :")
    # `cat` and `touch` are programs as well as verbs.
    if FLAG.match(thing) and programs.is_known(verb):
        return "", item
    return verb, thing[_DETERMINERS.match(thing).end() :]  # type: ignore[union-attr]


def _inherited_verb(clause: Clause, context: Context) -> str:
    before = context.clauses[: context.clauses.index(clause)]
    if not (clause.contrast and before and before[-1].stance == "want"):
        return ""
    verb = _verb_and_object(re.sub(r"(?i)^(?:always|only|please|we)\s+", "", before[-1].text))[0]
    return "" if RUNS.fullmatch(verb) and not context.wanted else verb


def _with_antecedent(clause: Clause, context: Context) -> str:
    """In "schema.rb is generated, do not edit it", the ban is on what the words before it were about."""
    verb, thing = _verb_and_object(clause.text)
    pronoun = _PRONOUN.match(thing)
    before = context.clauses[: context.clauses.index(clause)]
    if not pronoun or not before or (verb and not thing and not _FILE_VERBS["write"].fullmatch(verb)):
        return clause.text
    for earlier in before[::-1][:3]:
        if complaint := _COMPLAINT.match(earlier.text):
            deed = re.split(r" again\b| and ", earlier.text[complaint.end() :])[0]
            return (
                deed if not verb or verb.lower().startswith("do") else f"{verb} {_verb_and_object(deed)[1]}"
            )
        subject = re.match(
            r"(.+?) (?:is|are|was|were|gets?|has|comes?|wipes|wiped|breaks|broke|deletes|deleted|destroys|will)\b",
            earlier.text,
        )
        if subject and (LITERAL.search(subject[1]) or earlier.stance == "want"):
            return f"{verb} {subject[1]}".strip()
    return clause.text
