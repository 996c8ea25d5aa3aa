"""Which files of a folder are tables."""

import itertools
import re
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.sources.decoding import find_encoding, text_lines

TABLE_FILE = re.compile(r"(?is)(?!~\$|\.)(.+)\.(csv|tsv|tab|psv|txt|dat|asc|parquet|pq|xlsx|xlsm|xls)(\.gz)?")
_MAY_BE_PROSE = ("txt", "dat", "asc")
_ABOUT_THE_DATA = re.compile(r"(?i)(read_?me|licen[sc]e|changelog|copying)(\b|_).*")


def table_files(folder: Path) -> dict[str, Path]:
    """By the name of the table, which for x.csv.gz is "x"."""
    paths: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = _table_name(path)
        if name in paths:
            raise InputError(f'{paths[name].name} and {path.name} would both be the table "{name}". Move one of them.')
        if name:
            paths[name] = path
    return paths


def _table_name(path: Path) -> str | None:
    match = TABLE_FILE.fullmatch(path.name)
    if not match or not path.is_file() or not path.stat().st_size:
        return None
    name, suffix, packed = match.groups()
    if suffix.lower() in _MAY_BE_PROSE and not packed and (_ABOUT_THE_DATA.fullmatch(name) or not _has_columns(path)):
        return None
    return name


def _has_columns(path: Path) -> bool:
    """Whether nearly all of the first lines have some separator."""
    try:
        lines = [line for line in itertools.islice(text_lines(path, find_encoding(path)), 50) if line.strip()]
    except InputError:
        return False
    return len(lines) > 1 and any(sum(mark in line for line in lines) >= 0.9 * len(lines) for mark in ",;\t|")
