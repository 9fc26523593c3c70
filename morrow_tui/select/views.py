"""The ways in which a prompt is read. A lesson fires if any one view clears its threshold."""

import re
from dataclasses import dataclass

from morrow_tui.select import cues
from morrow_tui.select.clauses import clauses, sentences, without_ruled_out
from morrow_tui.select.pastes import Parts, separate

_SHORT = 320
_MAX_VIEW = 400
_MAX_REQUESTS = 6
_PASTE_SAMPLE = 240
HANDICAPS = {"whole": 0.0, "request": 0.0, "clause": 0.5, "context": 1.0, "paste": 1.0, "follow-up": 0.0}
"""Taken off the logit, since each extra view is one more chance to fire by accident."""
_DOUBT = 2.0


@dataclass(frozen=True)
class View:
    text: str
    kind: str = "whole"
    handicap: float = 0.0


def views_of(prompt: str, previous: str = "") -> list[View]:
    """The main view comes first. A prompt without words has none."""
    if not re.search(r"[^\W_]", prompt):
        return []
    parts = separate(prompt)
    views = _own_views(without_ruled_out(parts.own)) if parts.own else []
    if parts.pasted:
        views = _with_paste(views, parts)
    if previous.strip() and (need := _dependence(prompt)) and (earlier := views_of(previous)):
        follow_up = _view(f"{earlier[0].text[:_SHORT]} {prompt}", "follow-up", _DOUBT * (1 - need))
        views.insert(0 if need == 1 else len(views), follow_up)
    return list({view.text: view for view in reversed(views)}.values())[::-1]


def leans_on_history(prompt: str) -> bool:
    return _dependence(prompt) > 0


def _dependence(prompt: str) -> float:
    pieces = [clause for sentence in sentences(prompt[:_MAX_VIEW]) for clause in clauses(sentence)]
    asked = [piece for piece in pieces if cues.is_request(piece)] or pieces
    return cues.dependence(prompt, asked[-1]) if asked else 1.0


def _view(text: str, kind: str, doubt: float = 0.0) -> View:
    return View(text.strip()[: 2 * _MAX_VIEW if kind == "follow-up" else _MAX_VIEW], kind, HANDICAPS[kind] + doubt)


def _own_views(own: str) -> list[View]:
    parts = sentences(own) or [own]
    asking = [at for at, sentence in enumerate(parts) if cues.is_request(sentence[:_MAX_VIEW])]
    if len(asking) > _MAX_REQUESTS:
        asking = asking[: _MAX_REQUESTS // 2] + asking[-_MAX_REQUESTS // 2 :]
    if len(own) <= _SHORT:
        views = [_view(own, "whole")]
        if len(asking) > 1:
            starts = [0, *(at + 1 for at in asking[:-1])]
            views += [_view(" ".join(parts[a : b + 1]), "clause") for a, b in zip(starts, asking, strict=True)]
        asking = asking if len(parts) < 3 or asking else list(range(len(parts)))[:_MAX_REQUESTS]
        return views + _clause_views([parts[at] for at in asking] or parts)
    if not asking:
        return [_view(own, "whole"), _view(parts[0], "context"), _view(parts[-1], "context")]
    views = [_view(" ".join(parts[at] for at in asking), "request")]
    views += _clause_views([parts[at] for at in asking])
    for at in asking:
        vague = cues.content_words(parts[at]) <= 3
        near = " ".join([*(before[-200:] for before in parts[max(at - 1, 0) : at]), parts[at]] if at else parts[:2])
        views.append(_view(near, "context", -HANDICAPS["context"] if vague else 0.0))
    return views


def _clause_views(requests: list[str]) -> list[View]:
    pieces = [piece for sentence in requests for piece in clauses(sentence[: 2 * _MAX_VIEW])]
    return [_view(piece, "clause") for piece in pieces[: _MAX_REQUESTS + 2] if cues.content_words(piece)]


def _with_paste(views: list[View], parts: Parts) -> list[View]:
    """What is pasted may say what a request is about ("fix this"), but its own orders count for nothing."""
    if not views:
        return [_view(parts.pasted, "whole")]
    request = views[0].text[:_SHORT]
    if cues.is_about_wording(request):
        return views
    doubt = -HANDICAPS["paste"] if cues.content_words(request) <= 1 else 0.0
    ends = (parts.pasted[: 2 * _PASTE_SAMPLE], parts.pasted[-_PASTE_SAMPLE:])
    head, tail = (" ".join(s for s in sentences(end) if not _is_order(s)) for end in ends)
    samples = [head[:_PASTE_SAMPLE], *([tail] if len(parts.pasted) > _PASTE_SAMPLE else [])]
    return views + [_view(f"{request} {sample}", "paste", doubt) for sample in samples if sample]


def _is_order(sentence: str) -> bool:
    return bool(re.fullmatch(r"[^=(){}_*]*", sentence)) and cues.is_request(sentence)
