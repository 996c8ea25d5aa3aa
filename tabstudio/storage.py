"""Stored files: replaced whole or not at all, and marked with what they are and their format version."""

import dataclasses
import functools
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tabstudio.errors import InputError, explain

T = TypeVar("T")
VERSION = 1


def _draft(path: Path) -> Path:
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist.")
    return path.with_name(f".draft-{secrets.token_hex(4)}{''.join(path.suffixes[-2:])}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` if the block ends well."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    draft = _draft(path)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(path: Path, marker: str) -> None:
    """A folder may be replaced only if it is empty or, holding the file `marker`, is an earlier result."""
    _draft(path)
    if path.exists() and not (path.is_dir() and ((path / marker).exists() or not any(path.iterdir()))):
        raise InputError(f"{path} exists and holds something else. Choose another name.")


@contextmanager
def replacing_folder(path: Path, marker: str) -> Iterator[Path]:
    check_replaceable(path, marker)
    draft, old = _draft(path), _draft(path)
    draft.mkdir()
    try:
        yield draft
        if path.exists():
            path.rename(old)
        draft.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)


def plain(value: Any) -> Any:
    """For `json.dumps`: dataclasses as objects, and numpy values as lists and numbers."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist()


def dumps(what: str, content: Any, indent: int | None = None) -> str:
    document = {"tabstudio": what, "version": VERSION, "content": content}
    return json.dumps(document, default=plain, ensure_ascii=False, indent=indent)


def save(path: Path, what: str, content: Any, indent: int | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(dumps(what, content, indent), encoding="utf-8")


def load(path: Path, what: str, shape: type[T]) -> T:
    if not path.is_file():
        raise InputError(f"There is no {what} at {path}.")
    return loads(path.read_bytes(), what, shape, str(path))


def loads(data: bytes, what: str, shape: type[T], name: str) -> T:
    with undamaged(what, name):
        document = json.loads(data)
        if document["tabstudio"] != what:
            raise InputError(f"{name} holds a {document['tabstudio']}, not a {what}.")
        if document["version"] > VERSION:
            raise InputError(
                f"The {what} at {name} is from a newer TabStudio (format {document['version']}; this one reads up to "
                f"{VERSION}). Update TabStudio to open it."
            )
        return parse(document["content"], shape)


def parse(content: Any, shape: type[T]) -> T:
    return _adapter(shape).validate_python(content)  # type: ignore[arg-type]


@functools.cache
def _adapter(shape: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape)


@contextmanager
def undamaged(what: str, name: object) -> Iterator[None]:
    """Report a failure to decode a stored thing as damage. Each library has its own class for that."""
    try:
        yield
    except Exception as error:
        if explain(error) and not isinstance(error, FileNotFoundError):
            raise
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"The {what} at {name} is damaged, or is not a {what} ({reason}).") from error
