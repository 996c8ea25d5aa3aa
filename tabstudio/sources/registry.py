"""The list of sources, and which of them reads an origin or writes a file."""

from pathlib import Path
from typing import Any

from tabstudio.errors import InputError
from tabstudio.sources import urls
from tabstudio.sources.base import Origin, Source
from tabstudio.sources.dataframes import DataFrames
from tabstudio.sources.delimited import DelimitedText
from tabstudio.sources.parquet import Parquet
from tabstudio.sources.sql.source import SqlTables
from tabstudio.sources.workbooks import Workbooks

# Add a source at the end. Later ones get the first look at an origin, and delimited text takes any file that is left.
SOURCES: list[Source[Any]] = [
    DelimitedText(),
    Parquet(),
    Workbooks(),
    DataFrames(),
    SqlTables(),
]


def source_to_read(origin: Origin) -> Source[Any]:
    """The source that recognises the origin."""
    for source in reversed(SOURCES):
        if source.recognises(origin):
            return source
    path = Path(origin)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    raise InputError(f"There is no file {urls.shown(path)}.")


def source_to_write(path: Path) -> Source[Any]:
    """The source that writes files with this one's suffix."""
    for source in reversed(SOURCES):
        if path.name.lower().endswith(source.suffixes):
            return source
    suffixes = ", ".join(suffix for source in SOURCES for suffix in source.suffixes)
    raise InputError(f"The name of the output must end in one of {suffixes}, unlike {path.name}.")


def readable_formats() -> str:
    """For help texts, such as "CSV, Parquet or XLSX"."""
    *others, last = (title for source in SOURCES for title in source.titles)
    return f"{', '.join(others)} or {last}"
