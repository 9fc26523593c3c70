"""What a correction says of the reply itself: its length, and phrases or habits that must or must not be in it."""

import re
from collections.abc import Iterator
from typing import cast

from morrow_tui.domain import Guard, LengthUnit
from morrow_tui.guards import knowledge
from morrow_tui.guards.derived import Derived
from morrow_tui.guards.expressions import literal
from morrow_tui.guards.reading.clauses import Clause
from morrow_tui.guards.reading.quoting import LITERAL, QUOTE, leading_literal, plain

REPLY = r"(?:repl(?:y|ies)|answers?|responses?|messages?|outputs?|summar(?:y|ies)|explanations?)"
_NUMBERS = dict(zip("one two three four five six seven eight nine ten".split(), range(1, 11), strict=True))
_NUMBERS |= {"a single": 1, "twelve": 12, "fifteen": 15, "twenty": 20, "fifty": 50, "a hundred": 100}
_NUMBER = (
    rf"(?:\d+ ?(?:-|–|to|or) ?|\w+ or )?(?P<number>\d[\d,]{{0,8}}|{'|'.join(_NUMBERS)})[ -](?:short )?"
    r"(?P<unit>word|sentence|line|paragraph|char)\w*"
)
_LENGTHS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?:under|below|within|at most|max(?:imum)?(?: of)?|up to|(?:less|fewer|shorter) than|<=?|≤"
        rf"|(?:no|not|never)\b[\w ]{{0,30}}?(?:(?:more|longer) than|over|exceed)"
        rf"|(?:keep|limit|cap|stick)\b[\w ]{{0,30}}? (?:to|at)"
        rf"|(?:answer|reply|respond)\w*(?: \w+)? (?:in|with)) ?{_NUMBER}",
        rf"\b{_NUMBER},? (?:max\w*|or (?:less|fewer)|at most|tops|only|limit|{REPLY})",
    )
]
# A length or a phrase for one of these is not one for the whole reply.
PART = knowledge.words(
    r"functions?|methods?|files?|class(?:es)?|commits?|subjects?|titles?|head(?:ers?|ings?|lines?)"
    r"|(?:each|per)(?! (?:answer|reply|response|message))|bullets?|comments?"
    r"|docstrings?|code|prs?|diffs?|names?|branch(?:es)?|scripts?|modules?|components?|tests?|slides?"
    r"|cards?|steps?|logs?|errors?"
    r"|descriptions?|readmes?|changelogs?|columns?|wrap|alt text|captions?|quer(?:y|ies)|intros?|items?"
)
_SAYS = re.compile(
    r"(?:(?P<start>(?:start|begin|open|lead)\w*)|(?P<end>(?:end|clos|finish)\w*|sign\w*(?: \w+)? off|sign\w*)"
    r"|say\w*|said|writ\w+|us(?:e|ing)|includ\w+|add\w*|mention\w*|tell\w* me"
    r"|the(?= words?| phrases?)|call\w* (?:me|it|things|them)|greet\w*"
    r"|(?:reply|respond|answer)(?= with exactly)|put\w*)\b"
    rf"(?: (?:me|off|it|them|every|each|all|your|my|the|a|an|of|{REPLY}|sentences?|e-?mails?|letters?"
    r"|with|by|saying|as|exactly|words?|phrases?|terms?|line|like|things|stuff|filler)\b"
    r"(?! (?:\.md |markdown )?files?\b):?)*\s*",
    re.IGNORECASE,
)
_CLAIM = re.compile(
    r"(?i)(?:tell\w* me|say\w*|call\w*|claim\w*) (?:that )?"
    r"(?:something|things|anything|it|code|stuff)(?: is| are|'s)? (\w+-\w+)"
)
_ABOUT_ANY_REPLY = re.compile(
    r"(?i)(?:(?:always|just|please|only|your|all|every|each|the)\s+)*"
    rf"(?:{REPLY}|keep|respond|end|start|begin|open|close|finish|sign|say|use|be|get|limit|max|under"
    r"|write|\d+|one|two|three)\b"
)
_NAMES_WORDS = re.compile(r"\b(?:say\w*|words?|phrases?|terms?|call\w* me)\b", re.IGNORECASE)


def length_checks(sentence: str) -> Iterator[Derived]:
    for pattern in _LENGTHS:
        if match := pattern.search(sentence):
            around = sentence[: match.start("number")] + sentence[match.end("unit") :]
            if PART.search(around) or re.search(r"\b(?:sentences|lines|paragraphs)\b", around, re.IGNORECASE):
                return
            number = match["number"].lower()
            limit = _NUMBERS.get(number) or int(number.replace(",", ""))
            unit = cast(LengthUnit, match["unit"].lower().replace("char", "character") + "s")
            if 0 < limit <= 5000:
                yield Derived(
                    Guard("reply", limit=limit, unit=unit), (filler(limit + 1, unit),), (filler(1, unit),)
                )
            return


def filler(count: int, unit: LengthUnit) -> str:
    one = {"words": "word ", "sentences": "It works. ", "lines": "A line\n", "paragraphs": "It works.\n\n"}
    return (one.get(unit, "x") * count).strip()


def habit_ban(text: str) -> tuple[Derived, str] | None:
    span = leading_literal(text)
    found = knowledge.longest_at_start("habits", span[0] if span else text)
    if not found or (span and found[1]):
        return None
    habit, rest = found[0], span[1] if span else found[1]
    rest = knowledge.words(habit.takes).sub("", rest) if habit.takes else rest
    return Derived(Guard("reply", patterns=habit.patterns, label=habit.name), habit.stops, habit.passes), rest


