"""The English phrases that mark a correction, and the sentences that they pick out of a paragraph."""

import re
from typing import NamedTuple

from morrow_tui.language import phrasing

_MAX_UNCUED = 240
_MAX_SENTENCES = 3
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”|(?<!\w)'[^']*'(?!\w)")
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S)|(?<=e\.g)\.)+[.!?]*")

_REBUKE = re.compile(
    r"(?:(?:no+|nope|nah|wrong(?: again)?|ugh+|argh|wait|stop|hey|again|actually"
    r"|not (?:like )?that|that's (?:wrong|not right))"
    r"(?:\s*[,.!:;–—-]+\s*|\s+(?=no\b|use |don't |we |i )))+"
)
_LASTING = re.compile(
    r"\b(?:from (?:now|here) on|going forward|in (?:the )?future|next time(?! i (?!ask|say))|henceforth|as a rule"
    r"|by default"
    r"|for (?:all )?future|for the rest of|(?:every|each|any) time (?:you|i ask)|whenever (?:you|i)"
    r"|when i (?:ask|say|paste|give|send)|remember(?: that| to|[:,]))"
)
_REPEATED = re.compile(
    r"\b(?:i(?:'ve| have)? (?:already |just )?(?:told|asked) you|(?:like|as) i said|i (?:already )?said|how many times"
    r"|you (?:keep|always|still|forgot)|you(?:'re| are) still|why (?:do|did|are) you (?:keep|always|still))\b"
)
_OPENING = (
    r"(?:^|[,:;–—-] |\b(?:and|but|so) )(?:(?:please|pls|also|just|you should|you must|can you|could you) )*"
)
_GENERAL = re.compile(
    rf"{_OPENING}(?:always (?!\w+[^s]s\b)|never (?!mind|heard|seen|thought|knew|\w+ed\b)"
    r"|don'?t ever |(?:stop|quit) \w+ing\b"
    r"|no more |enough with |call me )"
)
_BAN = re.compile(
    rf"{_OPENING}(?:don'?t|do not|not(?= \w+ \w)|avoid|no need to|(?:drop|skip|cut|lose) the) "
    r"(?!worry|forget|bother|mind|know|think|understand|see|get|care|remember|have|sure|bad|really|quite|yet)"
)
_HOUSE_RULE = re.compile(
    r"\b(?:we (?:only |always |never |don't |do not )?(?:use|write|keep|name|put|follow)|we (?:always|never)"
    r"|i(?:'d| would)? (?:prefer|rather)(?! (?:the|this|that|option)\b)"
    r"|i (?:hate|can't stand|don't (?:want|like)|do not (?:want|like)|always want)"
    r"|(?:this|our) (?:repo|project|codebase|team|company) (?:uses|is on|follows|requires)"
    r"|(?:should|must) (?:always|never))\b"
)
_CONTRAST = re.compile(r"(?:, | and |\()not \S|\binstead\b|\brather than\b")
_TOO_MUCH = re.compile(r"\btoo (?:long|verbose|wordy|formal|casual|technical|chatty|much|many)\b")
_THIS_ONCE = re.compile(
    r"\b(?:for now|this time|this once|just yet|yet|right now|for the moment|today|tomorrow|this one|that one"
    r"|the other (?:one|file|\w+)|i meant|line \d+|my (?:bad|mistake)|never ?mind)\b"
)
_ASSENT = re.compile(
    r"(?:no )?(?:worries|problem|rush|thanks|thank you|idea|(?:that's|it's) (?:fine|ok|okay|all|good))\b"
)
_QUESTION = re.compile(
    r"(?:what|why|how|is|are|should|does|do (?:i|we|you)|did|which|where|who|can i|would"
    r"|explain|describe|(?:write|give me|make|draft) an?|(?:my|the) \w+ (?:said|says|told))\b"
)


class Candidate(NamedTuple):
    text: str
    """What would become the draft, as typed."""
    evidence: str
    """What to judge it by."""


