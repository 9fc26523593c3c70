"""Reading what a client library hands back, without using it up: an object, a raw response or a stream."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from morrow_tui.connect.replies import events_in

Hear = Callable[[Iterable[Any]], object]


def held(result: Any) -> tuple[Any, list[Any]]:
    """The result, which can still be read from its start, and all of its events."""
    if inspect.isgenerator(result):
        pieces = list(result)
        return (piece for piece in pieces), [*map(_dumped, pieces)]
    if response := _http_response(result):
        return result, [*events_in(response.read())]
    return result, [_dumped(result)]


async def held_async(result: Any) -> tuple[Any, list[Any]]:
    if inspect.isasyncgen(result):
        pieces = [piece async for piece in result]

        async def again() -> AsyncIterator[Any]:
            for piece in pieces:
                yield piece

        return again(), [*map(_dumped, pieces)]
    if response := _http_response(result):
        await response.aread()
    return held(result)


def overheard(result: Any, hear: Hear) -> Any:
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
        hear(held(result)[1])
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
