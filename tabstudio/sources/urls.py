"""Where a table or a database is: a path, or a URL that is kept apart from its password.

A password that was typed into a URL moves to this process's environment. Steps and background runs inherit it from
there, and it ends with them, so whatever is stored, logged or shown has the URL alone.
"""

import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, TypeGuard
from urllib.parse import parse_qsl, unquote, urlencode

import pydantic

_SCHEME = r"(?:[A-Za-z][\w+:-]+://|postgres[\w+]*:/)"  # a mistyped URL has a password all the same
_WELL_FORMED = re.compile(rf"(?s)({_SCHEME}[^:/?]*?)(?::([^@/]*))?(@[^@/?]*/[^@?]*\?\w+=.*)")
_WITHOUT_USER = re.compile(rf"(?s){_SCHEME}[^:@/?]*(:\d+)?/[^@?]*\?\w+=.*")
_UP_TO_LAST_AT = re.compile(rf"(?s)({_SCHEME}[^:/]*):(.*)(@.*)")  # as few people escape a password
_SECRET = re.compile(r"(?is)(\w*(?:password|passwd|pwd|token|secret|odbc_connect))=(.*)")
_FILE_URL = re.compile(r"(?is)(?:sqlite|duckdb)(?:\+\w+)?:///([^?]+).*")


def is_url(origin: object) -> TypeGuard[str]:
    """Whether it is text such as postgresql://host/shop."""
    return isinstance(origin, str) and bool(re.match(_SCHEME, origin))


def split_secrets(url: str) -> tuple[str, dict[str, str]]:
    """The URL without its password, and that by the name of its parameter. The one after the user has no name."""
    secrets = {}
    login = None if _WITHOUT_USER.fullmatch(url) else _WELL_FORMED.fullmatch(url) or _UP_TO_LAST_AT.fullmatch(url)
    if login and login[2] is not None:
        url, secrets[""] = login[1] + login[3], unquote(login[2])
    place, _, query = url.partition("?")
    kept = []
    for parameter in filter(None, query.split("&")):
        if secret := _SECRET.fullmatch(parameter):
            secrets[secret[1]] = unquote(secret[2])
        else:
            kept.append(parameter)
    url = f"{place}?{'&'.join(kept)}" if kept else place
    return url, secrets


def secrets_for(url: str) -> dict[str, str]:
    """Those in the URL, or else those that `detach_password` took out of it."""
    bare, secrets = split_secrets(url)
    return secrets or dict(parse_qsl(os.environ.get(_variable(bare), "")))


def detach_password(text: str) -> str:
    """A URL without its password, which this process and those that it starts still know. Other text is unchanged."""
    if not is_url(text) or _FILE_URL.fullmatch(text):
        return text
    bare, secrets = split_secrets(text)
    if not secrets:
        return text
    os.environ[_variable(bare)] = urlencode(secrets)
    return bare


def remember_password(url: str, password: str) -> None:
    """For a URL that has none, as `detach_password` would."""
    os.environ[_variable(url)] = urlencode({"": password})


def _variable(url: str) -> str:
    return f"TABSTUDIO_LOGIN_{hashlib.sha256(url.encode()).hexdigest()[:16].upper()}"


def locate(origin: str | Path) -> Path | str:
    """The path of what is on disk, even if it is given as sqlite:///shop.db, or else the URL of a server."""
    if not is_url(origin):
        return Path(origin)
    file = _FILE_URL.fullmatch(origin)
    return Path(file[1]) if file else origin


def location(origin: str | Path) -> Path | str:
    """As `locate`, in the form that may be stored and shown."""
    return locate(detach_password(origin) if isinstance(origin, str) else origin)


def shown(origin: str | Path) -> str:
    """For a message. Even a path may be a URL that lost a slash."""
    text = str(origin)
    return split_secrets(text)[0] if is_url(text) else text


def last_name(origin: str | Path) -> str:
    """Of the file, or of the database on a server."""
    return shown(origin).split("?")[0].rstrip("/").rsplit("/", 1)[-1] if is_url(origin) else Path(origin).name


Location = Annotated[Path | str, pydantic.AfterValidator(location)]  # for a task's field
