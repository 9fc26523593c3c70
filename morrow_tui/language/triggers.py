"""Reads, without a model, when an English correction says that it applies."""

import re

_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”|(?<!\w)'[^']*'(?!\w)")
_OPENER = r"(?:whenever|when|if|any ?time|(?:every|each|next) time|while)"
_SETTING = r"(?:before|after|during|in|for|on)"
_ORDER = (
    r"(?:then|please|always|never|just|only|do not|don['’]t|avoid|use|prefer|include|reply|respond|keep|put"
    r"|give|make sure|you should|you must|remember|assume|consider|bear in mind|note that|show|add|skip|leave|stop)"
)
_CLAUSE_END = r"[.;:!?](?:\s|$)|\s[-–—]+\s|—|\n|$"
_LEADING = re.compile(
    rf"(?:^|[.!?;]\s+)(?:(?:please|from now on|also|and|remember)[,:]?\s+)*"
    rf"(?:{_OPENER}\s+(?P<clause>.+?)|(?P<setting>{_SETTING}\s.+?))(?={_CLAUSE_END})",
    re.IGNORECASE,
)
_TRAILING = re.compile(
    rf"(?<!\beven )(?<!\bas )(?<!\bexcept )(?<!\bcheck )(?<!\bask )(?<!\bme )(?<!\bsee )(?<!\bknow )"
    rf"\b{_OPENER}\s+(?P<clause>.+?)(?=,\s|{_CLAUSE_END})"
    rf"|(?<=\bme )(?:when|whenever|if)\s+(?P<own>(?:I|we)\b.+?)(?=,\s|{_CLAUSE_END})",
    re.IGNORECASE,
)
_EMPTY_CLAUSE = re.compile(
    r"(?:it(?:'s| is) )?(?:at all )?(?:possible|needed|necessary|appropriate|relevant|in doubt|you can)"
    r"|(?:in|for) (?:general|short|(?:the )?future|example|now)"
    # Where a rule holds is its scope, and no occasion.
    r"|(?:in|for|on) (?:this|our|my|the|every|all(?: my)?) (?:repo(?:sitor(?:y|ies))?|project|code ?base)s?\b.*",
    re.IGNORECASE,
)
# A list item is followed by more items; an order is not.
_LIST_GOES_ON = re.compile(r"(?:[\w'’-]+(?: [\w'’-]+)?, )*(?:[\w'’-]+(?: [\w'’-]+)? )?or\b[^,]*,")
_MANNER_WORDS = """
    a about above after all also always am american an and answer answers any anything apologies apologise
    apologising apologize apologizing are as ask at avoid be begin being blunt brief briefly british but by
    casual clear clearly concise concisely dashes direct disclaimers do don't each em em-dashes emoji emojis
    end english ever every everything exclamation filler flattery fluff formal friendly from get give go
    honest i in informal is it jargon just keep language less marks me message messages more much my never
    no not now of on only or out plain please point polite preamble replies reply respond response responses
    say sentence sentences short shorter simple skip so sorry speak spelling start stop straight talk terse
    than the things to tone too under use using verbose want with without words write you your
"""
_ADDRESS = re.compile(
    r"(?:please |always )*(?:call|address|refer to) me (?:as )?(?:\S+ ?){1,3}", re.IGNORECASE
)
_LANGUAGE = re.compile(r"(?:please |always |only )*(?:answer|reply|respond|speak)(?: to me)? in \w+\W*", re.I)


def trigger_of(correction: str) -> str:
    """The situation that it states, without the leading "when"; empty when it states none."""
    masked = _QUOTED.sub(lambda match: "_" * len(match.group()), correction)
    for match in (*_LEADING.finditer(masked), *_TRAILING.finditer(masked)):
        start, end = match.span(match.lastgroup or 0)
        if match.re is _LEADING:
            length = _length_before_order(masked[start:end])
            if length == 0:
                return ""
            if length is None and (match.lastgroup == "setting" and masked[end : end + 1] != ":"):
                continue
            end = end if length is None else start + length
        clause = correction[start:end].strip()
        if clause and not _EMPTY_CLAUSE.fullmatch(clause):
            return clause[0].lower() + clause[1:] if match.lastgroup == "setting" else clause
    return ""


def _length_before_order(sentence: str) -> int | None:
    for comma in re.finditer(r",\s+", sentence):
        if not _LIST_GOES_ON.match(sentence, comma.end()) or re.match(
            rf"{_ORDER}\b", sentence[comma.end() :]
        ):
            return comma.start()
    order = re.search(rf"(?<!\bto)(?<!\byou)(?<!\bI)(?<!\bwe)\s+{_ORDER}\b", sentence, re.IGNORECASE)
    if order is None:
        return None
    # An order that is joined to what precedes it is not the first one, so where the situation ends is unknown.
    return 0 if re.search(r"\b(?:and|or|but|so)$", sentence[: order.start()]) else order.start()


def has_no_trigger(correction: str) -> bool:
    """Whether it is only about the manner of every reply. Any word that could name a subject means no."""
    text = correction.strip().replace("’", "'")
    if trigger_of(text):
        return False
    words = re.findall(r"[^\W\d]+(?:['-]\w+)?", text.lower())
    about_manner = bool(words) and set(words) <= set(_MANNER_WORDS.split())
    return about_manner or bool(_ADDRESS.fullmatch(text) or _LANGUAGE.fullmatch(text))