def candidate_in(paragraph: str, *, answers_assistant: bool, is_whole: bool) -> Candidate | None:
    """The sentences that a cue marks, or else a short reply whole."""
    masked = _masked(paragraph)
    spans = [found.span() for found in _SENTENCE.finditer(masked) if found[0].strip()]
    said = [masked[start:end].strip().lower() for start, end in spans]
    if hits := _hits(said, answers_assistant):
        first = hits[0] - (hits[0] > 0 and _needs_the_one_before(said[hits[0]]))
        last = hits[0] + (hits[0] + 1 < len(said) and _completes(*said[hits[0] : hits[0] + 2]))
        last = min(max(last, hits[-1]), first + _MAX_SENTENCES - 1)
        excerpt = paragraph[spans[first][0] : spans[last][1]].strip()
        return Candidate(_without_rebuke(excerpt), paragraph if len(said) <= 2 else excerpt)
    is_short_reply = (
        is_whole and answers_assistant and len(paragraph) <= _MAX_UNCUED and len(paragraph.split()) > 1
    )
    return Candidate(_without_rebuke(paragraph), paragraph) if is_short_reply else None


def cues_in(text: str) -> list[str]:
    """The names of the cues that it holds, as features."""
    lower = _masked(text).lower()
    patterns = (_LASTING, _REPEATED, _GENERAL, _BAN, _HOUSE_RULE, _CONTRAST, _THIS_ONCE)
    found = [
        *(pattern.search(lower) for pattern in patterns),
        *(pattern.match(lower) for pattern in (_REBUKE, _QUESTION)),
        phrasing.is_order(lower),
        phrasing.is_custom(lower),
        "?" in lower,
        _hits([sentence.strip() for sentence in _SENTENCE.findall(lower)], True),
    ]
    return [f"<cue {at}>" for at, cue in enumerate(found) if cue]


def _masked(text: str) -> str:
    """Quoted words are not the author's own. The length stays the same."""
    return _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), text.replace("’", "'"))


def _hits(said: list[str], answers_assistant: bool) -> list[int]:
    whole = " ".join(said)
    rebuked = answers_assistant and bool(_REBUKE.match(whole) or _TOO_MUCH.search(whole))
    signs = {"rebuked": rebuked, "answers_assistant": answers_assistant, "asks": "?" in whole}
    return [at for at, sentence in enumerate(said) if _corrects(sentence, **signs)]


def _corrects(sentence: str, *, rebuked: bool, answers_assistant: bool, asks: bool) -> bool:
    """`rebuked`: the message opens with a "no". `asks`: it holds a question, for which this may be background."""
    sentence = _without_rebuke(sentence)
    if len(sentence.split()) < 2 or _ASSENT.match(sentence):
        return False
    if answers_assistant and _REPEATED.search(sentence):
        is_praise = re.search(r"\b(?:thanks?|great|love|best)\b", sentence)
        return len(_REPEATED.sub("", sentence).split()) >= 2 and not (
            is_praise or _THIS_ONCE.search(sentence)
        )
    if _QUESTION.match(sentence):
        return False
    if _LASTING.search(sentence):
        return phrasing.is_custom(sentence) or any(
            map(phrasing.is_order, (sentence, _LASTING.sub("", sentence)))
        )
    if _THIS_ONCE.search(sentence):
        return False
    if _GENERAL.search(sentence):
        return True
    if not answers_assistant:
        return False
    is_choice = bool(_CONTRAST.search(sentence)) and not re.match(r"(?:it|that|i|he|she|they)\b", sentence)
    if _BAN.search(sentence) or (_HOUSE_RULE.search(sentence) and (rebuked or is_choice or not asks)):
        return True
    about_manner = bool(
        re.match(r"(?:please |just )?(?:use|keep|be|give|answer|write|put|stick)\b", sentence)
    )
    is_general = bool(re.search(r"\b(?:always|never|should|must|go(?:es)? in(?:to)?|belongs?)\b", sentence))
    return (is_choice and about_manner) or (rebuked and (is_choice or about_manner or is_general))


def _needs_the_one_before(sentence: str) -> bool:
    return bool(re.search(r"\b(?:do(?:ing)? (?:that|this|it)|like (?:that|this)|them|those)\b", sentence))


def _completes(correction: str, following: str) -> bool:
    """Whether the next sentence says what to do instead. Otherwise it is the next task."""
    if _REPEATED.search(correction) and phrasing.is_order(following):
        return True
    return bool(
        re.search(r"^(?:just|use|always|never|we|put|keep|ask)\b|\bonly\b", following)
        or _CONTRAST.search(following)
    )


def _without_rebuke(text: str) -> str:
    rebuke = _REBUKE.match(text.lower().replace("’", "'"))
    return text[rebuke.end() :] if rebuke else text
