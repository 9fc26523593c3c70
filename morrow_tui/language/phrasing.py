"""How English words an instruction: as an order, a duty or a custom."""

import re

from morrow_tui.language.cues import VERBS
from morrow_tui.language.sentences import sentences as split

READ_CHARACTERS = 1200
"""Only this much of a block is looked at, which keeps the patterns' time bounded."""

_MORE_VERBS = """
    access acknowledge address adhere admit aim alert allow apologise apologize assert assume attach avoid await
    base batch be begin bias branch cap catch challenge clarify clear close co-locate colocate confirm consider
    consult cover declare default derive disable disagree emit enable end enforce ensure err escape expose
    extend fail favor favour focus follow guard hash hold indent inject inline isolate lead leave leverage limit
    link lint lock maintain mark match measure mention minimise minimize notify offer omit paginate parameterise
    parameterize pass pause pin place point prefer prefix present preserve prioritise prioritize protect quote
    raise reach record redact refer reference refrain regenerate register reject rely remember report request
    require rerun respect restart retry reuse rotate round sanitise sanitize scope separate ship sign skip speak
    specify squash state stay stick stop strive structure stub suffix surface tag think treat try type utilise
    utilize wait warn watch
"""
_VERBS = VERBS | frozenset(_MORE_VERBS.split())
_CODE = re.compile(r"`[^`]*`")
_MARKUP = re.compile(r"\*+|(?<!\w)_+|_+(?!\w)|^[^\w`]+")
_PAUSE = re.compile(r"(?<=[;:])\s+|\s[-–—]+\s|—")
_SOFTENER = re.compile(
    r"(?:(?:please|important|also|and|but|so|then|just|first|only|instead|by default|[a-z]{3,}(?<!pp)(?<!re)ly)"
    r"\b[ ,!]+){0,3}"
)
_PLAIN_ORDER = re.compile(
    r"(?:always|never|do not|don'?t|avoid|prefer|use(?! cases?\b)|keep|make sure|ensure|must)\b"
    r"|no (?!longer|one|.* (?:yet|available|defined|exists?|needed|required)\b)"
)
_CONDITION = re.compile(
    r"(?:when(?:ever)?|if|before|after|while|once|unless|until|for|in|on|at|during|inside|to|where"
    r"|(?:any|every|each) ?time)\b"
)
_DUTY = re.compile(
    r"\b(?:must(?:n't)?|shall|should(?:n't)?|do not|don't|may not|ha(?:s|ve) to|needs? to|make sure"
    r"|(?:always|never)(?! (?:[a-z]+[^su\W]s|been|[a-z]{3,}ed)\b)"
    r"|(?:is|are) (?:not allowed|required|mandatory|forbidden|banned|prohibited|preferred|off[- ]limits|discouraged)"
    r"|(?:i|we)(?:'d| would)? (?:prefer|want|like|expect|hate|avoid|rather))\b"
)
_DESCRIPTION = re.compile(r"^(?:the|it|they|this|these)\b(?:(?!must|should)[^,])*?\b(?:never|always)\b")
_FLAGGED = re.compile(r"[\s*_>]*(?:[⚠❗🚨✅❌🚫⛔]|(?:remember|important|critical|rule|warning)\**:)", re.I)
_CUSTOM = re.compile(
    r"\b(?:we (?:use|follow|keep|write|name|put|only)"
    r"|(?:all|every|each|new|any) (?:\S+ ){1,4}(?:needs?|gets?|requires?|uses?|ha(?:s|ve))"
    r"|go(?:es)? (?:in|into|under|through|to)|belongs?|instead of|rather than"
    r"|^(?:\S+ ){1,2}over|only|max(?:imum)?|at (?:most|least)"
    r"|(?:is|are) (?:named|prefixed|written|stored|kept|formatted|sorted)|\w+[-_]?case|per line|indent\w*"
    r"|requires?|required|needs?|follows?|stays?|(?:starts?|ends?) with)\b|, (?:not|no) "
)
_NOT_AFTER_A_VERB = re.compile(
    r"(?:\S+ ){0,2}?(?:is|are|was|were|has|have|lives?|contains?|holds?|happens?|takes|runs|uses|goes)\b"
)
_DETERMINER = re.compile(r"(?:the|an?|all|any|every|each|your|my|our|me|it|that|what|sure|if|when|how|why)\b")
_LEANS_BACK = re.compile(
    r"(?:this (?:is|keeps|makes|ensures|means|avoids|helps|prevents|applies|lets|includes|way|rule)|that(?:'s| is| way)"
    r"|it(?:'s)?|they|otherwise|because|for example|for instance|e\.g|like (?:so|this)|instead|then|the reason"
    r"|(?:why|reason|rationale|exceptions?)(?=:))\b"
)
_EXAMPLE = re.compile(
    r"(?:(?:good|bad|correct|incorrect|wrong|right)(?: examples?| usage)?|examples?(?: \w+)?"
    r"|before|after|template|not this)\W*$"
)
_UNFINISHED = re.compile(r"(?:[,(]|\b(?:a|an|the|and|or|of|to|in|on|for|with|from|by|as|is|are|not|use))$")


