"""Start the app's server, and keep other sites and hosts away from it."""

import ipaddress
import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tabstudio.errors import InputError

FIRST_PORT = 8501
NO_LOGIN = "The app is open to the network and has no login: anyone who can reach it can see every table."


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"


class Guard:
    """Refuses a foreign Host or Origin. Streamlit would look up its public address before refusing one itself."""

    def __init__(self, app: ASGIApp, address: Callable[[], str | None]) -> None:
        self.app, self.address = app, address

    def _allows(self, headers: Headers) -> bool:
        try:
            host, origin = urlsplit(f"//{headers.get('host', '')}"), urlsplit(headers.get("origin", ""))
            if "origin" in headers and origin.netloc.lower() != host.netloc.lower():
                return False
            if is_loopback(host.hostname) or is_loopback(address := self.address()):
                return is_loopback(host.hostname)
            # A name could be an attacker's, pointed at this machine. A bare address cannot.
            return host.hostname in (address, socket.gethostname().lower()) or bool(
                ipaddress.ip_address(host.hostname or "")
            )
        except ValueError:
            return False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("TabStudio does not answer to this host or origin.", 403)(scope, receive, send)


def app_folder() -> Path:
    """The checkout's, if this is one: an editable install keeps a stale copy."""
    package = Path(__file__).parent
    return package.parent if (package.parent / "pages" / "permutation_lab.py").exists() else package / "_app"


def _free_port(address: str, wanted: int | None) -> int:
    for port in [wanted] if wanted is not None else range(FIRST_PORT, FIRST_PORT + 50):
        try:
            with socket.create_server(
                (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
            ) as probe:
                return probe.getsockname()[1]
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", None) or error
    raise InputError(
        f"Port {port} on {address} cannot be used: {str(reason).split(' (')[0]}. Choose another with --port."
    )


def _open_when_ready(host: str, port: int) -> None:
    for _ in range(300):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            webbrowser.open(f"http://{host}:{port}")
            return
        time.sleep(0.1)


def serve(address: str, port: int | None, open_browser: bool, workspace: Path | None) -> int:
    from tabstudio.workspace import folder

    os.environ[folder.VARIABLE] = str(folder.prepare(workspace))
    port, host = _free_port(address, port), "127.0.0.1" if address in ("0.0.0.0", "::") else address
    flags = [f"--server.address={address}", f"--server.port={port}", f"--browser.serverAddress={host}"]
    if not is_loopback(address):
        print(f"Warning: {NO_LOGIN} Reading and writing files by path is off.", file=sys.stderr)
        flags.append("--server.allowedHosts=*")  # the Guard checks them
    if open_browser:
        threading.Thread(target=_open_when_ready, args=(host, port), daemon=True).start()
    sys.argv = ["streamlit", "run", str(app_folder() / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
    return 0
