"""Where the workspace is, and the folders in it."""

import math
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from tabstudio.storage import documents, drafts, formats
from tabstudio.system import patiently

VARIABLE = "TABSTUDIO_WORKSPACE"
TABLES, DATABASES, RUNS = "tables", "databases", "runs"
_ID = "[0-9a-f]{18}"
_MARKERS = {TABLES: formats.TABLE, DATABASES: formats.DATABASE, RUNS: formats.RUN}
SECONDS_BETWEEN_CLEARINGS = 60  # as a page opens the workspace many times
_cleared_at: dict[Path, float] = {}


def prepare(given: str | Path | None) -> Path:
    """Make the folder if it is new, and refuse one from a newer version before anything in it is touched."""
    folder = Path(given or os.environ.get(VARIABLE) or platformdirs.user_data_dir("TabStudio", False))
    folder = folder.expanduser().resolve()
    is_new = not (folder / formats.WORKSPACE.file_name).exists()
    if not is_new:
        documents.load_in(folder, formats.WORKSPACE, dict)
    for name in (TABLES, RUNS):
        (folder / name).mkdir(parents=True, exist_ok=True)
    if is_new:
        documents.save_in(folder, formats.WORKSPACE, {})
    if time.monotonic() - _cleared_at.get(folder, -math.inf) > SECONDS_BETWEEN_CLEARINGS:
        _cleared_at[folder] = time.monotonic()
        clear_leftovers(folder)
    return folder


def clear_leftovers(workspace: Path) -> None:
    """Remove what killed processes left: drafts, and the folders that format 1 began or hid and did not finish."""
    drafts.remove_abandoned(workspace)
    for name, marker in _MARKERS.items():
        drafts.remove_abandoned(workspace / name)
        for folder in (workspace / name).glob("*"):
            drafts.remove_abandoned(folder)
            is_ours = re.fullmatch(rf"\.?(?:\w+-)?{_ID}", folder.name)
            is_whole = not folder.name.startswith(".") and (folder / marker.file_name).exists()
            if is_ours and not is_whole and drafts.is_forgotten(folder):
                drafts.remove(folder)


def new_id() -> str:
    """Sorts by the time it was made."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(2)}"


@contextmanager
def new_folder(parent: Path) -> Iterator[Path]:
    """A folder with a new id, hidden in a draft. It is lost unless it is moved into `parent` within the block."""
    parent.mkdir(exist_ok=True)
    with drafts.draft_folder(parent) as draft:
        folder = draft / new_id()
        folder.mkdir()
        yield folder


def edits_lock(parent: Path) -> FileLock:
    """Held while one of the tables or databases in `parent` is named or changed."""
    return FileLock(parent / "edits.lock")


def remove_folder(folder: Path) -> None:
    """A table's or a run's. It is hidden first, so that a half-removed thing is never seen."""
    with suppress(FileNotFoundError):
        drafts.remove(patiently(folder.rename, drafts.draft_in(folder.parent)))
