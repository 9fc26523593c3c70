"""A correction as clauses, each of which forbids something, asks for something, or only explains."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from morrow_tui.domain import Effect
from morrow_tui.guards.reading import rewording
from morrow_tui.guards.reading.quoting import protected

Stance = Literal["ban", "want", "aside"]
_MAX_CHARACTERS = 3000
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<=[^\s.])[.?]+!*(?=\s|$)(?<!/\.\.\.)"
    r"|(?<=\w)(?<!\btry)(?<!\bdbg)(?<!println)!+(?=\s|$)(?! (?:or|and|in|for|calls?|macros?)\b)"
    r"|;\s|\n+|\s[-–]\s|\s?—\s?(?=\w)|(?<!checkout)\s--\s(?=[a-z]+\s)|\s\(|\)(?<!\(\))(?=\s|[.,]|$)"
)
_BAN = (
    r"never(?: ever)?|do not(?: ever)?|must not|should not|may not|can ?not|stop|quit|avoid(?:ing)?|no more|no longer"
    r"|no(?=\s)|not|nor|instead of|rather than|in place of|refrain from|enough with|(?:cut|lose|drop|ditch|skip) the"
    r"|cut out|under no circumstances(?: should you)?"
)
_MARKER = re.compile(
    rf"(?<![\w./-])(?P<ban>{_BAN})(?![\w./-])|(?P<comma>,\s+|:\s+|\s(?:and|but|so|then)\s)", re.I
)
ORDER = re.compile(
    r"(?:always|just|only|please|instead|use|run|prefer|stick|go (?:through|with|via)|call|keep|make sure|ask"
    r"|write|put|tell|let|try|give|show|leave|return|fix)\b",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"(?:my|it|its|it's|that|that's|this|they|they're|those|these|there|there's|which|because|since|cause|as|i|i'm|i'll"
    r"|i've|you|you're|we're|we've|last time|otherwise|ever)\b",
    re.IGNORECASE,
)
_REASON = re.compile(
    r"\s(?:because|since|cause|as it|so that|which|it's|it is|they're|they are|that's|or else)\s.*", re.I
)
_FILLER = re.compile(
    r"(?:\W|\b(?:please|pls|plz|and|but|so|also|just|seriously|really|ok|okay|hey|again|ugh|no"
    r"|actually|important|note|rule"
    r"|remember|to|from now on|going forward|in (?:the )?future|for the (?:last|\w+th) time|i (?:said|told you|mean it)"
    r"|(?:can|could|would|will) you|(?:you|we|agents?|claude)(?= |$)|must|should|shall|absolutely"
    r"|definitely|for (?:the love of \w+|\w+'?s sake)|omg|dude|jesus|then|do"
    r"|(?:in|for|on) (?:this|our|my|the) (?:repo\w*|project|codebase|machine|team)|here|make sure|be sure|i want)\b)*+",
    re.IGNORECASE,
)
_NO_BAN = re.compile(
    r"(?:skip(?:ping)? (?!(?:the |any |a )?(?:git |pre-?\w+ )*(?:hooks?|pre-?commit|failing|flaky|broken))"
    r"|forget|hesitate|fail|neglect|worry|bother|need|have to|be (?:afraid|shy)|ask|wait|mind|matter|sure|only|just"
    r"|problem|than|longer than|use of course|exceed|go over|have\b(?! any))\b",
    re.IGNORECASE,
)
_STATES_A_FACT = re.compile(
    r"(?:\b(?:is|are|was|were|am|be|does|did|will|has|have|if|or|why|whether|when|i|you)|'s|'re|'m)\s*$", re.I
)
_CONDITION = re.compile(
    r"\s(?:unless|until|without|before|after|if|when|whenever|while|once|where)\s.*", re.I
)
_EXCEPTION = re.compile(r"[\s,](?:except|other than|apart from|besides|outside(?: of)?)\s+(.*)", re.I)
_FINE = r"(?:it's |it is |that's |they're |they are )?(?:fine|ok|okay|allowed)"
_ALLOWANCE = re.compile(
    rf"(?i)(?P<before>(?:in|for|on) .+) {_FINE}|{_FINE} (?P<after>(?:in|for|on|if|when) .+)"
)
_UNPUNCTUATED_SETTING = re.compile(
    r"(?i)^((?:in|for|on|inside|under|when|whenever) (?:[^\s,:]+ ){0,7}?[^\s,:]+)(?<!\byou)(?<!\bi)(?<!\bwe)(?<!\bto) "
    r"(?=(?:we |always |only |please )*(?:use|prefer|run|handle|log|call|keep|stick|write|return|go through) )"
)
# A hedge in the reason ("it logs too much") does not soften the ban.
_AFTERTHOUGHT = re.compile(r"(?i)(?:, (?:it|that|they)| because| since)\b(?:(?!\b(?:so|but)\b)[^,])*")
_HEDGE = re.compile(
    r"\b(?:prefer\w*|try(?:ing)? (?:not )?to|(?:where|when|if)(?:ever)? (?:at all )?possible|usually"
    r"|generally|ideally|mostly"
    r"|maybe|probably|too (?:many|much|often)|so (?:many|much)|overus\w+|unnecessar\w+|needless\w*"
    r"|sparingly|as (?:much|far) as (?:possible|you can)|i'd rather)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Clause:
    """Quoted spans in its texts are protected (see `quoting`)."""

    stance: Stance
    text: str
    setting: str = ""
    """What leads up to it in its sentence, such as "in tests" or "commit messages"."""
    effect: Effect = "deny"
    condition: str = ""
    """Such as "unless the tests pass", which Morrow cannot judge."""
    exception: str = ""
    contrast: bool = False
    """It is the Y of "X, not Y", and has no verb of its own."""
    sentence: int = 0


def clauses_of(correction: str) -> list[Clause]:
    text = rewording.spelt_out(protected(correction[:_MAX_CHARACTERS]))
    found: list[Clause] = []
    for number, sentence in enumerate(filter(None, map(str.strip, _SENTENCE_END.split(text)))):
        sentence, asks = rewording.as_ban(sentence)
        hedged = _HEDGE.search(_AFTERTHOUGHT.sub("", sentence))
        effect: Effect = "ask" if asks else "hold" if hedged else "deny"
        new = [replace(clause, effect=effect, sentence=number) for clause in _clauses(sentence)]
        # "Ask first." and "Unless it is urgent." reach back to the sentence before.
        if not any(clause.stance == "ban" for clause in new):
            if asks and not any(clause.stance == "ban" for clause in found):
                new.append(Clause("ban", "it", effect="ask", sentence=number))  # "X is costly, so ask first."
            elif asks:
                found = [replace(c, effect="ask") if c.sentence == number - 1 else c for c in found]
            elif re.match(r"(?:unless|except)\b", sentence, re.IGNORECASE):
                found = [
                    _qualified(c, f"{c.text} {sentence}") if c.sentence == number - 1 else c for c in found
                ]
        found += new
    return _with_allowances(found)


def _with_allowances(clauses: list[Clause]) -> list[Clause]:
    """A later "in tests it is fine" is an exception to the bans before it."""
    for at, clause in enumerate(clauses):
        if clause.stance != "ban" and (allowance := _ALLOWANCE.match(clause.text)):
            exception = allowance["before"] or allowance["after"]
            clauses[:at] = [replace(c, exception=c.exception or exception) for c in clauses[:at]]
    return clauses


def _clauses(sentence: str) -> list[Clause]:
    pieces = _pieces(_UNPUNCTUATED_SETTING.sub(r"\1, ", sentence))
    found: list[Clause] = []
    setting = ""
    for at, (joint, marker, lead, text) in enumerate(pieces):
        last = found[-1] if found else None
        if marker:
            contrast = marker in ("not", "instead of", "rather than", "in place of") or bool(lead and last)
            if _NO_BAN.match(text):
                found.append(Clause("want", f"{lead} {marker} {text}".strip(), setting))
                continue
            if lead and (marker in ("not", "instead of", "rather than", "in place of") or ORDER.match(lead)):
                found.append(Clause("want", lead, setting))
                lead = ""
            found.append(Clause("ban", text, f"{setting} {lead}".strip(), contrast=contrast))
        elif last and last.stance == "ban" and _continues(last, joint, text, pieces[at + 1 :]):
            found[-1] = replace(last, text=f"{last.text}{joint}{text}".strip(" ,:"))
        elif text and not _FILLER.fullmatch(text):
            opens = not found and at + 1 < len(pieces) and not ORDER.match(text)
            if opens and (
                pieces[at + 1][0].startswith(":")
                or re.match(r"(?:in|for|on|when\w*|if|while|before|after|inside|under)\s", text, re.I)
            ):
                setting = text
            found.append(Clause("aside" if _EXPLAINS.match(text) else "want", text, setting))
    return [_qualified(clause, clause.text) for clause in found]


def _pieces(sentence: str) -> list[tuple[str, str, str, str]]:
    """Each is what joins it to the one before, its word of prohibition if any, what precedes that, and its text."""
    pieces: list[tuple[str, str, str, str]] = []
    joint, marker, lead, start = "", "", "", 0
    for match in _MARKER.finditer(sentence):
        before = sentence[start : match.start()].strip()
        word = (match["ban"] or "").lower()
        if word and marker and word.endswith(" the") and not before:
            continue
        if word and marker and (not before or word == "stop" or before.lower() in ("use", "ever")):
            marker = marker if before or word == "stop" else word if marker == "no" else marker
            start = start if word == "stop" else match.end()
            continue
        if word and not (word == marker == "no") and not _forbids(word, before, sentence[match.end() :]):
            continue
        if word and not marker:
            marker, lead = word, "" if _FILLER.fullmatch(before) else before
        else:
            pieces.append((joint, marker, lead, before))
            joint, marker, lead = match["comma"] or " ", word, ""
        start = match.end()
    return [*pieces, (joint, marker, lead, sentence[start:].strip())]


def _forbids(marker: str, before: str, after: str) -> bool:
    if marker == "never" and not _FILLER.fullmatch(before) and re.match(r" \w+(?:[^su]s|ed)\b", after):
        return False  # "The log never shows it" states a fact.
    if marker == "no" and re.search(
        r"(?i)(?<!\bi)(?<!\bwe)(?<!\byou) (?:have|contain|use|get|need)$", before
    ):
        return True  # "Posts have no hashtags."
    if _STATES_A_FACT.search(before):
        return marker in ("must not", "should not", "may not") or bool(
            re.search(r"(?:can|could|would|told) you$", before, re.I)
        )
    if _EXPLAINS.match(before) and not _FILLER.fullmatch(before):
        return marker in ("instead of", "rather than") or bool(re.match(r"i (?:want|said)\b", before, re.I))
    if marker in (
        "not",
        "instead of",
        "rather than",
        "in place of",
        "must not",
        "should not",
        "never",
        "nor",
    ):
        return True
    if marker in ("stop", "quit", "do not") and re.match(
        r" (?:using|running|calling|editing|touching|ever) ", after
    ):
        return True
    is_setting = re.match(r"(?:in|for|on|when|inside|under)\s", before, re.IGNORECASE) and marker != "stop"
    return bool(
        _FILLER.fullmatch(before) or is_setting or (marker in ("do not", "no") and ORDER.match(before))
    )


def _continues(ban: Clause, joint: str, text: str, later: list[tuple[str, str, str, str]]) -> bool:
    """Whether a piece is a further item of a ban's list, or its condition."""
    if not ban.text or _FILLER.fullmatch(ban.text) or ban.text.lower() == "ever":
        return (
            joint.startswith(":") or (not ban.text and text.lower() == "ever") or ban.text.lower() == "ever"
        )
    if _CONDITION.match(f" {text}") or _EXCEPTION.match(f" {text}"):
        return True
    if ORDER.match(text) or _EXPLAINS.match(text) or text.lower().startswith("we "):
        return False
    if joint.strip() == "and" or re.match(r"(?:or|and)\s", text):
        return True
    items = [text, *(piece[3] for piece in later if not piece[1])]
    for item, following in zip(items, [*(piece[0] for piece in later), ""], strict=False):
        head, conjunction, _ = re.sub(r"(?:^|\s)(?:or|and)\s", "\0", item).partition("\0")
        if joint.strip() != "," or len(head.split()) > 3 or ORDER.match(item) or _EXPLAINS.match(item):
            return False
        if conjunction or following.strip() == "and":
            return True
    return False


def _qualified(clause: Clause, text: str) -> Clause:
    if clause.stance != "ban":
        return clause
    text, exception, condition = _REASON.sub("", text), clause.exception, clause.condition
    if found := _CONDITION.search(text):
        text, condition = text[: found.start()], found[0].strip()
    if (found := _EXCEPTION.search(text)) and not text[: found.start()].lower().endswith("bare"):
        text, exception = text[: found.start()], found[1]
    return replace(clause, text=text.strip(" ,"), condition=condition, exception=exception)
