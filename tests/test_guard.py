"""The guard alone, around a dummy app: a running Streamlit server must never be sent a foreign Origin."""

import asyncio

import pytest

from tabstudio.ui.guard import Guard


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("address", "host", "origin", "allowed"),
    [
        ("127.0.0.1", "127.0.0.1:8501", None, True),
        ("127.0.0.1", "localhost:8501", "http://localhost:8501", True),
        ("127.0.0.1", "[::1]:8501", None, True),
        ("127.0.0.1", "evil.example", None, False),
        ("127.0.0.1", "localhost.evil.example:8501", "http://localhost.evil.example:8501", False),
        ("127.0.0.1", "127.0.0.1:8501", "http://evil.example", False),
        ("127.0.0.1", "127.0.0.1:8501", "http://127.0.0.1:9999", False),
        ("127.0.0.1", "127.0.0.1:8501", "null", False),
        ("127.0.0.1", "192.0.2.1:8501", None, False),
        ("127.0.0.1", "[", None, False),
        ("0.0.0.0", "192.0.2.1:8501", "http://192.0.2.1:8501", True),
        ("0.0.0.0", "evil.example:8501", "http://evil.example:8501", False),
        ("0.0.0.0", "192.0.2.1:8501", "http://evil.example", False),
    ],
)
def test_only_our_own_host_and_origin_get_through(kind, address, host, origin, allowed):
    events = []

    async def app(scope, receive, send):
        events.append("reached")

    async def send(message):
        events.append(message.get("status") or message["type"])

    headers = [(name, value.encode()) for name, value in ((b"host", host), (b"origin", origin)) if value]
    asyncio.run(Guard(app, lambda: address)({"type": kind, "headers": headers}, None, send))
    refusal = 403 if kind == "http" else "websocket.close"
    assert events[0] == ("reached" if allowed else refusal)
