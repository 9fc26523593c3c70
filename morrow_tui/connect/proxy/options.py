"""How a proxy is set up, checked before anything listens."""

import ipaddress
import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import SplitResult, urlsplit

from morrow_tui.common.errors import InputError
from morrow_tui.connect.bridge import Choices

TOKEN_VARIABLE = "MORROW_PROXY_TOKEN"
LOOP = "The upstream leads back to this proxy. Give --upstream the model server's own address."
_SHORTEST_TOKEN = 16
_KEY_IN_QUERY = re.compile(r"(?:key|token|secret|password|sig|code)=", re.IGNORECASE)
_COVERING_LOOPBACK = ("localhost", "0.0.0.0", "::")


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
            parts = _split(origin)
            if not (parts.scheme and parts.netloc) or parts.path.strip("/") or "*" in origin:
                raise InputError(
                    f"--allow-origin takes one origin such as http://localhost:3000, not {origin!r}."
                )

    def _check_upstream(self) -> None:
        # No message repeats the address, which may hold a key.
        parts = _split(self.upstream)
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


def _split(url: str) -> SplitResult:
    """A malformed address has no parts."""
    try:
        parts = urlsplit(url)
        if parts.port != 0 and url.isprintable() and " " not in url:
            return parts
    except ValueError:
        pass
    return urlsplit("")
