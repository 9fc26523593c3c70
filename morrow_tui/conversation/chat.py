"""A conversation with a model that is given the lessons, and one prompt answered three ways."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from morrow_tui.common.errors import CancelledError, MorrowError
from morrow_tui.common.settings import Connection, save_settings
from morrow_tui.common.text import storable
from morrow_tui.conversation.briefing import Briefer
from morrow_tui.conversation.feed import SIMILAR
from morrow_tui.conversation.replies import Replies
from morrow_tui.conversation.selector import Selector
from morrow_tui.domain import Entry, undated
from morrow_tui.erasure.traces import containing
from morrow_tui.language.corrections import literal_values
from morrow_tui.lessons.inspection import Inspector
from morrow_tui.models.chat import ChatModel, Message
from morrow_tui.models.providers import open_chat_model
from morrow_tui.runtime import Runtime
from morrow_tui.selection.injection import Injection, compose, placed
from morrow_tui.store import facts

SOURCE = "chat"
"""Its name in the activity feed, and under `connections` in the settings."""
RETRIEVED = 5
_COMPARED_TOKENS = 400
_WITHDRAWN = "Removed: this reply repeated text that is no longer kept."


@dataclass(frozen=True)
class ChatTurn:
    prompt: str
    sent: tuple[tuple[Entry, float], ...] = ()
    """The rules that went with the prompt, each with the score or the cosine that chose it."""
    injection: Injection = Injection()  # noqa: RUF009
    selected: bool = False
    """Whether the rules have been chosen yet."""
    erased: int = 0
    """How many more were sent, and have been erased since."""
    reply: str = ""
    problem: str = ""
    """Why the reply is missing or incomplete."""
    retried_for: tuple[Entry, ...] = ()
    """The rules that a first reply broke, so that it was sent back."""
    breaches: tuple[Entry, ...] = ()
    """The rules that this reply breaks."""


def choose_model(runtime: Runtime, spec: str) -> None:
    open_chat_model(spec, runtime.settings)
    save_settings({"chat_model": spec})


def answer(
    runtime: Runtime,
    prompt: str,
    earlier: Sequence[ChatTurn],
    *,
    workspace: str,
    on_change: Callable[[ChatTurn], None],
    cancel: threading.Event | None = None,
) -> ChatTurn:
    """Only the newest turn carries rules, so one that is paused or erased is gone from the next request."""
    turn = ChatTurn(storable(prompt))
    try:
        history = [
            {"role": role, "content": text}
            for past in as_things_stand(runtime, earlier)[0]
            if past.reply
            for role, text in (("user", past.prompt), ("assistant", past.reply))
        ]
        model = open_chat_model(runtime.settings.chat_model, runtime.settings)
        connection = _connection(runtime, model)
        briefing = Briefer(runtime).brief(
            turn.prompt, connection, source=SOURCE, history=history, workspace=workspace
        )
    except MorrowError as error:
        return replace(turn, problem=str(error))
    selection = briefing.selection
    turn = _given(
        turn, [(rule, selection.scores.get(rule.id, 0.0)) for rule in briefing.sent], briefing.injection
    )
    messages = [*history, _asking(turn)]
    first = _streamed(model, messages, turn, on_change, cancel)

    def retry(reason: str, broken: tuple[Entry, ...]) -> ChatTurn:
        again = [
            *messages,
            {"role": "assistant", "content": first.reply},
            {"role": "user", "content": reason},
        ]
        return _streamed(model, again, replace(turn, retried_for=broken), on_change, cancel)

    try:
        return _checked(runtime, first, retry, [rule.id for rule in selection.sure], workspace)
    except MorrowError:
        return first  # A check that cannot run costs no reply.


def compare(
    runtime: Runtime,
    prompt: str,
    *,
    workspace: str,
    on_change: Callable[[int, ChatTurn], None],
    cancel: threading.Event | None = None,
) -> list[ChatTurn]:
    """The prompt alone, with no memory, with retrieval and with the heads' choice, in that order."""
    model = open_chat_model(runtime.settings.chat_model, runtime.settings)
    connection, bare = _connection(runtime, model), ChatTurn(storable(prompt))
    selection = Selector(runtime).select(bare.prompt, profile=connection.profile, workspace=workspace)
    cosines = Inspector(runtime).cosines(bare.prompt, workspace)
    similar = [(rule, cosines[i]) for i, rule in selection.live.items() if cosines.get(i, 0.0) > SIMILAR]
    choices: tuple[list[tuple[Entry, float]], ...] = (
        [],
        sorted(similar, key=lambda pair: -pair[1])[:RETRIEVED],
        [(rule, selection.scores.get(rule.id, 0.0)) for rule in selection.rules],
    )
    turns = [_given(bare, sent, compose([rule for rule, _ in sent], connection.budget)) for sent in choices]
    for at, turn in enumerate(turns):
        on_change(at, turn)
    # Requests that are the same are made once, so that no difference shown is the sampler's luck.
    same: dict[str, list[int]] = {}
    for at, turn in enumerate(turns):
        same.setdefault(turn.injection.text, []).append(at)
    for places in same.values():

        def share(news: ChatTurn, places: list[int] = places) -> None:
            for at in places:
                turns[at] = replace(turns[at], reply=news.reply, problem=news.problem)
                on_change(at, turns[at])

        share(_streamed(model, [_asking(turns[places[0]])], turns[places[0]], share, cancel, steady=True))
    return turns


