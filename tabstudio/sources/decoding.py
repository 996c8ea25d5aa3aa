"""From the bytes of a file to lines of text."""

from collections.abc import Iterator
from pathlib import Path

import chardet

from tabstudio.errors import InputError

HEAD_BYTES = 16 * 2**20  # from which the encoding is decided
MAX_LINE_LENGTH = 16 * 2**20
# What the detector may answer, and the codec to read with. Left unrestricted, it reads Western files as Big5 or cp1250.
ENCODINGS = {
    "ascii": "utf_8",
    "utf-8": "utf_8",
    "utf-8-sig": "utf_8",
    "utf-16": "utf_16",
    "utf-16-le": "utf_16_le",
    "utf-16-be": "utf_16_be",
    "cp1252": "cp1252",
    "gb18030": "gb18030",
}
NOT_A_TABLE = "This is not a table: the file is not text, a workbook or Parquet. If it is text, name its --encoding."


def find_encoding(path: Path) -> str:
    """The codec for the file, judged by its start."""
    with path.open("rb") as file:
        found = chardet.detect(
            file.read(HEAD_BYTES), max_bytes=HEAD_BYTES, include_encodings=ENCODINGS, compat_names=False
        )
    if found["encoding"] is None:
        raise InputError(NOT_A_TABLE)
    return ENCODINGS[found["encoding"]]


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its line break, and the first without its byte order mark."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            number = 0
            while line := file.readline(MAX_LINE_LENGTH):
                number += 1
                if "\0" in line:
                    raise InputError(f"Line {number:,} has a NUL character. {NOT_A_TABLE}")
                if len(line) == MAX_LINE_LENGTH:
                    raise InputError(f"Line {number:,} is longer than the limit of {MAX_LINE_LENGTH:,} characters.")
                yield line.removeprefix("\ufeff") if number == 1 else line
    except LookupError as error:
        raise InputError(f'There is no text encoding "{encoding}". Try utf-8, cp1252 or gbk.') from error
    except UnicodeError as error:
        raise InputError(f"The file is not all {encoding}. Name its encoding with --encoding.") from error
