"""`wrap`: an `openai`, `anthropic` or `ollama` client whose requests carry the lessons that apply."""

import asyncio
import copy
import inspect
import logging
import os
import sys
import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import Profile
from morrow_tui.connect.bridge import Amendment, Bridge, Choices
from morrow_tui.connect.wire import Body, Route, events_in, route_of
from morrow_tui.morrow import Morrow

Client = TypeVar("Client")
_CLASSES = {
    "openai": ("OpenAI", "AsyncOpenAI"),
    "anthropic": (
        *("Anthropic", "AsyncAnthropic", "AnthropicBedrock", "AsyncAnthropicBedrock"),
        *("AnthropicVertex", "AsyncAnthropicVertex"),
    ),
    "ollama": ("Client", "AsyncClient"),
}
Hear = Callable[[Iterable[Any]], object]


@dataclass(frozen=True)
class _Method:
    """How one of a client's methods holds its request."""

    request: Callable[[Any, Body], tuple[Route | None, Any, object]]
    """From the client and the call's arguments to the route, the request and the server's address."""
    arguments: Callable[[Any, Body, Amendment], Body]
    """The arguments that send an amended request instead."""


def wrap(
    client: Client,
    *,
    db: str | os.PathLike[str] | None = None,
    workspace: str | os.PathLike[str] | None = None,
    profile: Profile | None = None,
    budget: int | None = None,
    retry: bool = False,
) -> Client:
    """A copy of an `openai`, `anthropic` or `ollama` client, sync or async, that adds the rules to each prompt.

    The copy shares the original's connections. If selection fails, the request is sent without new rules.
    With `retry`, a reply that breaks a lesson's check is asked for once more.
    """
    package = next((name for name in _CLASSES if _is_from(name, client)), None)
    if package is None:
        raise InputError(
            f"Cannot wrap a {type(client).__name__}. "
            "Pass a client such as openai.OpenAI(), anthropic.Anthropic() or ollama.Client(), or its async form."
        )
    choices, place, morrow = Choices(profile, budget), workspaces.normalise(workspace), Morrow(db)
    bridge = Bridge(morrow, "python", choices, logging.getLogger("morrow_tui").warning)
    weakref.finalize(bridge, morrow.close)

    def amend(route: Route | None, body: Any, url: object) -> Amendment:
        return bridge.amend(route, body, str(url), place) if route else Amendment("skipped")

    # Wrapping twice replaces the first choices, so that two workspaces' rules are never sent together.
    base = getattr(client, "_morrow_base", type(client))
    shapes = _OLLAMA_METHODS if package == "ollama" else _POST
    methods = {name: _amending(getattr(base, name), shape, amend, retry) for name, shape in shapes.items()}
    # The others' own copy has no resources yet, which would stay bound to the original.
    wrapped = copy.copy(client) if package == "ollama" else cast(Any, client).copy()
    # A subclass, because `with_options` makes a new instance of the client's class.
    wrapped.__class__ = type(base.__name__, (base,), {"_morrow_base": base, **methods})
    return cast(Client, wrapped)


def _is_from(package: str, client: object) -> bool:
    """Without importing the package: whoever holds one of its clients has done so."""
    module = sys.modules.get(package)
    return any(isinstance(client, getattr(module, name, ())) for name in _CLASSES[package])


def _posted(client: Any, arguments: Body) -> tuple[Route | None, Any, object]:
    route, body = route_of(arguments["path"]), arguments.get("body")
    if route and isinstance(body, dict) and "messages" in body:
        body = arguments["body"] = body | {"messages": _plain(body["messages"])}
    return route, body, client.base_url


def _plain(value: Any) -> Any:
    """Anthropic's client takes iterators and its own reply objects as messages and as their content."""
    if hasattr(value, "model_dump"):
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude=unsent, warnings=False
        )
    if isinstance(value, Mapping):
        return {key: _plain(part) if key == "content" else part for key, part in value.items()}
    return (
        [*map(_plain, value)] if isinstance(value, Iterable) and not isinstance(value, str | bytes) else value
    )


def _to_post(client: Any, arguments: Body, amendment: Amendment) -> Body:
    options = dict(arguments.get("options") or {})
    for name, value in amendment.headers.items():
        own = {**client.default_headers, **(options.get("headers") or {})}
        listed = [given for key, given in own.items() if key.lower() == name and isinstance(given, str)]
        options["headers"] = {**(options.get("headers") or {}), name: ",".join([*listed[-1:], value])}
    return {"body": amendment.body, "options": options}


def _ollama_method(route: Route, field: str) -> _Method:
    """These methods' arguments are named like the fields of their requests."""

    def request(client: Any, arguments: Body) -> tuple[Route, Any, object]:
        if route == "chat":
            arguments["messages"] = [dict(message) for message in arguments.get("messages") or ()]
        return route, arguments, getattr(getattr(client, "_client", None), "base_url", "")

    return _Method(request, lambda client, arguments, amendment: {field: cast(Body, amendment.body)[field]})


