"""JSON files that are marked with their format and version, and are brought up to date as they are read."""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import pydantic_core

from tabstudio.errors import InputError, explain
from tabstudio.storage.checksums import checksum
from tabstudio.storage.formats import VERSION, Format
from tabstudio.storage.migrations import migrate
from tabstudio.storage.replacing import write_text
from tabstudio.system import patiently

T = TypeVar("T")


def plain(content: Any) -> Any:
    """Dataclasses as dictionaries, and tuples and numpy values as lists and numbers."""
    return pydantic_core.to_jsonable_python(content, inf_nan_mode="constants", fallback=lambda array: array.tolist())


def dumps(format_: Format, content: Any) -> str:
    """The text of a file. Content that is not as `formats` declares it is a fault of this program."""
    content = plain(content)
    _declaration(format_.content).validate_python({"content": content})
    document = {"tabstudio": format_.name, "version": VERSION, "content": content}
    if not format_.is_edited:
        document["checksum"] = _checksum(content)
    return json.dumps(document, ensure_ascii=False, indent=format_.indent)


def _checksum(content: Any) -> str:
    """Of the values, so that a change of layout or of line endings is no damage."""
    return checksum([json.dumps(content).encode()])


def save(path: Path, format_: Format, content: Any) -> None:
    """Replace the file at `path` whole."""
    write_text(path, dumps(format_, content))


def save_in(folder: Path, format_: Format, content: Any) -> None:
    """Save under the format's own file name."""
    save(folder / format_.file_name, format_, content)


def loads(data: bytes, format_: Format, shape: type[T], name: str, folder: Path | None = None) -> T:
    """The content as the working class `shape`. `name` is for messages, and `folder` is where the file lies."""
    with undamaged(format_.name, name):
        document = json.loads(data)
        if document["tabstudio"] != format_.name:
            raise InputError(f"{name} holds a {document['tabstudio']}, not a {format_.name}.")
        if document["version"] > VERSION:
            raise InputError(
                f"The {format_.name} at {name} is from a newer TabStudio (format {document['version']}; this one "
                f"reads up to {VERSION}). Update TabStudio to open it."
            )
        if "checksum" in document and document["checksum"] != _checksum(document["content"]):
            raise ValueError('its content has changed since it was saved; if that was meant, delete its "checksum"')
        return parse(migrate(format_, document["content"], document["version"], folder), shape)


def load(path: Path, format_: Format, shape: type[T]) -> T:
    """The content of the file at `path`, as the working class `shape`."""
    if not path.is_file():
        raise InputError(f"There is no {format_.name} at {path}.")
    return loads(patiently(path.read_bytes), format_, shape, str(path), path.parent)


def load_in(folder: Path, format_: Format, shape: type[T]) -> T:
    """Load from under the format's own file name."""
    return load(folder / format_.file_name, format_, shape)


def parse(content: Any, shape: type[T]) -> T:
    """Plain content as the working class `shape`."""
    return _adapter(shape).validate_python(content)  # type: ignore[arg-type]


@functools.cache
def _adapter(shape: Any) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(shape)


@functools.cache
def _declaration(content: Any) -> pydantic.TypeAdapter[Any]:
    """Refuses a field that is not declared, at any depth."""
    return pydantic.TypeAdapter(dict[str, content], config=pydantic.ConfigDict(extra="forbid"))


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
