"""Keep other sites and hosts away from the app's server."""

import ipaddress
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tabstudio.workspace.access import is_loopback


class Guard:
    """Refuses a foreign Host or Origin. Streamlit would look up its public address before refusing one itself."""

    def __init__(self, app: ASGIApp, address: Callable[[], str | None]) -> None:
        self.app, self.address = app, address

    def _allows(self, headers: Headers) -> bool:
        try:
            host, origin = urlsplit(f"//{headers.get('host', '')}"), urlsplit(headers.get("origin", ""))
            is_same_origin = "origin" not in headers or origin.netloc.lower() == host.netloc.lower()
            return is_same_origin and self._is_ours(host.hostname)
        except ValueError:
            return False

    def _is_ours(self, host: str | None) -> bool:
        """A name could be an attacker's, pointed at this machine. A bare address cannot, and other text raises."""
        if is_loopback(host):
            return True
        if is_loopback(self.address()):
            return False
        return host in (self.address(), socket.gethostname().lower()) or bool(ipaddress.ip_address(host or ""))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("TabStudio does not answer to this host or origin.", 403)(scope, receive, send)
