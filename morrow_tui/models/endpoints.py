"""Where the model servers are, whether that is this machine, and how their errors are quoted safely."""

import ipaddress
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import SplitResult, parse_qsl, urlsplit

from morrow_tui.common.errors import InputError
from morrow_tui.common.secrets import HIDDEN, hidden
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import one_line

OPENAI_URL = "https://api.openai.com/v1"
SKIP_PROXY = {"X-Morrow-Skip": "1"}
"""The address may be Morrow's own proxy, which must add no rules to Morrow's own calls."""
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


def ollama_url(settings: Settings) -> str:
    """Read the address as Ollama does: a bare host means port 11434, `http://host` means 80."""
    given = (settings.ollama_host or os.environ.get("OLLAMA_HOST", "")).strip()
    bare = "://" not in given
    parts = _split(f"http://{given}" if bare else given, "ollama_host or OLLAMA_HOST")
    host = parts.hostname or "127.0.0.1"
    # The same variable tells the server where to listen, and not every system can connect to "anywhere".
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    port = parts.port or (11434 if bare else 443 if parts.scheme == "https" else 80)
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}{parts.path.rstrip('/')}"


def openai_url(settings: Settings) -> str:
    """Without its query, which must follow each request's own path."""
    return _openai_address(settings)._replace(query="", fragment="").geturl().rstrip("/")


def openai_query(settings: Settings) -> dict[str, str]:
    """Such as Azure's `api-version`."""
    return dict(parse_qsl(_openai_address(settings).query, keep_blank_values=True))


def _openai_address(settings: Settings) -> SplitResult:
    url = (settings.openai_base_url or os.environ.get("OPENAI_BASE_URL", "")).strip() or OPENAI_URL
    setting = "openai_base_url or OPENAI_BASE_URL"
    if not (parts := _split(url, setting)).hostname:
        raise InputError(f"{setting} names no host.")
    return parts


def _split(url: str, setting: str) -> SplitResult:
    parts = parts_of(url)
    if parts.scheme not in ("http", "https"):
        raise InputError(f"{setting} must be an address such as http://127.0.0.1:11434.")
    return parts


def parts_of(url: str) -> SplitResult:
    """A malformed address has no parts."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.port != 0 and url.isprintable() and " " not in url:
            return parts
    return urlsplit("")


def is_local(url: str) -> bool:
    """Judged by the text alone, since a name look-up would itself leave the machine."""
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def is_cloud(name: str, entry: Mapping[str, object] | None = None) -> bool:
    """A local Ollama forwards these models' prompts to a hosted service. `entry` is what it lists of the model."""
    return name.endswith((":cloud", "-cloud")) or bool(entry and entry.get("remote_host"))


def place(url: str) -> str:
    """Host and port for a message, without the password or query that a URL may hold."""
    return urlsplit(url).netloc.rpartition("@")[2]


def openai_key(settings: Settings) -> str:
    return header_key(settings.openai_key_variable)


def header_key(variable: str) -> str:
    """Checked here because an HTTP library quotes a header that it cannot send."""
    if not re.fullmatch(r"[!-~]*", os.environ.get(variable, "").strip()):
        raise InputError(f"{variable} holds a space or another character that no key has. Set it again.")
    return os.environ.get(variable, "").strip()


def quoted(detail: object, settings: Settings) -> str:
    """What a server or program said, fit for a message: no keys, no controls, one short line."""
    text = str(detail)
    for name, value in os.environ.items():
        shortest = 4 if name == settings.openai_key_variable else 12 if _SECRET_NAME.search(name) else None
        if shortest and len(value.strip()) >= shortest:
            text = text.replace(value.strip(), HIDDEN)
    return one_line(hidden(text[:4000]), 300).rstrip(".") or "no reason given"
