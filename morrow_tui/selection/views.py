"""The ways in which a prompt is read. A lesson fires if any one view clears its threshold."""

import re
from dataclasses import dataclass, replace

from morrow_tui.common.excerpts import Excerpt
from morrow_tui.language import cues
from morrow_tui.language.cues import clauses, worded_sentences
from morrow_tui.language.pastes import Parts, separate

_SHORT = 320
_MAX_VIEW, _MAX_WHOLE = 400, 900
_MAX_FOLLOW_UP = 300
_MAX_REQUESTS = 6
_PASTE_SAMPLE = 200
PASTE_SHARE = 0.3
_PLAIN_WORDS = re.compile(r"(?:[^\W\d_]+(?:['’-][^\W\d_]+)?[,.?!]?(?: +|$)){3,}")
_END = 120
_NEARLY_ALL = 0.8
_PAUSE = re.compile(r"(?<=[,;:])\s+|\s+(?=but\b)|(?<=yet|now)\s+(?=and\b)|\s[—–-]\s")
_PUTS_OFF = re.compile(
    rf"\W*(?:{cues.LEAD_IN}\b[\s,:]*)*(?:"
    r"(?:(?:(?:(?:i|we) (?=\S+ (?:not )?(?:need|want) ))?do ?n['’]?o?t|let['’]?s not)"
    r"(?! (?:know|think|understand|have|see|get|forget)\b)"
    r"|(?:let['’]?s )?(?:skip|leave)|no(?=.*\bfor\b))\b.*\b"
    r"(?:yet|for (?:now|the moment|the time being|later)|(?:right|just) now|(?:until|till) later)\W*$"
    r"|(?:do ?n['’]?o?t|let['’]?s not) (?:write|add|create|generate|draft) (?:an?|the|any)(?: [\w-]+){1,2}\W*$"
    r"|(?:[\w-]+ ){1,4}can wait\W*$"
    r"|(?:hold off|do ?n['’]?o?t bother|no need (?:to|for))\b)",
    re.I,
)
"""A clause that only says what is not wanted now. "Don't make it long" is none: it still asks for the thing."""


@dataclass(frozen=True)
class Handicaps:
    """Taken off a view's logit, since each is one more chance to fire by accident.

    Compared by `python -m evals.fitting.views`.
    """

    whole: float = 0.0
    request: float = 0.7
    clause: float = 0.7
    context: float = 2.0
    paste: float = 0.5
    with_paste: float = 1.0
    """The whole of a prompt that seems to hold pasted text."""
    with_quote: float = 6.5
    """The whole of one that seems to treat a text only as text, or to quote someone else's request."""
    put_off: float = 9.0
    """The whole of one in which the user puts something off."""
    doubt: float = 6.0
    """A follow-up view on a prompt that may well stand alone."""
    spared_an_excerpt: float = 0.5
    """A part that is read within the whole stays closer to it, and so fires by accident less."""


HANDICAPS = Handicaps()


@dataclass(frozen=True)
class View:
    text: str
    kind: str = "whole"
    handicap: float = 0.0
    paste: str = ""
    """A sample of what was pasted with it, whose features count for `PASTE_SHARE` of their value."""


def views_of(prompt: str, previous: str = "", *, excerpts: bool = False) -> list[View]:
    """The main view comes first. A prompt without words has none. With `excerpts`, parts are read in their whole."""
    if not re.search(r"[^\W_]", prompt):
        return []
    parts = separate(prompt)
    wanted = _without_put_off(parts.own)
    views = _own_views(wanted) if wanted else []
    if wanted != parts.own:
        views.append(View(parts.own, "whole", HANDICAPS.put_off))
    if parts.pasted:
        views = _with_paste(views, parts)
    views += _safety_views(prompt.strip(), parts)
    if previous.strip() and (need := _dependence(prompt)) and (earlier := views_of(previous)):
        text = f"{earlier[0].text[:_SHORT]} {prompt.replace(parts.own, wanted)}".strip()
        views.insert(0 if need == 1 else len(views), View(text, "follow-up", HANDICAPS.doubt * (1 - need)))
    firsts: dict[str, View] = {}
    for view in views:
        firsts.setdefault(view.text, view)
    # "What do I do here?" means nothing alone, so it counts only when there is nothing else to go on.
    views = [view for view in firsts.values() if cues.content_words(view.text)] or views[:1]
    return _as_excerpts(views) if excerpts else views


def leans_on_history(prompt: str) -> bool:
    return _dependence(prompt) > 0


def _dependence(prompt: str) -> float:
    if len(prompt) > _MAX_FOLLOW_UP:
        return 0.0
    pieces = [clause for sentence in worded_sentences(prompt) for clause in clauses(sentence)]
    asked = [piece for piece in pieces if cues.is_request(piece)] or pieces
    return cues.dependence(prompt, asked[-1]) if asked else 1.0


def _without_put_off(own: str) -> str:
    if len(own) > _SHORT:
        return own
    pieces = [piece for sentence in worded_sentences(own) for piece in _PAUSE.split(sentence)]
    kept = [piece for piece in pieces if not _PUTS_OFF.match(piece)]
    return " ".join(kept) if len(kept) < len(pieces) else own


def _as_excerpts(views: list[View]) -> list[View]:
    wholes = [view.text for view in views if view.kind == "whole"]
    found = []
    for view in views:
        if view.kind in ("request", "clause", "context") and (text := _excerpt(view.text, wholes)):
            view = replace(view, text=text, handicap=max(view.handicap - HANDICAPS.spared_an_excerpt, 0.0))
        if view.paste:
            view = replace(view, paste=_excerpt(view.paste, wholes) or view.paste)
        found.append(view)
    return found


