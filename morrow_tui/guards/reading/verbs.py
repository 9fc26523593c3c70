"""The items of a ban, each as a verb and what the verb acts on."""

import re

from morrow_tui.domain import GuardKind
from morrow_tui.guards import knowledge, programs
from morrow_tui.guards.reading import reply_checks
from morrow_tui.guards.reading.commands import FLAG, RUNS
from morrow_tui.guards.reading.quoting import CODE, END

CREATES = knowledge.words(
    r"creat~|generat~|mak~(?= (?:them|those|one)\b)|(?:put~|add~|writ~|sav~|plac~|dump~) (?:any )?"
    r"(?:new )?(?:files|anything|stuff|things|code)"
    r"|new files"
)
ON_FILES: dict[GuardKind, re.Pattern[str]] = {
    "write": knowledge.words(
        r"(?:(?:hand|manually|directly)[- ])?(?:edit~|modif(?:y|ying|ied|ies)|chang~|touch~|alter~|overwrit~"
        r"|rewrit~|updat~|patch~|tweak~|renam~|reformat~|(?:mess|tamper|fiddl)~ (?:with|around in))|hand-?writ~"
        r"|(?:writ|add|append)~ (?:to|into|in)|(?:mak~ )?(?:any )?(?:manual |hand )?(?:edits|changes) (?:to|in|under)"
    ),
    "delete": knowledge.words(r"delet~|remov~|wip~"),
    "read": knowledge.words(r"read~|open~|view~|look~ (?:at|in|into|inside)|access~|cat|print~|dump~"),
}
USES = knowledge.words(
    r"us~|do~|call~|try~|pass~|add~|put~|leav~|left|writ~|includ~|insert~|import~|introduc~|giv~ me"
    r"|tell~ me to(?: use| run)?|suggest~|recommend~|set~"
    r"|shell~ out to"
    r"|reach~ for|rely~ on|resort~ to|fall~ back (?:to|on)|switch~ to|go~ through|throw~ in|sprinkl~|typ~|stick~"
    r"|contain~|ship~|with|via|through|append~|hard-?cod~|pull~ in|depend~ on|declar~|cast~ to"
)
_DETERMINERS = re.compile(
    r"(?i)(?:(?:ever|a|an|the|any(?! (?:in|types?|anywhere)\b)|my|our|your|those|these|all|more"
    r"|new(?= \S+ files)|extra|random|plain"
    r"|bare(?! except)|raw|hard-?coded(?! (?:secret|password|credential|token|key|api|sleep))|naked"
    r"|old|stray|leftover|damn|fucking|stupid|system|direct|global(?= \w+$))\s+)*"
)
_ADVERBS = re.compile(
    r"(?i)^(?:(?:ever|just|to|even|you|go and|try to|(?!appl|repl|rel)\w{3,}ly(?! (?:edit|modif)))\s+)+"
)
_MESSAGES = re.compile(r"(?i)\b((?:in|to) commit(?:s| messages)?),? (?:or|and) (?=prs?\b|pull requests?)")
_BRANCHES = re.compile(r"\b(main|master|develop),? (?:or|and) (?=main|master|develop|release|staging|prod)")


def items_of(text: str) -> list[str]:
    text = _MESSAGES.sub(r"\1 & ", text)
    text = re.sub(f"(?<={END})/(?={CODE})", " or ", _BRANCHES.sub(r"\1/", text))
    text = re.sub(r"(?<!\S)-*[\w.]+(?:/-*[\w.]+)+(?![^\s,])", _either, text)
    return [item.strip() for item in re.split(r",? (?:or|and|nor|and/or) |, | / ", text) if item.strip()]


def verb_and_object(item: str) -> tuple[str, str]:
    item = _ADVERBS.sub("", item)
    verb = reply_checks.says(item)[0]
    for verbs in (RUNS, CREATES, USES, *ON_FILES.values()):
        bare = re.sub(r"(?i)(?: (?:the|a|an|my|your|all|it|them))+$", "", verb)
        if (match := verbs.match(item)) and match.end() >= len(bare):
            verb = match[0]
    thing = item[len(verb) :].strip(" :")
    # `cat` and `touch` are programs as well as verbs.
    if programs.is_known(verb) and (FLAG.match(thing) or item == "cat"):
        return "", item
    return verb, without_determiners(thing)


def without_determiners(thing: str) -> str:
    return _DETERMINERS.sub("", thing, count=1)


def _either(pair: re.Match[str]) -> str:
    """`npm/yarn`, `edit/delete` and `css/scss` are choices, where `src/app` is a path."""
    both = pair[0].split("/")
    is_choice = (
        all(map(programs.is_known, both))
        or all(map(FLAG.fullmatch, both))
        or all(any(verbs.fullmatch(word) for verbs in ON_FILES.values()) for word in both)
        or any(
            all(knowledge.longest_at_start(table, word) for word in both)
            for table in ("actions", "constructs")
        )
    )
    return " or ".join(both) if is_choice else pair[0]
