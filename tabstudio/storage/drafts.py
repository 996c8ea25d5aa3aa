"""Unfinished work has a hidden name that says whose it is, so that what a killed process left can be cleared away."""

import os
import re
import secrets
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tabstudio.system import living_process

PREFIX = ".draft-"
SECONDS_UNTIL_FORGOTTEN = 24 * 3600  # for work whose process cannot be asked
_COMPUTER = f"{zlib.crc32(socket.gethostname().encode()):08x}"
# Format 1 named no owner.
_NAME = re.compile(rf"{re.escape(PREFIX)}(?:(?P<computer>[0-9a-f]{{8}})-(?P<process>\d{{1,9}})-)?[0-9a-f]{{8}}(\..*)?")
_folders_drafted_in: set[Path] = set()


def draft_name(token: str | None = None) -> str:
    """For work of this process. A `token` has eight hex digits."""
    return f"{PREFIX}{_COMPUTER}-{os.getpid()}-{token or secrets.token_hex(4)}"


def draft_in(folder: Path, suffix: str = "") -> Path:
    """A hidden name to write under until the work is whole. Abandoned drafts in `folder` are removed."""
    remove_abandoned(folder)
    _folders_drafted_in.add(folder)
    return folder / (draft_name() + suffix)


@contextmanager
def draft_folder(parent: Path, mode: int = 0o777) -> Iterator[Path]:
    """An empty folder. What has not been moved out of it by the end of the block is removed."""
    draft = draft_in(parent)
    try:
        draft.mkdir(mode)
        yield draft
    finally:
        remove(draft)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A draft in the system's temporary folder, which only this user can read."""
    with draft_folder(Path(tempfile.gettempdir()), 0o700) as folder:
        yield folder


def remove(path: Path) -> None:
    """A file or a folder, as far as the system allows. What stays of a draft goes once this process has ended."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def remove_abandoned(folder: Path) -> None:
    """Remove the drafts in `folder` that no process is working on."""
    with suppress(OSError):
        for path in folder.glob(f"{PREFIX}*"):
            if _is_abandoned(path):
                remove(path)


def remove_own() -> None:
    """Remove the drafts of this process, which is about to end without unwinding its work."""
    for folder in list(_folders_drafted_in):
        with suppress(OSError):
            for path in folder.glob(draft_name("*")):
                remove(path)


def _is_abandoned(path: Path) -> bool:
    name = _NAME.fullmatch(path.name)
    if not name:
        return False
    if name["computer"] == _COMPUTER:
        return not living_process(int(name["process"]))
    return is_forgotten(path)


def is_forgotten(path: Path) -> bool:
    """Whether nothing has been written to a file, or in a folder, for a day."""
    with suppress(OSError):
        return all(time.time() - each.lstat().st_mtime > SECONDS_UNTIL_FORGOTTEN for each in (path, *path.rglob("*")))
    return False
