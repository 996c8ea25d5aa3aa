"""A folder with a file for each table, and a ZIP archive of one."""

import gzip
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.sources import export
from tabstudio.sources.base import TextOptions
from tabstudio.sources.databases.base import Contents, Delivery, Part, Store, refuse_existing
from tabstudio.sources.delimited import write_delimited
from tabstudio.sources.folder_files import TABLE_FILE, table_files
from tabstudio.sources.loading import load_cells
from tabstudio.sources.reading import SEPARATORS, Reading
from tabstudio.sources.sql.source import sql_database_of
from tabstudio.storage.drafts import draft_folder, scratch_folder
from tabstudio.storage.replacing import check_file, check_parent, replacing
from tabstudio.system import patiently
from tabstudio.table.spelling import Note
from tabstudio.table.table import Table
from tabstudio.wording import counted, listed, unused_name

_REWRITTEN = {"xls": ".xlsx", "xlsm": ".xlsx", "xlsx": ".xlsx", "pq": ".parquet", "parquet": ".parquet"}


class Folders(Store):
    """Each file is written with the real one's name and format, or as CSV."""

    def reads(self, origin: Path | str, reading: Reading) -> bool:
        return isinstance(origin, Path) and origin.is_dir()

    @contextmanager
    def open(self, origin: Path | str, reading: Reading) -> Iterator[Contents]:
        paths, of_one = table_files(Path(origin)), replace(reading, all_sheets=False)
        parts = [
            Part(name, partial(load_cells, origin=path, reading=of_one), file_name=path.name)
            for name, path in paths.items()
        ]
        others = sorted(path.name for path in Path(origin).iterdir() if path not in paths.values())
        if not parts:
            inside = [name for name in others if sql_database_of(Path(origin) / name)]
            advice = f" To read {inside[0]}, name that file." if inside else ""
            raise InputError(f"The folder {origin} has no CSV, TSV, Parquet or Excel file.{advice}")
        notes = [Note(f"Passed over what is no table: {listed(others, 12)}.")] if others else []
        yield Contents(parts, notes)

    def writes(self, target: Path | str) -> bool:
        return isinstance(target, Path) and (target.is_dir() or not TABLE_FILE.fullmatch(target.name))

    def check(self, target: Path | str, names: Sequence[str]) -> None:
        folder = Path(target)
        check_parent(folder)
        if folder.is_dir():
            existing = [match[1] for path in folder.iterdir() if (match := TABLE_FILE.fullmatch(path.name))]
            refuse_existing([_safe(name) for name in names], existing, str(folder))
        elif folder.exists():
            raise InputError(f"{folder} is a file, and no database. Choose another --out.")

    def write(self, delivery: Delivery, target: Path | str) -> Iterator[str]:
        folder = Path(target)
        is_there = folder.is_dir()
        moved: list[Path] = []
        try:
            with draft_folder(folder if is_there else folder.parent) as draft:
                yield from _write_files(delivery, draft)
                if is_there:
                    moved.extend(patiently(path.rename, folder / path.name) for path in list(draft.iterdir()))
                else:
                    patiently(draft.rename, folder)
        except BaseException:
            for path in moved:
                path.unlink()
            raise


class Archives(Folders):
    """For one download that holds all. It is written, and not read."""

    def reads(self, origin: Path | str, reading: Reading) -> bool:
        return False

    def writes(self, target: Path | str) -> bool:
        return isinstance(target, Path) and target.suffix.lower() == ".zip" and not target.is_dir()

    def check(self, target: Path | str, names: Sequence[str]) -> None:
        check_new_file(Path(target))

    def write(self, delivery: Delivery, target: Path | str) -> Iterator[str]:
        with scratch_folder() as folder, replacing(Path(target)) as draft:
            yield from _write_files(delivery, folder)
            with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
                for path in sorted(folder.iterdir()):
                    archive.write(path, path.name)


def check_new_file(path: Path) -> None:
    """Refuse a file that exists, as it may hold tables."""
    check_file(path)
    if path.exists():
        raise InputError(f"{path} exists, and no table is written over. Delete it, or choose another --out.")


def _safe(name: str) -> str:
    """A table's name, as every disk takes it."""
    devices = r"^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))"  # which Windows takes for no file, whatever the ending
    return re.sub(rf'(?i)[\\/:*?"<>|\x00-\x1f]|^[.~]|{devices}', "_", name)


def _write_files(delivery: Delivery, folder: Path) -> Iterator[str]:
    stems: list[str] = []
    escaped = 0
    for name, table in delivery.tables.items():
        real_name = delivery.like.file_names.get(name)
        stem = name if real_name else _safe(name)
        stem += unused_name(stem.casefold(), stems).removeprefix(stem.casefold())
        stems.append(stem.casefold())
        ending = real_name.removeprefix(name) if real_name else ".csv"
        path = folder / (stem + _REWRITTEN.get(ending.split(".")[1].lower(), ending))
        if path.name != (real_name or f"{name}.csv"):
            yield f'Wrote the table "{name}" as {path.name}.'
        escaped += _write_file(table, path, delivery.like.separators.get(name), delivery.escape)
    if escaped:
        yield f"Put an apostrophe before {counted(escaped, 'cell')} that a spreadsheet would run. (--no-escape)"


def _write_file(table: Table, path: Path, separator: str | None, escape: bool) -> int:
    """Text keeps its separator. Returns how many cells were escaped as formulas."""
    if path.suffix in _REWRITTEN.values():
        return export.write(table, path, escape=escape, as_read=True)
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    with open_file(path, "wt", encoding="utf-8", newline="") as file:
        return write_delimited([table], file, TextOptions(escape, True), SEPARATORS[separator or "comma"])
