"""What is done to a file of any format before a source sees it: checking its size, and unpacking gzip."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeGuard

from tabstudio.errors import InputError
from tabstudio.sources import urls
from tabstudio.sources.base import Origin
from tabstudio.sources.reading import MAX_FILE_BYTES
from tabstudio.storage.drafts import scratch_folder

CHUNK_BYTES = 16 * 2**20
_GZIP_SIGNATURE = b"\x1f\x8b"


def is_file(origin: object) -> TypeGuard[Path]:
    """As opposed to a folder, or to something that is not on disk."""
    return isinstance(origin, Path) and origin.is_file()


def starts_with(origin: object, *signatures: bytes) -> bool:
    """Whether the origin is a file whose first bytes are one of these."""
    if not is_file(origin):
        return False
    with origin.open("rb") as file:
        return file.read(max(map(len, signatures))).startswith(signatures)


@contextmanager
def prepared(origin: Origin) -> Iterator[Origin]:
    """The origin as a source gets it. A gzipped file gives way to an unpacked copy, for the length of the block."""
    if urls.is_url(origin):
        origin = urls.locate(origin)
    elif isinstance(origin, str | os.PathLike) and Path(origin).exists():
        origin = Path(origin)
    if is_file(origin):
        _check_size(origin)
    if not starts_with(origin, _GZIP_SIGNATURE):
        yield origin
        return
    with scratch_folder() as scratch:
        copy = scratch / "unpacked"
        _unpack(Path(origin), copy)
        _check_size(copy)
        yield copy


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if size == 0:
        raise InputError("The file holds no table: it is empty.")
    if size > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_FILE_BYTES >> 30} GB.")


def _unpack(path: Path, target: Path) -> None:
    packed_size = path.stat().st_size
    try:
        with path.open("rb") as packed, gzip.open(packed) as content, target.open("wb") as unpacked:
            while chunk := content.read(CHUNK_BYTES):
                unpacked.write(chunk)
                # Projecting from the part read so far refuses in the first second and not the hundredth.
                projected_size = unpacked.tell() * packed_size / packed.tell()
                if projected_size > MAX_FILE_BYTES:
                    raise InputError(f"The file would unpack to more than the limit of {MAX_FILE_BYTES >> 30} GB.")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzipped file is damaged or cut short ({error}).") from error
