"""Whose fact it is. Small models blur "my dog" and "my neighbour's dog", so rules of English decide."""

import re

from morrow_tui.facts.words import STOP_WORDS, terms

USER = "user"
_PEOPLE = "|".join(
    """neighbou?r friend mate flatmate roommate housemate teammate classmate colleague coworker co-worker peer
    counterpart boss manager lead director supervisor mentor intern report assistant client customer vendor
    supplier contractor consultant competitor rival landlord landlady tenant teacher student doctor dentist
    wife husband partner spouse girlfriend boyfriend ex mother father mum mom dad parent son daughter child
    children kid brother sister sibling cousin aunt uncle niece nephew grand[a-z]+ [a-z]+-in-law
    man woman guy lady people folks someone somebody predecessor""".split()
)
_GROUPS = "team|group|squad|crew|department|division|office|company|firm|lab"
_NAME = r"(?:(?:Dr|Mrs?|Ms|Prof)\.? )?[A-Z][\w-]*(?: [A-Z][\w-]*)*"
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|me|my|mine|myself|we|us|our|ours|the user)\b")
_THIRD_PERSON = re.compile(r"(?i)\b(?:he|she|they|his|her|hers|their|theirs)\b")
_SPEAKER = re.compile(r"([^\W\d_][\w.'’ -]{0,40}): (?=.*\b(?i:i|me|my|we|our)\b)")
_MODIFIERS = rf"(?:(?!(?:{'|'.join(STOP_WORDS - {'other'})})\b)[\w-]+ )"
_SOMEONE = re.compile(
    rf"""(?ix)\b(?:
        (?:my|our|the|a|an|his|her|their)\ {_MODIFIERS.replace(" ", "[ ]")}{{0,2}}?(?P<person>{_PEOPLE})s?
      | (?:the|another|their)\ (?P<group>{_MODIFIERS.replace(" ", "[ ]")}{{1,2}}?(?:{_GROUPS}))s?
      | (?P<elsewhere>next\ door|upstairs|downstairs|down\ the\ (?:hall|road|street)|across\ the\ \w+)
    )\b"""
)
_NAMED = re.compile(rf"\b({_NAME})(?:['’]s\b| (?:has|had|is|was|[a-z]+[^s\W]s)\b)")
_IS_NAMED = re.compile(rf"(?:['’]s name)? (?:is|are|was)(?: now)?(?: called| named)? {_NAME}")
_OPENING = re.compile(
    r"(?i)(?:(?:and|but|so|also|now|oh|well|actually|currently|these days|anyway|recently"
    r"|(?:last|this) (?:week|month|year))\b,? |(?:(?!my |our |i )\w+ ){0,2}\w+, (?=(?:i|we|my|our)\b))*"
)
_NOUN_PHRASE = re.compile(
    rf"(?i:the |an? )?({_NAME}(?= [a-z]+s\b|['’]s)|\S+?(?: \S+?){{0,4}}?)"
    r"(?=['’]s\b|, | (?:is|are|was|were|has|have|had|will|must|can|do|does|[a-z]+ed|[a-z]+[^s\W]s)\b)"
)
_OPENING_PRONOUN = re.compile(r"(?:It|He|She|They|(?P<possessive>Its|His|Her|Their))(?=[ '’])")
_LEANS_BACK = re.compile(r"(?i)(?:it|its|with|who|which|whose|named|called)\b")
_OBJECT = re.compile(
    r"(?:\b(?:has|have|got|bought|adopted) an?|^(?:I|We) \w+ (?:with|an?|the)) "
    rf"((?:(?!(?:{'|'.join(STOP_WORDS | {'named', 'called'})})\b)[\w-]+ ?)+)"
)


def split_speaker(text: str) -> tuple[str, str]:
    """Who "I" is in a fact, and the fact without that label."""
    label = _SPEAKER.match(text)
    return (label[1], text[label.end() :]) if label else (USER, text)