def as_things_stand(runtime: Runtime, turns: Sequence[ChatTurn]) -> tuple[list[ChatTurn], list[Entry]]:
    """A conversation with nothing left of rules erased since, and its other rules as they are now, newest first."""
    now = {entry.tag: entry for entry in runtime.snapshot().entries.values()}
    known = _stored_facts(runtime) if any(turn.injection.facts for turn in turns) else set()
    gone: list[str] = []
    cleared = []
    for turn in turns:
        kept = tuple(pair for pair in turn.sent if pair[0].tag in now)
        known_facts = tuple(fact for fact in turn.injection.facts if {fact, undated(fact)} & known)
        if (kept, known_facts) != (turn.sent, turn.injection.facts):
            gone += [rule.rule for rule, _ in turn.sent if rule.tag not in now]
            gone += [undated(fact) for fact in turn.injection.facts if fact not in known_facts]
            injection = compose([rule for rule, _ in kept], facts=known_facts)
            turn = replace(
                turn, sent=kept, injection=injection, erased=turn.erased + len(turn.sent) - len(kept)
            )
        if any(rule.tag not in now for rule in (*turn.retried_for, *turn.breaches)):
            turn = replace(turn, retried_for=(), breaches=())
        if gone and _repeats(turn.reply, set(gone)):
            turn = replace(turn, reply="", problem=_WITHDRAWN)
        cleared.append(turn)
    tags = dict.fromkeys(rule.tag for turn in reversed(cleared) for rule, _ in turn.sent)
    return cleared, [now[tag] for tag in tags]


def _stored_facts(runtime: Runtime) -> set[str]:
    with runtime.store.read() as connection:
        return {text for _, text in facts.texts(connection, ("approved", "proposed", "superseded"))}


def _repeats(reply: str, texts: Collection[str]) -> bool:
    """A reply that quotes an erased text, or a literal value of it, would carry it into the next request."""
    return containing((), [*texts, *(value for text in texts for value in literal_values(text))])(reply)


def _connection(runtime: Runtime, model: ChatModel) -> Connection:
    return runtime.settings.connection(SOURCE, "complete" if model.hosted else "precise")


def _given(turn: ChatTurn, chosen: Sequence[tuple[Entry, float]], injection: Injection) -> ChatTurn:
    sent = tuple(pair for pair in chosen if pair[0].id in injection.included)
    return replace(turn, sent=sent, injection=injection, selected=True)


def _asking(turn: ChatTurn) -> Message:
    return {"role": "user", "content": placed(turn.prompt, turn.injection.text)}


def _checked(
    runtime: Runtime,
    first: ChatTurn,
    retry: Callable[[str, tuple[Entry, ...]], ChatTurn],
    fired: Collection[str],
    workspace: str,
) -> ChatTurn:
    """A reply that breaks a rule is sent back, once. If the second try fails to come, the first stands."""
    if first.problem:
        return first
    hear = partial(Replies(runtime).hear, source=SOURCE, workspace=workspace, fired=fired)
    turn, hearing = first, hear(first.reply, may_send_back=lambda finding: True)
    if hearing.sent_back:
        second = retry(hearing.reason, tuple(finding.lesson for finding in hearing.sent_back))
        turn = second if second.reply else replace(first, problem=f"The retry failed. {second.problem}")
        hearing = hear(turn.reply, may_send_back=lambda finding: False)
    return replace(turn, breaches=tuple(finding.lesson for finding in hearing.standing))


def _streamed(
    model: ChatModel,
    messages: Sequence[Message],
    turn: ChatTurn,
    on_change: Callable[[ChatTurn], None],
    cancel: threading.Event | None,
    *,
    steady: bool = False,
) -> ChatTurn:
    """A failure or a cancel keeps what has arrived."""

    def heard(piece: str) -> None:
        nonlocal turn
        turn = replace(turn, reply=turn.reply + piece)
        on_change(turn)

    on_change(turn)
    try:
        reply = model.complete(
            messages,
            temperature=0 if steady else None,
            max_tokens=_COMPARED_TOKENS if steady and not model.hosted else None,
            cancel=cancel,
            on_text=heard,
        )
    except CancelledError:
        return replace(turn, problem="Stopped.")
    except MorrowError as error:
        return replace(turn, problem=str(error))
    problem = (
        "Cut off at the length limit." if reply.cut_off else "" if reply.text else "The reply was empty."
    )
    return replace(turn, reply=reply.text, problem=problem)
