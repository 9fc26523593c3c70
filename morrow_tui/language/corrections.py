"""What an English correction says, read without a model: whether it stands alone, when it applies, and its values."""

import re

_CITED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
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
_VERDICT = re.compile(
    r"\W*(?:(?:that|this|it)(?:'s| is| was| isn't| wasn't)\b|(?:(?:way|far|much|still) )?(?:too|wrong)\b"
    r"|i (?:never|didn't|did not) (?:ask|say|said|tell|told|want|mean)|(?:ugh|argh|wtf|hmm+|nope)\W*\Z)"
)
"""Alone, such a clause only judges what has just happened."""
_POINTING = re.compile(
    r"\b(?:that|this|those|these|it|them|there)(?: (?:one|way|again|file|files|folder|command|thing"
    r"|ever|please|anymore))*\W*\Z"
)
_DUMMY = re.compile(r"\b(?:keep|make|take) it\b|\bif\b|\bwhen\b|\bunless\b|\bfor it\b")
_SECOND_RULE = re.compile(r",? and (?:also )?(?=(?:never|always|don't|do not|stop) )", re.IGNORECASE)
_MASKED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”|(?<!\w)'[^']*'(?!\w)")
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
_FENCED = re.compile(r"```(?:[\w+-]*\n)?(.+?)```", re.DOTALL)
_QUOTED = re.compile(
    r"`([^`]+)`|\"([^\"]+)\"|“([^“”]+)”|„([^„“”]+)[“”]|«([^«»]+)»|「([^「」]+)」"
    r"|(?<!\w)['‘]((?:[^'‘’\n]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
_URL = re.compile(r"\b[a-z][a-z+]{1,15}://\S+")
_CALL = re.compile(r"(?<![\w.])[\w.]++\((?!e?s\))(?:[^()]|\([^()]*\))*+\)")
_SAID = re.compile(r"\b(?:reply|respond|answer|say|write|with|exactly)\s*:\s+([^\n]+)", re.IGNORECASE)
_TOKEN = re.compile(r"\S+")
_ABBREVIATIONS = frozenset({"e.g", "i.e", "and/or", "w/o"})
_CODE_LIKE = re.compile(r"\d|\w[_=@/\\.]+\w|^(?:--?|[#@$~./_]+)\w|\w(?:\+\+|#)$|[a-z][A-Z]|^[A-Z]{2,}$")
_NUMBER_OR_SYMBOL = re.compile("[0-9\u00b0\u20a0-\u20bf\u00a3\u00a5\u2600-\u27bf\U0001f300-\U0001faff]")
_EMPHASIS = frozenset({"always", "never", "not", "only", "must", "do", "don't", "no", "all", "any", "stop"})
_FIRST_PERSON = re.compile(r"I(?:['’]\w+)?")


def refers_back(correction: str) -> bool:
    """Whether its first clause is a question, a report, or points at something that it does not name.

    A wrong yes costs the user a rewording, and a wrong no leaves them a draft to decline.
    """
    text = _CITED.sub("QUOTED", correction[:2000].replace("’", "'").lower().strip())
    rest = _OUTBURST.sub("", text)
    first, *later = re.split(r"[,.;!?]+\s+|\s[-–—]+\s", rest)
    words = re.findall(r"[^\W_]+", rest)
    if not words or (
        len(words) == 1 and rest.isascii() and (rest != text or words[0] in ("wrong", "no", "again", "why"))
    ):
        return True
    # A question mark that stands by itself within a sentence is an operator, as in "use ?? not ||".
    is_asked = rest[len(first) :].startswith("?") and later and not re.search(r" \?+ [^A-Z]", correction)
    if _QUESTION.match(first) or _WHAT_IT_DID.match(first) or is_asked:
        return not any(
            re.match(r"(?:never|always|from now on)\b", clause) and not _POINTING.search(clause)
            for clause in later
        )
    if _VERDICT.match(first) and not later and len(words) <= 8 and not re.search(r"\b(?:to|if|when) ", first):
        return True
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


def trigger_of(correction: str) -> str:
    """The situation that it states, without the leading "when"; empty when it states none."""
    masked = _MASKED.sub(lambda match: "_" * len(match.group()), correction)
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


def literal_values(text: str) -> list[str]:
    """Quoted text, code, URLs, numbers and names, each once and in the order they appear."""
    found: list[tuple[int, str]] = []
    rest = text
    for pattern in (_FENCED, _QUOTED, _URL, _CALL, _SAID):
        for match in pattern.finditer(rest):
            value = match.group(match.lastindex or 0)
            if "\0" in value and pattern is _SAID:
                continue
            value = text[slice(*match.span(match.lastindex or 0))].strip()
            found.append((match.start(), value.rstrip(".,;:!?)") if pattern in (_URL, _SAID) else value))
            # Blanked out, so that its parts are not found again.
            rest = rest[: match.start()] + "\0" * len(match.group()) + rest[match.end() :]
    found += _literal_words(rest)
    return list(dict.fromkeys(value for _, value in sorted(found) if value))


def lost_values(original: str, rewritten: str) -> list[str]:
    return [value for value in literal_values(original) if not contains_value(rewritten, value)]


def contains_value(text: str, value: str) -> bool:
    """As a whole: 170 and 17.5 do not hold 17."""
    before = r"(?<![A-Za-z\d_])(?<!\d[.,])" if value[0].isalnum() else ""
    after = r"(?![A-Za-z\d_]|[.,]\d)" if value[-1].isalnum() else ""
    return re.search(before + re.escape(value) + after, text) is not None


def _literal_words(text: str) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    opens_sentence, name_end = True, -2
    for token in _TOKEN.finditer(text.replace("\0", " ")):
        word = re.sub(r"['’]s$", "", token.group().lstrip("([{*\"'").rstrip(".,;:!?)]}*\"'"))
        is_plain = (
            word.lower() in _EMPHASIS | _ABBREVIATIONS or _FIRST_PERSON.fullmatch(word) or text.isupper()
        )
        is_name = word[:1].isupper() and not opens_sentence and not is_plain
        if is_name and token.start() == name_end + 1:
            found[-1] = (found[-1][0], f"{found[-1][1]} {word}")
        elif is_name or _NUMBER_OR_SYMBOL.search(word) or (not is_plain and _CODE_LIKE.search(word)):
            found.append((token.start(), word))
        name_end = token.end() if is_name and token.group() == word else -2
        opens_sentence = token.group().rstrip("\"')").endswith((".", "!", "?", ":")) or token.group() in "-*"
        opens_sentence |= text[token.end() : token.end() + 1] == "\n"
    return found
