"""The words by which facts are found and compared: stems without stop words, in any script, and names."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from morrow_tui.common.text import one_line
from morrow_tui.language.terms import stem

STOP_WORDS = frozenset(
    """a about above after again all also am an and any anybody anyone anything are as at be because been before
    being both but by can cannot could did do does doing done down during each either else ever every few for
    from get gets got had has have having he her here hers herself him himself his how i if in into is it its
    itself just let many may me might mine more most much must my myself neither no nor not of off oh ok okay on
    once only onto or other our ours ourselves out over own please quite really shall she should so some somebody
    someone something such than that the their theirs them themselves then there these they this those though
    through to too under until up upon us very was we were what whatever when whenever where whether which while
    who whom whose why will with would yeah yes yet you your yours yourself""".split()
)
# These scripts put no spaces between words (Korean glues its particles on), so pairs of characters stand in.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")
_CLITIC = re.compile(r"(?i)\b(?:can|won|ain|shan)['’]t\b|n['’]t\b|(?<=\w)['’](?:s|m|d|re|ve|ll)\b")
_ACCENT = re.compile("[\u0300-\u036f]")
CLAUSE_END = re.compile(r"[,;:] | (?=(?:but|and|so|because|while|whereas)\b)")
CONNECTIVE = re.compile(r"(?i)^(?:(?:but|and|so|also|because|while|whereas) )+")
_IRREGULAR = dict(
    pair.split(":")
    for pair in """ate:eat began:begin bought:buy broke:break broken:break brought:bring built:build came:come
    caught:catch children:child chose:choose chosen:choose drank:drink drew:draw driven:drive drove:drive
    eaten:eat felt:feel flew:fly found:find gave:give given:give goes:go gone:go grew:grow held:hold kept:keep
    knew:know led:lead lost:lose made:make meant:mean men:man met:meet paid:pay ran:run rode:ride said:say
    sang:sing saw:see seen:see sent:send slept:sleep sold:sell spent:spend spoke:speak spoken:speak swam:swim
    taken:take taught:teach thought:think told:tell took:take went:go women:woman won:win wore:wear
    written:write wrote:write""".split()
)
_AUXILIARIES = {"was": ("am", "is"), "were": ("are",), "had": ("has", "have")}
_LONGEST_TERM = 60
_NUMBER = re.compile(
    r"(?i).*\d|(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty)$"
)
_DAY = re.compile(
    r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|April|May|June|July|August"
    r"|September|October|November|December)$"
)
_ADDRESS = re.compile(r"\S+@\S+|https?://\S+")
_TITLES = frozenset(("dr", "mr", "mrs", "ms"))


def terms(text: str, *, asking: bool = False) -> list[str]:
    """Each term once, in order. A question asks for a lone Chinese character only where it stands alone."""
    plain = unicodedata.normalize(
        "NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", _CLITIC.sub("", text)))
    )
    found: list[str] = []
    for match in _RUN.finditer(plain):
        unspaced, word = match.groups()
        if unspaced:
            found += map("".join, pairwise(unspaced))
            found += unspaced if len(unspaced) == 1 or not asking else ""
        elif (folded := word.casefold()) not in STOP_WORDS or _is_a_name(word, match.start(), plain):
            found.append(stem(_IRREGULAR.get(folded, folded)[:_LONGEST_TERM]))
    return list(dict.fromkeys(found))


def content_words(text: str) -> list[tuple[str, list[str]]]:
    """The words that are no stop words, as written, each with its terms."""
    wanted = set(terms(text, asking=True))
    found = [(word, terms(f" {word}", asking=True)) for word in _WORD.findall(_CLITIC.sub("", text))]
    return [(word, kept) for word, own in found if (kept := [term for term in own if term in wanted])]


def gist(text: str) -> str:
    """Equal for wordings that differ only in their order, endings and small words."""
    return " ".join(sorted(terms(text))) or text


def as_sentence(text: str) -> str:
    """With a capital and a stop, as the models that read pairs were trained."""
    line = one_line(text)
    return f"{line[:1].upper()}{line[1:].rstrip('.')}."


def plainly_spaced(text: str) -> str:
    """Text from a web page or a word processor may part its words with no-break spaces."""
    return re.sub("[\u00a0\u2007\u202f]", " ", text)


def is_latin(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return 2 * sum(letter < "\u0250" for letter in letters) >= len(letters)


def _is_a_name(word: str, start: int, text: str) -> bool:
    """IT, the US, May and Will are no stop words."""
    return (word in ("IT", "US", "WHO") and not text.isupper()) or (word in ("May", "Will") and start > 0)


def without(text: str, removed: Iterable[str]) -> str:
    for sentence in removed:
        before, _, after = text.partition(sentence)
        text = before + after.lstrip(" ")
    return text.strip()


def looks_back(text: str, other: str) -> bool:
    """Whether it says what the other does, with another value and in the past tense, and nothing more.

    "I lived in Paris" does not end "I live in Berlin", however late it is said. "I lived in Berlin" does.
    """
    said, held = (_WORD.findall(one.casefold().replace("i'm ", "i am ")) for one in (text, other))
    at = next((at for at, pair in enumerate(zip(said, held, strict=False)) if pair[0] != pair[1]), 0)
    own = set(terms(text))
    if not at or CLAUSE_END.search(text) or values_in(" ".join(["-", *other.split()[at:]])) & own:
        return False
    if _is_past(held[at]) or own.issuperset(terms(other)):
        return False
    if said[at : at + 2] == ["used", "to"]:
        return terms(" ".join(said[at + 2 : at + 3])) == terms(held[at])
    if said[at] in _AUXILIARIES:  # It may only help a verb, as in "was moved to".
        return held[at] in _AUXILIARIES[said[at]] and own <= values_in(text).union(terms(other))
    return _is_past(said[at]) and terms(said[at]) == terms(held[at])


def _is_past(word: str) -> bool:
    return word in _AUXILIARIES or word.endswith("ed") or (word in _IRREGULAR and not word.endswith("s"))


def values_in(text: str) -> set[str]:
    """The names, numbers and days of a text, as terms. Its first word has a capital anyway, so it is no name."""
    found = set(terms(" ".join(_ADDRESS.findall(text))))
    for word, own in content_words(text):
        is_name = word.lower() != word and re.search(rf"[^.!?\s]\s+\W?{re.escape(word)}\b", text)
        if is_name or _NUMBER.match(word) or _DAY.match(word):
            found.update(own)
    return found - _TITLES
