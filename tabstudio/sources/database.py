"""Connections to DuckDB, and how much memory they may use."""

import os
import tempfile
import zlib
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import psutil

from tabstudio.storage.drafts import draft_name

Database: TypeAlias = duckdb.DuckDBPyConnection
THREADS = max(2, min(8, os.cpu_count() or 1))


def connect(path: Path | None = None, read_only: bool = False, is_confined: bool = False) -> Database:
    """Open a file, or a database in memory. What exceeds the memory limit spills to a folder of its own.

    No query in a confined one, such as the analyst's own, can reach another file or the network.
    """
    same_for_the_file = f"{zlib.crc32(bytes(path.resolve())):08x}" if path else None
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(Path(tempfile.gettempdir()) / draft_name(same_for_the_file)),
        "threads": THREADS,
    }
    if path and not read_only:
        config["storage_compatibility_version"] = "v1.3.0"
    database = duckdb.connect(path or ":memory:", read_only=read_only, config=config)
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    if is_confined:
        database.execute("SET enable_external_access = false")
    return database


def limit_memory(database: Database, width: int) -> None:
    """Each thread holds one group of rows at a time, so the need grows with the columns and not with the rows."""
    megabytes_a_thread = 300 + 6 * width
    allow_memory(database, THREADS * megabytes_a_thread * 2**20)


def allow_memory(database: Database, wanted: int) -> None:
    """Allow `wanted` bytes, up to three quarters of the computer's memory."""
    allowed = min(wanted, psutil.virtual_memory().total * 3 // 4)
    database.execute(f"SET memory_limit = '{allowed}B'")


def scalar(database: Database, query: str, *parameters: object) -> Any:
    """The one value that a query gives. For an INSERT or a DELETE, that is its number of rows."""
    return database.execute(query, parameters).fetchall()[0][0]
