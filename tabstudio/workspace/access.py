"""Who can reach the workspace through the app, which has no login."""

import ipaddress
from contextlib import suppress

NO_LOGIN = "The app is open to the network and has no login: anyone who can reach it can see every table."


def is_loopback(host: str | None) -> bool:
    """Whether only this computer can reach that address."""
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"
