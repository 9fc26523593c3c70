"""A guess at which words are the user's own, and which they pasted or quoted. The whole is read all the same."""

import re
from dataclasses import dataclass
from itertools import islice

from morrow_tui.language import cues
from morrow_tui.language.sentences import sentences

_EDGE = 6000
"""Of a huge prompt, this much of each end is read closely; the middle is only searched for requests."""
_MAX_REQUEST_PARAGRAPH = 350
_FENCE = re.compile(r"\s*(```|~~~|\"\"\"\s*$|</?pasted[_-]?\w*)")
_MACHINE_LINE = re.compile(
    r"""\s*(?:[>$#@|{}<+=*]{1}\S|[>$#|{}]|//|--\ |\[?\d{1,4}[-:/.]\d\d|\[\w+\]|[A-Z][a-z]{2}\ +\d+\ \d\d:
        |(?:INFO|WARN|WARNING|ERROR|DEBUG|TRACE|FATAL|SELECT|FROM|WHERE|GET|POST)\b|Traceback|File\ "|at\ [\w.$<]+[.(]
        |(?:def|class|import|from|return|const|let|var|func|fn|if|for)\ .*[=(:;{]|[\w.]+(?:Error|Exception)\b:
        |(?:From|To|Cc|Subject|Date|Sent):\ |[\w.\[\]]+\ ?=\ ?\S|(?:import|from)\ [\w.]+(?:\ import\ .*|\ as\ \w+)?$)
        |(?:\ {4}|\t)|.*[;{}]\s*$""",
    re.X,
)
_LETTER = re.compile(r"[^\W\d_]| ")
_QUOTE = re.compile(
    r"\"([^\"\n]{1,600})\"|“([^”]{1,600})”|(?<!\w)['‘]((?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,600})['’](?!\w)"
    r"|`([^`\n]{1,600})`|<!--(.{1,600}?)-->",
    re.S,
)
_MENTIONED = re.compile(
    r"\b(?:(the word) [\w-]+"
    r"|(the (?:words|phrase|term|string))(?: (?!(?:as|back|in|into|to|and|of|for|with)\b)[\w-]+){1,4})",
    re.I,
)
_LINE_IN_THE_MIDDLE = re.compile(r"^[A-Za-z][^\n=<>{}|]{8,300}$", re.M)
_MAX_MIDDLE_LINES = 400


@dataclass(frozen=True)
class Parts:
    own: str
    pasted: str = ""


def separate(prompt: str) -> Parts:
    own, pasted = _by_lines(_shortened(prompt.strip().replace("\r\n", "\n")))
    own, introduced = _by_introduction(own, has_paste=bool(pasted))
    own = _without_mentions(_without_quoted_orders(own))
    pasted = f"{introduced}\n{pasted}".strip()
    return Parts(own, pasted) if re.search(r"\w", own) else Parts("", pasted or prompt[:_EDGE])


def _shortened(prompt: str) -> str:
    if len(prompt) <= 3 * _EDGE:
        return prompt
    head, middle, tail = prompt[:_EDGE], prompt[_EDGE:-_EDGE], prompt[-_EDGE:]
    kept, fenced = [], head.count("```") % 2 == 1
    for at, piece in enumerate(middle.split("```", _MAX_MIDDLE_LINES)):
        kept += ["```"] if at else []
        if (at % 2 == 1) == fenced:
            lines = (match[0] for match in islice(_LINE_IN_THE_MIDDLE.finditer(piece), _MAX_MIDDLE_LINES))
            kept += [line for line in lines if cues.opens_as_request(line)][:3]
    return "\n".join([head, *kept, tail])