def plain(text: str) -> str:
    """Lower case, without emphasis or leading symbols, and with each code span reduced to one word."""
    text = _CODE.sub("`code`", text[:READ_CHARACTERS].replace("’", "'"))
    return " ".join(_MARKUP.sub("", text.strip()).lower().split())


def sentences(text: str) -> list[str]:
    """In plain form, and cut at colons, semicolons and dashes too, since an order may follow any of those."""
    parts = (plain(part) for whole in split(plain(text), casual=True) for part in _PAUSE.split(whole))
    return [part for part in parts if part]


def is_plain_order(text: str) -> bool:
    """Opens as no title could: "Never push to main", where "Test layout" may be either."""
    words = plain(text)
    return len(words.split()) >= 3 and bool(_PLAIN_ORDER.match(words))


def is_order(text: str) -> bool:
    """Whether any of its sentences tells the reader what to do."""
    if _FLAGGED.match(text):
        return True
    parts = sentences(text)
    # "Build: `make`" and "Run tests: `pytest`" are captions.
    if len(parts) > 1 and parts[0].endswith(":") and not _PLAIN_ORDER.match(parts[0]):
        parts = parts[1:] if len(parts[0].split()) <= 3 or parts[1:] == ["`code`"] else parts
    return any(_DUTY.search(part) or opens_with_order(part) for part in parts)


def is_firm(text: str) -> bool:
    """An order that stays one among setup notes, where "Run `make`" only tells how."""
    return any(
        _DUTY.search(_DESCRIPTION.sub("", part))
        or (_PLAIN_ORDER.match(part) and not re.match(r"use `code` (?:to|for)\b", part))
        for part in sentences(text)
    )


def is_custom(text: str) -> bool:
    """A convention put as a statement: "Tests go in tests/", "Tabs, not spaces"."""
    return bool(_CUSTOM.search(plain(text)))


def opens_with_order(sentence: str) -> bool:
    if _CONDITION.match(sentence):
        if sentence.startswith("to "):
            return False  # "To start it, run ..." only tells how.
        if re.search(r" (?:use|run|prefer|ask|please)\b", sentence):
            return True
        return any(map(_opens_with_verb, sentence.split(", ")[1:]))
    return _opens_with_verb(sentence) or any(map(_PLAIN_ORDER.match, sentence.split(", ")[1:]))


def is_negative(text: str) -> bool:
    return bool(re.match(r"(?:never|do not|don'?t|avoid|no)\b", plain(text)))


def is_label(text: str) -> bool:
    """A title or a lead-in on a line of its own."""
    bare = text.strip()
    is_bold = (
        bare.startswith(("**", "__")) and bare.rstrip(":").endswith(("**", "__")) and bare.count("**") <= 2
    )
    return len(bare.split()) <= 8 and (is_bold or bare.isupper() or bare.endswith(":"))


def opens_with_condition(text: str) -> bool:
    return bool(_CONDITION.match(plain(text)))


def is_example_label(text: str) -> bool:
    return bool(_EXAMPLE.match(plain(text)))


def leans_back(text: str) -> bool:
    """It explains or illustrates what came before, and says nothing alone."""
    return text.startswith("(") or bool(_LEANS_BACK.match(plain(text))) or is_example_label(text)


def breaks_off(line: str) -> bool:
    return bool(_UNFINISHED.search(line[-20:]))


def _opens_with_verb(sentence: str) -> bool:
    softener = _SOFTENER.match(sentence)
    sentence = sentence[softener.end() if softener else 0 :]
    verb, _, rest = sentence.partition(" ")
    if not rest:
        return False
    is_noun = _NOT_AFTER_A_VERB.match(rest) and not _DETERMINER.match(rest)
    return bool(_PLAIN_ORDER.match(sentence)) or (verb in _VERBS and not is_noun)
