"""A file is replaced whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabstudio.errors import InputError


def check_parent(path: Path) -> None:
    """Refuse a path whose folder does not exist."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist.")


def check_file(path: Path) -> None:
    """Refuse a path where no file can be written."""
    check_parent(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")


def draft_in(folder: Path, suffix: str = "") -> Path:
    """A hidden name to write under until the work is whole."""
    return folder / f".draft-{secrets.token_hex(4)}{suffix}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` if the block ends well."""
    check_file(path)
    draft = draft_in(path.parent, "".join(path.suffixes[-2:]))
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace the file at `path` with UTF-8 text."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