def in_first_person(text: str) -> bool:
    return bool(_FIRST_PERSON.search(text))


def subject_of(text: str) -> str:
    """`user`, `user's sister`, a speaker's name, or the thing that the sentence opens with."""
    speaker, text = split_speaker(text)
    opening = _OPENING.match(text)
    text = text[opening.end() :] if opening else text
    someone = _SOMEONE.match(text)
    if _FIRST_PERSON.match(text):
        # Who my manager is, is my fact. What my manager drives is not.
        if someone and someone["person"] and not _IS_NAMED.match(text, someone.end()):
            name = re.match(rf",?( {_NAME})", text[someone.end() :])
            return f"{speaker}'s {someone['person'].lower()}{name[1] if name else ''}"
        return speaker
    if re.search(r"\b(?:is|are|was) (?:now )?(?:my|our|(?:what|where|who) (?:I|we))\b[^'’]*$", text):
        return speaker
    phrase = _NOUN_PHRASE.match(text)
    return phrase[1][:60] if phrase else ""


def owner_of(text: str) -> str:
    """The person or group behind a fact. A thing with no owner named, such as "the boiler", is the speaker's."""
    speaker, bare = split_speaker(text)
    subject = subject_of(text)
    if subject.startswith(speaker):
        return subject
    head = re.split(r" (?:is|are|was|were)\b", bare, maxsplit=1)[0]
    if others := _others(head):
        return " ".join(sorted(others[0][1]))
    is_name = re.fullmatch(_NAME, subject) and not bare.startswith(("The ", "All ", "It "))
    return subject.casefold() if is_name else speaker


def keeps_owner(fact: str, earlier: str, clause: str) -> bool:
    """Whether a fact stays with whoever was last mentioned in its clause, or in the words before that."""
    if not (in_first_person(fact) or _THIRD_PERSON.search(clause) or _LEANS_BACK.match(clause)):
        earlier = ""
    said, own_terms = f"{earlier} {clause}".strip(), set(terms(fact))
    mine = max((match.start() for match in _FIRST_PERSON.finditer(said)), default=-1)
    others = [words for start, words in _others(said) if start >= mine]
    if owner_of(fact) != USER:
        return not others or any(words & own_terms for words in others)
    # "I have a dog. He is called Rex" is mine, but "I met them. Their dog is called Rex" is not.
    theirs = any(match[0].lower().startswith("their") for match in _THIRD_PERSON.finditer(said, max(mine, 0)))
    return not theirs and all(words & own_terms for words in others)


def standing_alone(fact: str, before: str) -> str:
    """A fact that opens with a pronoun takes its subject from the fact before it. Empty if that gives none."""
    if not (pronoun := _OPENING_PRONOUN.match(fact)):
        return fact
    thing, subject = _OBJECT.search(before), _NOUN_PHRASE.match(before)
    if thing:
        noun = f"{'My' if before.startswith('I ') else 'The'} {thing[1].strip()}"
    elif subject and not before.startswith(("I ", "I'", "We ", "We'")):
        noun = subject[0]
    else:
        return ""
    return noun + ("'s" if pronoun["possessive"] else "") + fact[pronoun.end() :]


def _others(text: str) -> list[tuple[int, set[str]]]:
    """Where other people are mentioned, each with the terms that name them."""
    found = [(match.start(), match[match.lastgroup or 0]) for match in _SOMEONE.finditer(text)]
    found += [(match.start(), match[1]) for match in _NAMED.finditer(text) if not _is_common(match, text)]
    return sorted(((start, set(terms(words))) for start, words in found if terms(words)), key=lambda f: f[0])


def _is_common(name: re.Match[str], text: str) -> bool:
    """A sentence's first word has a capital anyway: "Rent is 900" and "My dog" name nobody."""
    opens = not text[: name.start()].rstrip() or text[: name.start()].rstrip()[-1] in ".!?"
    return opens and (name[1].split()[0].lower() in STOP_WORDS or name[0].endswith((" is", " was")))
