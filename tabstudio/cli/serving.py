"""Start the app's server."""

import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.workspace import folder
from tabstudio.workspace.access import NO_LOGIN, is_loopback

FIRST_PORT, PORTS_TRIED = 8501, 50


def app_folder() -> Path:
    """The checkout's, if this is one: an editable install keeps a stale copy."""
    package = Path(__file__).parents[1]
    return package.parent if (package.parent / "pages" / "permutation_lab.py").exists() else package / "_app"


def _free_port(address: str, wanted: int | None) -> int:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    for port in range(FIRST_PORT, FIRST_PORT + PORTS_TRIED) if wanted is None else [wanted]:
        try:
            with socket.create_server((address, port), family=family) as probe:
                return probe.getsockname()[1]
        except (OSError, OverflowError) as error:
            reason = str(getattr(error, "strerror", None) or error).split(" (")[0]
    raise InputError(f"Port {port} on {address} cannot be used: {reason}. Choose another with --port.")


def _open_when_ready(host: str, port: int) -> None:
    for _ in range(300):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            webbrowser.open(f"http://{host}:{port}")
            return
        time.sleep(0.1)


def serve(address: str, port: int | None, open_browser: bool, workspace: Path | None) -> None:
    """Run Streamlit in this process until it is stopped."""
    os.environ[folder.VARIABLE] = str(folder.prepare(workspace))
    port = _free_port(address, port)
    host = "127.0.0.1" if address in ("0.0.0.0", "::") else address
    flags = [f"--server.address={address}", f"--server.port={port}", f"--browser.serverAddress={host}"]
    if not is_loopback(address):
        print(f"Warning: {NO_LOGIN} Reading and writing files by path is off.", file=sys.stderr)
        flags.append("--server.allowedHosts=*")  # the Guard checks them
    if open_browser:
        threading.Thread(target=_open_when_ready, args=(host, port), daemon=True).start()
    sys.argv = ["streamlit", "run", str(app_folder() / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
