"""Where the workspace is, and the folders in it."""

import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from tabstudio.storage import documents, formats

VARIABLE = "TABSTUDIO_WORKSPACE"
TABLES, DATABASES, RUNS = "tables", "databases", "runs"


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
    return folder


def new_id() -> str:
    """Sorts by the time it was made."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(2)}"


def remove_folder(folder: Path) -> None:
    """A table's or a run's. It is hidden first, so that a half-removed thing is never seen."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}")), ignore_errors=True)
