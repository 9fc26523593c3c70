"""`wrap`: an `openai` or `ollama` client whose requests carry the lessons that apply."""

import asyncio
import copy
import inspect
import logging
import os
import sys
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from morrow_tui.common import workspaces
from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import Profile
from morrow_tui.connect.bridge import Bridge, Choices
from morrow_tui.connect.prompts import Body, Route, route_of
from morrow_tui.service.runtime import Runtime

Client = TypeVar("Client")
_Amend = Callable[[Route, Any, object], Any]
"""From a route, a request and the server's address to the request to send."""
_Edit = Callable[[Any, Body], Body]
"""From a client and the arguments of one of its methods to the arguments to call it with."""


def wrap(
    client: Client,
    *,
    db: str | os.PathLike[str] | None = None,
    workspace: str | os.PathLike[str] | None = None,
    profile: Profile | None = None,
    budget: int | None = None,
) -> Client:
    """A copy of an `openai` or `ollama` client, sync or async, that adds the selected rules to each prompt.

    The copy shares the original's connections. If selection fails, the request is sent as it was.
    """
    is_openai = _is_from("openai", client, "OpenAI", "AsyncOpenAI")
    if not is_openai and not _is_from("ollama", client, "Client", "AsyncClient"):
        raise InputError(
            f"Cannot wrap a {type(client).__name__}. "
            "Pass a client such as openai.OpenAI(), openai.AsyncOpenAI(), ollama.Client() or ollama.AsyncClient()."
        )
    choices, place, runtime = Choices(profile, budget), workspaces.normalise(workspace), Runtime(db)
    bridge = Bridge(runtime, "python", choices, logging.getLogger("morrow_tui").warning)
    weakref.finalize(bridge, runtime.close)

    def amend(route: Route, body: Any, url: object) -> Any:
        return bridge.amend(route, body, str(url), place).body or body

    # Wrapping twice replaces the first choices, so that two workspaces' rules are never sent together.
    base = getattr(client, "_morrow_base", type(client))
    edits = _openai_edits(amend) if is_openai else _ollama_edits(amend)
    methods = {name: _editing(getattr(base, name), edit) for name, edit in edits.items()}
    # openai's own copy has no resources yet, which would stay bound to the original.
    wrapped = cast(Any, client).copy() if is_openai else copy.copy(client)
    # A subclass, because `with_options` makes a new instance of the client's class.
    wrapped.__class__ = type(base.__name__, (base,), {"_morrow_base": base, **methods})
    return cast(Client, wrapped)


def _is_from(package: str, client: object, *classes: str) -> bool:
    """Without importing the package: whoever holds one of its clients has done so."""
    module = sys.modules.get(package)
    return module is not None and isinstance(client, tuple(getattr(module, name) for name in classes))


def _openai_edits(amend: _Amend) -> dict[str, _Edit]:
    """`create`, `parse`, `stream` and their raw-response forms all end in `post`."""

    def post(client: Any, arguments: Body) -> Body:
        if "body" in arguments and (route := route_of(arguments["path"])):
            return arguments | {"body": amend(route, arguments["body"], client.base_url)}
        return arguments

    return {"post": post}


def _ollama_edits(amend: _Amend) -> dict[str, _Edit]:
    """These methods' arguments are named like the fields of their requests."""

    def send(route: Route, client: Any, arguments: Body) -> Body:
        address = getattr(getattr(client, "_client", None), "base_url", "")
        return cast(Body, amend(route, arguments, address))

    def chat(client: Any, arguments: Body) -> Body:
        messages = [dict(message) for message in arguments.get("messages") or ()]
        return send("chat", client, arguments | {"messages": messages})

    return {"chat": chat, "generate": lambda client, arguments: send("generate", client, arguments)}


def _editing(method: Callable[..., Any], edit: _Edit) -> Callable[..., Any]:
    signature = inspect.signature(method)

    def edited(*args: Any, **kwargs: Any) -> inspect.BoundArguments:
        call = signature.bind(*args, **kwargs)
        call.arguments.update(edit(args[0], dict(call.arguments)))
        return call

    @wraps(method)
    def blocking(*args: Any, **kwargs: Any) -> Any:
        call = edited(*args, **kwargs)
        return method(*call.args, **call.kwargs)

    @wraps(method)
    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        call = await asyncio.to_thread(edited, *args, **kwargs)
        return await method(*call.args, **call.kwargs)

    return awaiting if inspect.iscoroutinefunction(method) else blocking
