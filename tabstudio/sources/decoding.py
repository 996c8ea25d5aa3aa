"""From the bytes of a file to lines of text."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from tabstudio.errors import InputError

HEAD_BYTES = 16 * 2**20  # from which the encoding is decided
MAX_LINE_LENGTH = 16 * 2**20
# Left unrestricted, the detector reads ordinary Western files as Big5 or cp1250.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
NOT_A_TABLE = "This is not a table: the file is not text, a workbook or Parquet. If it is text, name its --encoding."


def find_encoding(path: Path) -> str:
    """One of ENCODINGS."""
    head = _head(path)
    match = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(NOT_A_TABLE)
    return match.encoding


def _head(path: Path) -> bytes:
    """The start of the file, up to a line break: half a character at the end would rule the true encoding out."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    line_break = max(head.rfind(b"\n"), head.rfind(b"\r"))
    if len(head) < HEAD_BYTES or line_break <= 0:
        return head
    even_length = line_break + line_break % 2  # UTF-16 comes in pairs of bytes
    return head[:even_length]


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