_POST = {"post": _Method(_posted, _to_post)}
"""`create`, `parse`, `stream` and their raw-response forms all end in `post`."""
_OLLAMA_METHODS = {
    "chat": _ollama_method("chat", "messages"),
    "generate": _ollama_method("generate", "prompt"),
}


def _amending(
    method: Callable[..., Any], shape: _Method, amend: Callable[..., Amendment], retry: bool
) -> Callable[..., Any]:
    signature = inspect.signature(method)

    def send(call: inspect.BoundArguments, amendment: Amendment) -> Any:
        if amendment.body is not None:
            call.arguments.update(shape.arguments(call.args[0], call.arguments, amendment))
        return method(*call.args, **call.kwargs)

    @wraps(method)
    def blocking(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        amendment = amend(*shape.request(args[0], call.arguments))
        result = send(call, amendment)
        if not (exchange := amendment.exchange):
            return result
        if retry and exchange.is_checked:
            result, events = _held(result)
            if not (again := exchange.hear(events, retry=True)):
                return result
            result = send(call, again)
        return _overheard(result, exchange.hear)

    @wraps(method)
    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        amendment = await asyncio.to_thread(amend, *shape.request(args[0], call.arguments))
        result = await send(call, amendment)
        if not (exchange := amendment.exchange):
            return result
        if retry and exchange.is_checked:
            result, events = await _held_async(result)
            if not (again := await asyncio.to_thread(exchange.hear, events, retry=True)):
                return result
            result = await send(call, again)
        return await asyncio.to_thread(_overheard, result, exchange.hear)

    return awaiting if inspect.iscoroutinefunction(method) else blocking


def _held(result: Any) -> tuple[Any, list[Any]]:
    """The result, which can still be read from its start, and all of its events."""
    if inspect.isgenerator(result):
        pieces = list(result)
        return (piece for piece in pieces), [*map(_dumped, pieces)]
    if response := _http_response(result):
        return result, [*events_in(response.read())]
    return result, [_dumped(result)]


async def _held_async(result: Any) -> tuple[Any, list[Any]]:
    if inspect.isasyncgen(result):
        pieces = [piece async for piece in result]

        async def again() -> AsyncIterator[Any]:
            for piece in pieces:
                yield piece

        return again(), [*map(_dumped, pieces)]
    if response := _http_response(result):
        await response.aread()
    return _held(result)


def _overheard(result: Any, hear: Hear) -> Any:
    """The result. `hear` gets its events now or, from a stream, once the caller has read them."""

    def hear_objects(pieces: list[Any]) -> None:
        hear(map(_dumped, pieces))

    def hear_bytes(pieces: list[bytes]) -> None:
        hear(events_in(b"".join(pieces)))

    if inspect.isgenerator(result):
        return _copied(result, hear_objects)
    if inspect.isasyncgen(result):
        return _copied_async(result, hear_objects)
    response = _http_response(result)
    if response is None or response.is_closed:
        hear(_held(result)[1])
    else:
        _listen(response, hear_bytes)
    return result


def _listen(response: Any, hear: Callable[[list[bytes]], None]) -> None:
    """Every way of reading a response goes through its bytes and ends by closing it, perhaps early."""
    pieces: list[bytes] = []
    read, read_async, close, close_async = (
        response.iter_bytes,
        response.aiter_bytes,
        response.close,
        response.aclose,
    )

    def finish(_: object = None) -> None:
        heard, pieces[:] = pieces[:], []
        if heard:
            hear(heard)

    def closing() -> None:
        close()
        finish()

    async def closing_async() -> None:
        await close_async()
        await asyncio.to_thread(finish)

    response.iter_bytes = lambda *args, **options: _copied(read(*args, **options), finish, pieces)
    response.aiter_bytes = lambda *args, **options: _copied_async(
        read_async(*args, **options), finish, pieces
    )
    response.close, response.aclose = closing, closing_async


def _copied(
    source: Iterator[Any], done: Callable[[Any], None], seen: list[Any] | None = None
) -> Iterator[Any]:
    seen = [] if seen is None else seen
    for piece in source:
        seen.append(piece)
        yield piece
    done(seen)


async def _copied_async(
    source: AsyncIterator[Any], done: Callable[[Any], None], seen: list[Any] | None = None
) -> AsyncIterator[Any]:
    seen = [] if seen is None else seen
    async for piece in source:
        seen.append(piece)
        yield piece
    await asyncio.to_thread(done, seen)


def _http_response(result: Any) -> Any:
    found = (getattr(result, name, None) for name in ("http_response", "response"))
    return next((response for response in found if hasattr(response, "iter_bytes")), None)


def _dumped(result: Any) -> Any:
    return result.model_dump(warnings=False) if hasattr(result, "model_dump") else result
