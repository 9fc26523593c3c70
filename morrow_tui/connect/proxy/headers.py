"""What the proxy itself says over HTTP: its headers and its refusals, and which of the other headers cross it."""

import os
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote

from aiohttp import web

from morrow_tui.common import workspaces
from morrow_tui.connect.bridge import Amendment

Headers = list[tuple[str, str]]
WORKSPACE, TOKEN, SKIP = "X-Morrow-Workspace", "X-Morrow-Token", "X-Morrow-Skip"
STATUS, LESSONS, LEFT_OUT = "X-Morrow-Status", "X-Morrow-Lessons", "X-Morrow-Left-Out"
RETRY, RETRIED = "X-Morrow-Retry", "X-Morrow-Retried"
_ONE_HOP = (
    "connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    "transfer-encoding upgrade"
).split()
# Two such lists and the upstream's headers must fit the 4 kB that nginx allows a reply by default.
_LIST_CHARACTERS = 1000


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"Morrow: {message}")
        self.status = status

    def response(self, path: str) -> web.Response:
        """In the shape that the client shows: Ollama's expect a string, the others an object."""
        as_ollama = path == "/" or (path.startswith("/api/") and "/v1/" not in path)
        error = str(self) if as_ollama else {"message": str(self), "type": "morrow_proxy_error"}
        kind = {"type": "error"} if "/v1/messages" in path else {}
        return web.json_response(kind | {"error": error}, status=self.status)


def passed_on(headers: Mapping[str, str], *dropped: str) -> Headers:
    """All but Morrow's, those for one connection only, and the `dropped` ones. Repeated headers are kept."""
    keyed = [(header[0].lower(), header) for header in headers.items()]
    named = ",".join(value for key, (_, value) in keyed if key == "connection")
    unwanted = {*_ONE_HOP, *dropped, *map(str.strip, named.lower().split(","))}
    return [header for key, header in keyed if key not in unwanted and not key.startswith("x-morrow-")]


def without(headers: Headers, *names: str) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def for_changed_body(headers: Headers, amendment: Amendment) -> Headers:
    for name, value in amendment.headers.items():
        own = [part.strip() for key, listed in headers if key.lower() == name for part in listed.split(",")]
        headers = [*without(headers, name), (name, ",".join(dict.fromkeys([*own, value])))]
    return without(headers, "content-length", "content-encoding")


def is_on(headers: Mapping[str, str], name: str, default: bool = False) -> bool:
    return headers[name] not in ("", "0") if name in headers else default


def workspace_in(headers: Mapping[str, str], default: str) -> str:
    if WORKSPACE not in headers:
        return default
    given = unquote(headers[WORKSPACE]).strip()
    workspace = workspaces.normalise(given)
    if os.path.isabs(workspace) and not os.path.isabs(os.path.expanduser(given)):
        # It would be read from the proxy's folder, which may be another project's.
        raise Refusal(400, f"{WORKSPACE} must be a name or an absolute folder.")
    return workspace


def describing(amendment: Amendment) -> dict[str, str]:
    left_out = {LEFT_OUT: _listed(amendment.left_out)} if amendment.left_out else {}
    return {STATUS: amendment.status, LESSONS: _listed(amendment.selected)} | left_out


def _listed(lesson_ids: Sequence[str]) -> str:
    """Percent-encoded, so that no id can pose as two, as the closing count or as another header."""
    names: list[str] = []
    room = _LIST_CHARACTERS
    for lesson_id in lesson_ids:
        name = quote(lesson_id, safe="", errors="replace")
        if (room := room - len(name) - 1) < 0:
            return ",".join([*names, f"+{len(lesson_ids) - len(names)}"])
        names.append(name)
    return ",".join(names)
