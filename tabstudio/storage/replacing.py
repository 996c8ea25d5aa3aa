"""A file is replaced whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.storage.drafts import draft_in, remove
from tabstudio.system import is_held, patiently


def check_parent(path: Path) -> None:
    """Refuse a path whose folder does not exist."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist.")


def check_file(path: Path) -> None:
    """Refuse a path that cannot be a file's."""
    check_parent(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")


def check_writable(path: Path) -> None:
    """Refuse a file or a folder that the system would not let be written. Only trying tells."""
    check_parent(path)
    folder = path if path.is_dir() else path.parent
    trial = draft_in(folder)
    try:
        trial.write_bytes(b" ")
    except OSError as error:
        raise InputError(f"Nothing can be written in {folder.resolve()}: {error.strerror}. Choose another.") from error
    finally:
        remove(trial)
    if is_held(path):
        raise InputError(f"{path} is open in another program. Close it there, or choose another name.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` if the block ends well."""
    check_file(path)
    draft = draft_in(path.parent, "".join(path.suffixes[-2:]))
    try:
        yield draft
        with patiently(draft.open, "rb+") as written:
            os.fsync(written.fileno())
        patiently(draft.replace, path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    """Replace the file at `path` with UTF-8 text."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
