"""Whole databases, in and out: a folder of files, a workbook's sheets, an SQLite or DuckDB file, or a server."""

from tabstudio.sources.databases.base import ReadDatabase
from tabstudio.sources.databases.stores import check_target, is_database, read_database, write_database

__all__ = ["ReadDatabase", "check_target", "is_database", "read_database", "write_database"]
