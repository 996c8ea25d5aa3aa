"""Checksums tell damage from content. They are no defence against someone who means to change a file."""

import zlib
from collections.abc import Iterable
from functools import partial, reduce
from pathlib import Path


def checksum(pieces: Iterable[bytes | memoryview]) -> str:
    """The CRC-32 of the pieces together, as eight hex digits."""
    return f"{reduce(lambda crc, piece: zlib.crc32(piece, crc), pieces, 0):08x}"


def file_checksum(path: Path) -> str:
    """Of a file of any size."""
    with path.open("rb") as file:
        return checksum(iter(partial(file.read, 2**20), b""))