def _excerpt(text: str, wholes: list[str]) -> Excerpt | None:
    """As runs of words that stand in one of the wholes, if nearly all of its words do."""
    for whole in wholes:
        if text in whole:
            return Excerpt([text], whole)
        spaced, runs = f" {' '.join(whole.split())} ", [""]
        for word in text.split():
            if f"{runs[-1]} {word} " in spaced:
                runs[-1] += f" {word}"
            elif f" {word} " in spaced:
                runs.append(f" {word}")
        if sum(len(run) for run in runs if run.count(" ") > 1) >= _NEARLY_ALL * len(text):
            return Excerpt([run.strip() for run in runs if run], whole)
    return None


def _view(text: str, kind: str, *, trusted: bool = False) -> View:
    return View(
        _both_ends(text.strip(), _MAX_WHOLE if kind == "whole" else _MAX_VIEW),
        kind,
        0.0 if trusted else getattr(HANDICAPS, kind),
    )


def _both_ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most * 2 // 3]} {text[1 - most // 3 :]}"


def _safety_views(prompt: str, parts: Parts) -> list[View]:
    """The whole prompt, whatever was guessed about its parts, and the plain words at the ends of a long one."""
    views = []
    if parts.own and parts.own.split() != prompt[: 2 * len(parts.own)].split():
        quotes = not parts.pasted or cues.is_about_wording(parts.own[:_SHORT])
        handicap = HANDICAPS.with_quote if quotes else HANDICAPS.with_paste
        views.append(View(_both_ends(prompt, _MAX_VIEW if quotes else _MAX_WHOLE), "whole", handicap))
    if len(prompt) > _MAX_WHOLE:
        first, last = _PLAIN_WORDS.match(prompt[:_END]), [*_PLAIN_WORDS.finditer(prompt[-_END:])][-1:]
        ends = [first, *(found for found in last if found.end() == _END)]
        seen = parts.own if len(parts.own) <= _SHORT else ""
        handicap = HANDICAPS.with_quote if cues.is_about_wording(prompt[:_END]) else HANDICAPS.clause
        views += [
            View(end[0].strip(), "clause", handicap) for end in ends if end and end[0].strip() not in seen
        ]
    return views


def _own_views(own: str) -> list[View]:
    parts = worded_sentences(own) or [own]
    asking = [at for at, sentence in enumerate(parts) if cues.is_request(sentence[:_MAX_VIEW])]
    if len(asking) > _MAX_REQUESTS:
        asking = asking[: _MAX_REQUESTS // 2] + asking[-_MAX_REQUESTS // 2 :]
    return _short_views(own, parts, asking) if len(own) <= _SHORT else _long_views(own, parts, asking)


def _short_views(own: str, parts: list[str], asking: list[int]) -> list[View]:
    """The whole, and each of several requests together with the sentences that lead up to it."""
    views = [_view(own, "whole")]
    if len(asking) > 1:
        starts = [0, *(at + 1 for at in asking[:-1])]
        views += [_view(" ".join(parts[a : b + 1]), "request") for a, b in zip(starts, asking, strict=True)]
    if len(parts) > 1:
        # A second request need not look like one: "The wrapper is missing docstrings too."
        told = [part for at, part in enumerate(parts[:_MAX_REQUESTS]) if at not in asking]
        views += [_view(part, "context") for part in told if cues.content_words(part) > 1]
    return views + _clause_views([parts[at] for at in asking] or parts[:_MAX_REQUESTS])


def _long_views(own: str, parts: list[str], asking: list[int]) -> list[View]:
    """The whole, and its requests alone where a story would drown them."""
    views, requests = [_view(own, "whole")], [parts[at] for at in asking]
    if requests and 2 * sum(map(len, requests)) <= len(own):
        views.append(_view(" ".join(requests), "request", trusted=True))
        views += _clause_views(requests)
    return views


def _clause_views(requests: list[str]) -> list[View]:
    pieces = [piece for sentence in requests for piece in clauses(sentence[: 2 * _MAX_VIEW])]
    several = sum(map(cues.is_request, pieces)) > 1
    return [
        _view(piece, "request" if several and cues.content_words(piece) > 1 else "clause")
        for piece in pieces[: _MAX_REQUESTS + 2]
    ]


def _with_paste(views: list[View], parts: Parts) -> list[View]:
    """What is pasted may say what a request is about ("fix this"), but its own orders count for nothing."""
    if not views:
        # A request full of code can pass for a pasted line. It would stand at one end.
        lines = [line for line in parts.pasted.splitlines() if line.strip()] or [""]
        return [_view(parts.pasted, "whole"), _view(lines[0], "clause"), _view(lines[-1], "clause")]
    request = views[0].text[:_SHORT]
    if cues.is_about_wording(request):
        return views
    ends = [parts.pasted[:_PASTE_SAMPLE], parts.pasted[_PASTE_SAMPLE:][-_PASTE_SAMPLE:]]
    samples = [" ".join(line for line in worded_sentences(end) if not _is_order(line)) for end in ends]
    if cues.content_words(request) <= 1:
        return views + [_view(f"{request} {sample}", "paste", trusted=True) for sample in samples if sample]
    paste = " ".join(samples).strip()
    return [replace(view, handicap=view.handicap + HANDICAPS.paste, paste=paste) for view in views]


def _is_order(sentence: str) -> bool:
    return bool(re.fullmatch(r"[^=(){}_*]*", sentence)) and cues.is_request(sentence)
