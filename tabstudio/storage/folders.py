"""Models, bases, fits and checkpoints are folders. Users keep files there too, so only TabStudio's own are touched."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tabstudio.errors import InputError
from tabstudio.storage import documents
from tabstudio.storage.checksums import file_checksum
from tabstudio.storage.drafts import PREFIX, draft_folder, remove_abandoned
from tabstudio.storage.formats import CHECKPOINT_NAME, CONTENTS, Format
from tabstudio.storage.migrations import unlisted_files
from tabstudio.storage.replacing import check_parent
from tabstudio.system import patiently


def own_files(folder: Path) -> set[Path]:
    """The files in `folder` that TabStudio wrote."""
    if not folder.is_dir():
        return set()
    present = _names_in(folder)
    if CONTENTS.file_name in present:
        names = {CONTENTS.file_name, *_listed(folder)} & present
    else:
        names = unlisted_files(present)
    return {folder / name for name in names}


def _listed(folder: Path) -> dict[str, str | None]:
    """The names in its list of contents, each with its checksum if the list has one."""
    if not (folder / CONTENTS.file_name).is_file():
        return {}
    listed: Any = documents.load_in(folder, CONTENTS, dict[str, str] | list[str])  # type: ignore[arg-type]
    return listed if isinstance(listed, dict) else dict.fromkeys(listed)


def check_contents(folder: Path, marker: Format) -> None:
    """Refuse a folder in which a file is not as it was saved. Format 1 kept no checksums, and passes."""
    with documents.undamaged(marker.name, folder):
        for name, saved in _listed(folder).items():
            # A JSON file answers for itself, whatever has been done to its line endings.
            if saved and not name.endswith(".json") and file_checksum(folder / name) != saved:
                raise ValueError(f"{name} has changed since it was saved; restore it from a copy, or make it again")


def _names_in(folder: Path) -> set[str]:
    """TabStudio writes no deeper than two folders down."""
    paths = (*folder.glob("*"), *folder.glob("*/*"), *folder.glob("*/*/*"))
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def check_folder(path: Path, marker: Format) -> None:
    """A folder may be written to only if it is new, empty, or an earlier result of the same kind."""
    check_parent(path)
    if not path.exists() or (path / marker.file_name).exists() or marker.file_name in _listed(path):
        return
    if not path.is_dir() or any(not entry.name.startswith(PREFIX) for entry in path.iterdir()):
        raise InputError(f"{path} exists and holds something else. Choose another name.")


@contextmanager
def writing_folder(path: Path, marker: Format) -> Iterator[Path]:
    """Give a folder to write to. If the block ends well, its files take the place of TabStudio's own in `path`."""
    check_folder(path, marker)
    with draft_folder(path if path.exists() else path.parent) as draft:
        yield draft
        documents.save_in(draft, CONTENTS, {name: file_checksum(draft / name) for name in sorted(_names_in(draft))})
        if path.exists():
            _move_in(draft, path, marker)
        else:
            patiently(draft.rename, path)


def _move_in(draft: Path, folder: Path, marker: Format) -> None:
    earlier, names = own_files(folder), _names_in(draft)
    for name in names:
        if (folder / name).exists() and folder / name not in earlier:
            raise InputError(f"{folder / name} is not TabStudio's, and would be replaced. Move it, or save elsewhere.")
    # The marker goes first and comes back last, so a mix of old and new files is never taken for a whole. The list of
    # contents is there throughout, so a save that was killed can be done again.
    earlier.discard(folder / CONTENTS.file_name)
    _remove(sorted(earlier, key=lambda file: file != folder / marker.file_name), folder)
    for name in sorted(names, key=lambda name: (name != CONTENTS.file_name, name == marker.file_name)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        patiently((draft / name).replace, folder / name)


def _remove(files: list[Path], keeping: Path | None = None) -> None:
    """Their folders go too once they are empty."""
    for file in files:
        patiently(file.unlink)
    for folder in sorted({file.parent for file in files} - {keeping}, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def remove_checkpoints(folder: Path) -> None:
    """Remove the checkpoints in `folder`, and the folder if it held nothing else."""
    remove_abandoned(folder)
    _remove([file for file in folder.glob("*") if re.fullmatch(CHECKPOINT_NAME, file.name)])
