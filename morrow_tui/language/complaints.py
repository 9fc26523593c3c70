"""Whether a correction makes sense without what came before it, and whether it holds two rules."""

import re

_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
_OUTBURST = re.compile(
    r"\A(?:\W*(?:no|nope|nah|wait|stop|ugh|wrong|what|hey|come on|seriously|again)\b *[,.!?:;-]+)+\W*"
)
_QUESTION = re.compile(
    r"\A\W*(?:why|what|who|how (?:come|many times|could|did)|did|didn't|are|were|have|haven't) \b.*\b"
    r"(?:you|that|this|it|i)\b"
)
_WHAT_IT_DID = re.compile(
    r"\A\W*you(?: just| already| again|'ve| have)? (?:\w+ed|did|didn't|ran|broke|forgot|wrote|made|left|put)\b"
)
_POINTING = re.compile(
    r"\b(?:that|this|those|these|it|them|there)(?: (?:one|way|again|file|files|folder|command|thing"
    r"|ever|please|anymore))*\W*\Z"
)
_DUMMY = re.compile(r"\b(?:keep|make|take) it\b|\bif\b|\bwhen\b|\bunless\b|\bfor it\b")
_SECOND_RULE = re.compile(r",? and (?:also )?(?=(?:never|always|don't|do not|stop) )", re.IGNORECASE)


def refers_back(correction: str) -> bool:
    """Whether its first clause is a question, a report, or points at something that it does not name.

    A wrong yes costs the user a rewording, and a wrong no leaves them a draft to decline.
    """
    text = _QUOTED.sub("QUOTED", correction[:2000].replace("’", "'").lower().strip())
    rest = _OUTBURST.sub("", text)
    first, *later = re.split(r"[,.;!?]+\s+|\s[-–—]+\s", rest)
    words = re.findall(r"[^\W_]+", rest)
    if not words or (
        len(words) == 1 and rest.isascii() and (rest != text or words[0] in ("wrong", "no", "again", "why"))
    ):
        return True
    if _QUESTION.match(first) or _WHAT_IT_DID.match(first):
        return not any(
            re.match(r"(?:never|always|from now on)\b", clause) and not _POINTING.search(clause)
            for clause in later
        )
    names_little = len(first.split()) <= 6 and "QUOTED" not in first
    return bool(names_little and _POINTING.search(first) and not _DUMMY.search(first))


def separate_rules(correction: str) -> list[str]:
    """ "Use metric, and never call me mum" is two. A second part that leans on the first stays with it."""
    parts = _SECOND_RULE.split(correction)
    leans = re.compile(r"(?i)\b(?:it|them|they|that|this|those|one|there|when|if|while|for|in)\b|[`\"“]")
    return (
        parts
        if len(parts) == 2 and ", and" in correction and not any(map(leans.search, parts))
        else [correction]
    )
