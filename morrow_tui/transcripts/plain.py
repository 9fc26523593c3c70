"""Plain text: `Name: words` lines, with date lines between them."""

import re
from collections import Counter
from collections.abc import Iterator

from morrow_tui.transcripts.steps import Turn, is_role_word, parse_time, role_of
from morrow_tui.transcripts.window import Window

_SAMPLE_CHARS = 2**16
_LABELLED = re.compile(
    r"(?:\[(?P<before>[^\]\n]{4,40})\] ?)?(?:\*\*)?(?P<name>[^\W\d_][\w.'’-]{0,24}(?: [\w.'’-]{1,24}){0,2}?)"
    r"(?: said)?(?: ?[(\[](?P<after>[^)\]\n]{1,40})[)\]])?(?:\*\*)?(?::(?:\*\*)?(?:\s+|$)|：)"
)
_DATE_LABEL = re.compile(
    r"(?:date|time|(?:session|chat|conversation|day)(?: \d+)?) ?[:,(–—-]? *", re.IGNORECASE
)
_DECORATION = " \t#=*_[]()–—-:"
# Words that open a line of prose with a colon, and are nobody's name.
_CAPTIONS = frozenset(
    """note notes example examples warning tip step summary answer question output input error result results
    reason option options usage todo ps important update edit subject title pros cons ingredients source""".split()
)


def plain_turns(window: Window, conversation: str) -> Iterator[Turn]:
    sample = window.ahead(_SAMPLE_CHARS)
    if "\0" in sample:
        raise window.error("this is not a text file.")
    names = Counter(label["name"] for line in sample.split("\n") if (label := _label(line)))
    # Between `User:` and `Assistant:`, a word that is followed by a colon once is prose, not a newcomer.
    only_regulars = {role_of(name) for name in names if is_role_word(name)} >= {"user", "assistant"}
    speaker, lines, first_line = "" if names else "user", list[str](), 0
    date = said_at = None
    fenced = False

    def finished() -> Iterator[Turn]:
        text = "\n".join(lines).strip()
        lines.clear()
        if speaker and text and (role := role_of(speaker)):
            name = role if is_role_word(speaker) else speaker
            yield Turn(conversation, role, name, text, said_at, first_line)

    while True:
        number, line = window.line, window.read_line()
        if line is None:
            break
        label = _label(line)
        if label and not is_role_word(name := label["name"]):
            is_prose = (fenced and not _is_regular(name, names)) or (only_regulars and names[name] < 2)
            label = None if is_prose else label
        if not fenced and (moment := _date_line(line)):
            yield from finished()
            date = moment
        elif label:
            yield from finished()
            speaker, first_line, fenced = label["name"], number, False
            said_at = parse_time(label["before"]) or parse_time(label["after"]) or date
            lines.append(line := line[label.end() :])
        elif not names and not fenced and not line.strip():
            # Notes with no speakers are the user's own, a paragraph at a time.
            yield from finished()
        else:
            if not lines:
                first_line, said_at = number, date
            lines.append(line)
        fenced ^= line.lstrip().startswith("```")
    yield from finished()


def _is_regular(name: str, names: Counter[str]) -> bool:
    return names[name] > 1 and name[0].isupper()


def _label(line: str) -> re.Match[str] | None:
    label = _LABELLED.match(line)
    if label is None or is_role_word(label["name"]):
        return label
    words = label["name"].split()
    is_sentence = len(words) > 1 and any(word[0].islower() for word in (words[0], words[-1]))
    is_heading = not line[label.end() :].strip()
    return (
        None if is_sentence or is_heading or words[0].casefold() in _CAPTIONS or _date_line(line) else label
    )


def _date_line(line: str) -> float | None:
    if len(line) > 80 or not re.search(r"\b\d{4}\b", line):
        return None
    text = line.strip(_DECORATION)
    if label := _DATE_LABEL.match(text):
        return parse_time(text[label.end() :].strip(_DECORATION)) or parse_time(text.partition(" ")[2])
    return parse_time(text)
