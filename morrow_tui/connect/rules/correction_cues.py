"""Telling a correction that is worth keeping from the rest of what people type to an assistant."""

import re

from morrow_tui.connect.rules import phrasing
from morrow_tui.select.injection import without_injections

_MAX_MESSAGE = 20_000
_MAX_PARAGRAPH = 600
_MAX_SENTENCES = 3
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|<([a-z][\w-]{1,40})[^<>\n]{0,200}>.*?(?:</\1>|\Z)", re.S
)
_NOT_TYPED = re.compile(
    r"\s*[>$#|{}\[]|\s{4}|\t|.*[;{}]$|\w*(?:Error|Warning|error|warning|WARN|ERR)\b.{0,20}:"
)
_HANDS_OVER = re.compile(
    r"\b(?:this|these|following|below|here(?:'s| is)|says|said|wrote|translate|summari[sz]e|proofread|output|got)\b"
    r"[^.!?:]{0,60}:(?:\s|$)",
    re.I,
)
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”|(?<!\w)'[^']*'(?!\w)")
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S)|(?<=e\.g)\.)+[.!?]*")

_REBUKE = re.compile(
    r"(?:(?:no+|nope|nah|wrong|ugh+|argh|wait|stop|hey|again|actually|not (?:like )?that|that's (?:wrong|not right))"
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


def correction_in(message: str, *, answers_assistant: bool) -> str:
    """The sentences that correct the assistant, as typed. Empty if there are none."""
    text = without_injections(message).strip()
    if text[:7].lower() == "morrow:":
        return text[7:].strip()[:_MAX_PARAGRAPH]
    for paragraph in _own_paragraphs(text[:_MAX_MESSAGE]):
        masked = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), paragraph.replace("’", "'"))
        spans = [found.span() for found in _SENTENCE.finditer(masked) if found[0].strip()]
        said = [masked[start:end].strip().lower() for start, end in spans]
        rebuked = answers_assistant and bool(
            _REBUKE.match(lower := masked.lower()) or _TOO_MUCH.search(lower)
        )
        signs = {"rebuked": rebuked, "answers_assistant": answers_assistant, "asks": "?" in masked}
        hits = [at for at, sentence in enumerate(said) if _corrects(sentence, **signs)]
        if hits:
            first = hits[0] - (hits[0] > 0 and _needs_the_one_before(said[hits[0]]))
            last = hits[0] + (hits[0] + 1 < len(said) and _completes(*said[hits[0] : hits[0] + 2]))
            last = min(max(last, hits[-1]), first + _MAX_SENTENCES - 1)
            return _without_rebuke(paragraph[spans[first][0] : spans[last][1]].strip())
    return ""


def _own_paragraphs(text: str) -> list[str]:
    """Without code, logs and quotations, and without whatever follows "here is her mail:"."""
    typed = "\n".join("" if _NOT_TYPED.match(line) else line for line in _PASTED.sub("\n", text).split("\n"))
    if handed := _HANDS_OVER.search(typed):
        is_own_rule = re.search(r"remember|rule|wrong|clear", handed.string[: handed.end()][-80:], re.I)
        typed = typed if is_own_rule else typed[: handed.end()]
    paragraphs = [part.strip() for part in typed.split("\n\n") if part.strip()]
    # In a long message, the middle is mostly pasted.
    ends = paragraphs if len(paragraphs) <= 3 else [paragraphs[0], paragraphs[-1]]
    return [paragraph for paragraph in ends if len(paragraph) <= _MAX_PARAGRAPH]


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