def _by_lines(prompt: str) -> tuple[str, str]:
    """Fenced blocks, and lines that look like code, logs, tables or mail headers, are pasted."""
    lines = prompt.split("\n")
    if len(lines) == 1:
        return prompt, ""
    own, pasted, fenced = [], [], False
    for line in lines:
        if _FENCE.match(line) or (line.count("```") == 1 and not fenced):
            if line.count("```") != 2:
                fenced = not fenced
            own.append(line.partition("```")[0] + "\n" if "```" in line else "\n")
        elif fenced or (line.strip() and _is_machine_text(line[:400])):
            pasted.append(line)
            own.append("")
        else:
            own.append(line)
    return re.sub(r"\n\s*\n", "\n\n", "\n".join(own)).strip(), "\n".join(pasted)


def _is_machine_text(line: str) -> bool:
    if _MACHINE_LINE.match(line):
        return True
    return len(_LETTER.findall(" ".join(line.split()))) < 0.72 * len(line.strip()) and not cues.is_request(
        line
    )


def _by_introduction(own: str, *, has_paste: bool) -> tuple[str, str]:
    """Prose is pasted when a short request before or after it says so: "summarise this:", "the above"."""
    paragraphs = own.split("\n\n") if "\n\n" in own else own.split("\n")
    if len(paragraphs[-1]) > _MAX_REQUEST_PARAGRAPH and "\n" in paragraphs[-1]:
        paragraphs[-1:] = paragraphs[-1].rsplit("\n", 1)
    first, last = paragraphs[0], paragraphs[-1]
    if len(paragraphs) < 2:
        return own, ""
    opens, closes = (len(p) <= _MAX_REQUEST_PARAGRAPH and _has_request(p) for p in (first, last))
    if has_paste and closes and len(paragraphs) == 2 and not cues.is_about_wording(first):
        return own, ""
    if (
        opens
        and (cues.points_at_text(first) or cues.is_about_wording(first))
        and not _lists_requests(first, own)
    ):
        # An order at the end of a pasted text is part of it, unless it is plainly about that text.
        resumes = closes and len(paragraphs) > 2 and not cues.is_about_wording(first)
        body = paragraphs[1:-1] if resumes else paragraphs[1:]
        return f"{first}\n{last}" if resumes else first, "\n".join(body)
    refers_up = cues.is_about_wording(last) or re.search(r"\babove\b", last)
    if closes and len(own) - len(last) > (
        _MAX_REQUEST_PARAGRAPH // 2 if refers_up else _MAX_REQUEST_PARAGRAPH
    ):
        if opens and not refers_up:
            return f"{first}\n{last}", "\n".join(paragraphs[1:-1])
        return last, "\n".join(paragraphs[:-1])
    if opens and len(own) - len(first) > _MAX_REQUEST_PARAGRAPH and not _lists_requests(first, own):
        return first, "\n".join(paragraphs[1:])
    return own, ""


def _has_request(paragraph: str) -> bool:
    return any(map(cues.is_request, sentences(paragraph, casual=True)))


def _lists_requests(first: str, own: str) -> bool:
    """ "Please do the following:" introduces the user's own requests."""
    return bool(
        re.search(r"\b(?:do|things?|tasks?|questions?|jobs?|with)\b[\w ]{0,20}:\s*$", first, re.I)
    ) and bool(re.search(r"^\s*(?:[-*•]|\d+[.)]) ", own, re.M))


def _without_quoted_orders(own: str) -> str:
    """A quoted request is someone else's. So is any quoted text whose wording alone is asked about."""
    about_wording = cues.is_about_wording(_QUOTE.sub(" ", own))

    def kept(match: re.Match[str]) -> str:
        quoted = next(group for group in match.groups() if group)
        is_order = any(map(cues.is_request, re.split(r"[.:!,]\s+", quoted)))
        return '"…"' if about_wording or (is_order and len(quoted.split()) >= 3) else match[0]

    stripped = _QUOTE.sub(kept, own)
    return stripped if len(re.findall(r"\w+", stripped)) >= 2 else own


def _without_mentions(own: str) -> str:
    """In "spell the word migration", nobody is asking about migrations."""
    return _MENTIONED.sub(r"\1\2 …", own) if cues.is_about_wording(own) else own
