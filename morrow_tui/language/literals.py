"""The values in a correction that a rewrite must keep letter for letter."""

import re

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
