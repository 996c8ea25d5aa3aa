"""Where the workspace is."""

import os
from pathlib import Path

import platformdirs

from tabstudio.storage import documents, formats

VARIABLE = "TABSTUDIO_WORKSPACE"


def prepare(given: str | Path | None) -> Path:
    """Make the folder if it is new, and refuse one from a newer version before anything in it is touched."""
    folder = Path(given or os.environ.get(VARIABLE) or platformdirs.user_data_dir("TabStudio", False))
    folder = folder.expanduser().resolve()
    if (marker := folder / "workspace.json").exists():
        documents.load(marker, formats.WORKSPACE, dict)
    for name in ("tables", "runs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    if not marker.exists():
        documents.save(marker, formats.WORKSPACE, {})
    return folder