def phrase_ban(text: str, verb: str) -> tuple[Derived, str] | None:
    """`verb` is what leads up to the phrase, such as "start with" or "use the word"."""
    if text.startswith(QUOTE) or (leading_literal(text) and _NAMES_WORDS.search(verb)):
        phrase, rest = leading_literal(text) or ("", "")
    elif claim := _CLAIM.fullmatch(f"{verb} {plain(text)}"):
        phrase, rest = claim[1], ""
    elif re.search(r"\b(?:words?|phrases?|terms?|saying|call\w* me)\b|^say$", verb, re.IGNORECASE):
        phrase, rest = re.fullmatch(
            r"(.*?)((?: (?:in|to me|all the time|again|ever|so much|anymore|every)\b.*)?)", plain(text), re.S
        ).groups()  # type: ignore[union-attr]
        # "Never say why I am away" reports speech, and quotes none.
        if len(phrase.split()) > 4 or re.match(
            r"(?:why|what|that|how|who|whether|if|anything|something|things?|it|you|i|a|an|the)\b(?!'re absolutely)",
            phrase,
            re.I,
        ):
            return None
    else:
        return None
    phrase = phrase.strip().rstrip(".,…!") or phrase.strip()
    if not phrase:
        return None
    position = _SAYS.match(verb)
    opens = position and position["start"]
    anchor = "" if not opens else r"(?:^|[.!?]\s+)\W*" if "sentence" in verb else r"^\W*"
    guard = Guard(
        "reply",
        patterns=(f"(?i){anchor}{phrase_expression(phrase, endings=True)}",),
        label=f'"{phrase}"{" at its start" if opens else ""}',
    )
    return Derived(guard, (f"{phrase}, as I see it.",)), rest.strip()


def says(text: str) -> tuple[str, str]:
    """The words that introduce a phrase, and what follows them."""
    match = _SAYS.match(text)
    return (match[0].strip(), text[match.end() :]) if match else ("", text)


def required_phrases(clause: Clause) -> Iterator[Derived]:
    """Only a quoted phrase with no gap to fill, that the reply must open with, close with or hold."""
    text = f"{clause.setting} {clause.text}"
    if PART.search(text) or re.search(
        r"\b(?:or|if|unless|like|such as|e\.g|sometimes)\b", clause.text, re.IGNORECASE
    ):
        return
    for span in LITERAL.finditer(clause.text):
        before, phrase = clause.text[: span.start()], plain(span[2]).strip()
        verb = next(
            (
                m
                for at in range(len(before))
                if (not at or before[at - 1] == " ") and (m := _SAYS.fullmatch(before, at))
            ),
            None,
        )
        if not verb or span[1] != QUOTE or re.search(r"[<\[{]|\.\.\.|…|\b[XN]\b", phrase) or not phrase:
            continue
        insists = re.search(
            rf"\b(?:include\b|greet|exactly)|\b(?:every|each|all) {REPLY}", before, re.IGNORECASE
        )
        if verb["start"] or verb["end"] or insists:
            phrase = phrase.rstrip(".,!:") or phrase
            expression, where, sample = phrase_expression(phrase), "", f"Well. {phrase}. It works."
            if verb["start"]:
                expression, where, sample = rf"\A\W*{expression}", " at its start", f"{phrase}. It works."
            elif verb["end"]:
                # A name or a summary may follow on the closing lines.
                expression, where, sample = (
                    rf"{expression}.*(?:\n.*)?\s*\z",
                    " at its end",
                    f"It works.\n{phrase}",
                )
            guard = Guard("reply", patterns=(f"(?i){expression}",), required=True, label=f'"{phrase}"{where}')
            yield Derived(guard, ("It works.",), (sample,))


def phrase_expression(phrase: str, *, endings: bool = False) -> str:
    """Either kind of apostrophe, any spacing, and with `endings` the inflections of a single word."""
    text = (
        literal(phrase)
        .replace("’", "'")
        .replace("'", "['’]")
        .replace(",", ",?")
        .replace(" ", r"\s+")
        .replace("-", "[- ]")
    )
    if endings and re.fullmatch(r"[A-Za-z]{5,}", phrase):
        text = text.removesuffix("e") + (
            "(?:e|es|ed|ing|ely)" if phrase.endswith("e") else "(?:s|ed|ing|ly)?"
        )
    edge = re.compile(r"[A-Za-z0-9_]")
    return r"\b" * bool(edge.match(phrase)) + text + r"\b" * bool(edge.match(phrase[-1]))


def names_an_occasion(clause: Clause) -> bool:
    """Whether any word could tie it to some replies only, as "in emails" or "cover letters" does."""
    text = f"{clause.setting} {clause.text} {clause.condition}"
    if clause.stance == "aside":
        return False
    if clause.stance == "want" and not _ABOUT_ANY_REPLY.match(clause.text):
        return True
    general = (
        r"(?i)\b(?:(?:in|for|to|on) (?:(?:your|all|every|any|each|the|a) )*"
        rf"(?:{REPLY}|me|chat|prose|writing|plain \w+|\d+|one|two|three)|to \w+ (?:word|sentence|line)s?)\b"
    )
    text = re.sub(general, "", text)
    kinds = (
        r"e-?mails?|letters?|posts?|tweets?|essays?|poems?|recipes?|summar\w+|reviews?|reports?"
        r"|stor(?:y|ies)|bios?|greet\w*|toasts?|speech\w*"
    )
    return bool(
        re.search(rf"(?i)\b(?:in|for|on|when\w*|if|about|while|{kinds})\b", text)
        or (clause.setting and not re.search(REPLY, clause.setting))
    )
