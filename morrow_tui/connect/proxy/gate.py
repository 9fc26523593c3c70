"""Who may use the proxy. Binding loopback is not enough: any web page can aim a browser at it."""

import hmac
import re

from aiohttp import web

from morrow_tui.connect.proxy import headers
from morrow_tui.connect.proxy.options import TOKEN_VARIABLE, Options, is_loopback
from morrow_tui.connect.proxy.refusals import Refusal

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.IGNORECASE)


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
