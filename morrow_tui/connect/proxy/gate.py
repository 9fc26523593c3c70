"""How a proxy is set up, and who may use it. Binding loopback is not enough: any web page can aim a browser at it."""

import hmac
import ipaddress
import re
from dataclasses import dataclass, field
from functools import lru_cache

from aiohttp import web

from morrow_tui.common.errors import InputError
from morrow_tui.connect.bridge import Choices
from morrow_tui.connect.proxy import headers
from morrow_tui.connect.proxy.headers import Refusal
from morrow_tui.models.endpoints import parts_of

TOKEN_VARIABLE = "MORROW_PROXY_TOKEN"
LOOP = "The upstream leads back to this proxy. Give --upstream the model server's own address."
_SHORTEST_TOKEN = 16
_KEY_IN_QUERY = re.compile(r"(?:key|token|secret|password|sig|code)=", re.IGNORECASE)
_COVERING_LOOPBACK = ("localhost", "0.0.0.0", "::")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Options:
    upstream: str
    host: str = "127.0.0.1"
    port: int = 0
    workspace: str = ""
    choices: Choices = field(default_factory=Choices)
    origins: tuple[str, ...] = ()
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        self._check_upstream()
        if not self.token and not is_loopback(self.host):
            raise InputError(
                f"Listening on {self.host!r} would let other machines read your rules. "
                f"Set {TOKEN_VARIABLE} to a secret that clients must send."
            )
        if self.token and len(self.token) < _SHORTEST_TOKEN:
            raise InputError(f"{TOKEN_VARIABLE} must have at least {_SHORTEST_TOKEN} characters.")
        for origin in self.origins:
            parts = parts_of(origin)
            if not (parts.scheme and parts.netloc) or parts.path.strip("/") or "*" in origin:
                raise InputError(
                    f"--allow-origin takes one origin such as http://localhost:3000, not {origin!r}."
                )

    def _check_upstream(self) -> None:
        # No message repeats the address, which may hold a key.
        parts = parts_of(self.upstream)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("--upstream must be an address such as http://127.0.0.1:11434.")
        if "@" in parts.netloc or parts.fragment or _KEY_IN_QUERY.search(parts.query):
            raise InputError("--upstream takes no password, key or fragment. Clients send their own keys.")
        here = {self.host, "localhost", *(("127.0.0.1", "::1") if self.host in _COVERING_LOOPBACK else ())}
        if parts.port == self.port and parts.hostname in here:
            raise InputError(LOOP)


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Gate:
    def __init__(self, options: Options) -> None:
        self._token = options.token
        self._origins = {origin.lower().rstrip("/") for origin in options.origins}

    def check_source(self, request: web.BaseRequest) -> None:
        host = request.headers.get("Host", "")
        # With a token the proxy may go by any name, since a page that rebinds one does not know the token.
        if not self._token and not ((named := _HOST.fullmatch(host)) and is_loopback(named[1] or named[2])):
            raise Refusal(403, f"Call the proxy as 127.0.0.1 or localhost, or set {TOKEN_VARIABLE}.")
        origin = request.headers.get("Origin")
        if origin is not None and origin.lower() not in (*self._origins, f"http://{host.lower()}"):
            raise Refusal(403, "This origin is not allowed. Start the proxy with --allow-origin to allow it.")

    def check_token(self, request: web.BaseRequest) -> None:
        if self._token and not (
            self._matches(request.headers.get(headers.TOKEN, "")) or self.keys_holding_token(request)
        ):
            raise Refusal(401, f"Send the proxy's token in {headers.TOKEN}, or as the API key.")

    def keys_holding_token(self, request: web.BaseRequest) -> list[str]:
        """Clients that cannot add a header send the token as their API key. These are the headers' names."""
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        keys = {
            "authorization": key if scheme.lower() == "bearer" else "",
            "x-api-key": request.headers.get("X-Api-Key", ""),
        }
        return [name for name, given in keys.items() if self._token and self._matches(given.strip())]

    def cors(self, request: web.BaseRequest) -> dict[str, str]:
        """The response headers that let an allowed page make this request and read the reply."""
        origin = request.headers.get("Origin", "")
        if origin.lower() not in self._origins:
            return {}
        granted = {
            "Access-Control-Allow-Origin": origin,
            "Access-Control-Expose-Headers": "*",
            "Vary": "Origin",
        }
        for kind, answer in (("Method", "Methods"), ("Headers", "Headers")):
            if asked := request.headers.get(f"Access-Control-Request-{kind}"):
                granted[f"Access-Control-Allow-{answer}"] = asked
        return granted

    def _matches(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(errors="replace"), self._token.encode())
