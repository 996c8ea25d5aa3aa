"""A workbook with a sheet for each table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.database import Database
from tabstudio.sources.databases.base import Contents, Delivery, Part, Store
from tabstudio.sources.databases.folders import check_new_file
from tabstudio.sources.export import check_output
from tabstudio.sources.loading import load_cells
from tabstudio.sources.reading import Reading
from tabstudio.sources.workbooks import Workbooks, list_sheets, write_sheets
from tabstudio.table.spelling import Note
from tabstudio.table.table import Table
from tabstudio.wording import listed, unused_name

_MAX_NAME_LENGTH = 31


class Sheets(Store):
    """Without `--all-sheets`, a workbook is one table."""

    def reads(self, origin: Path | str, reading: Reading) -> bool:
        return reading.all_sheets and Workbooks().recognises(origin)

    @contextmanager
    def open(self, origin: Path | str, reading: Reading) -> Iterator[Contents]:
        if reading.sheet or reading.stack_sheets:
            raise InputError("--all-sheets makes a table of each sheet. Leave out --sheet and --stack-sheets.")
        names, others = list_sheets(Path(origin))
        if not names:
            raise InputError("The workbook holds no table: its visible sheets are empty.")
        parts = [Part(name, partial(_load, origin, replace(reading, sheet=name, all_sheets=False))) for name in names]
        yield Contents(parts, [Note(f"Passed over hidden or empty sheets: {listed(others, 12)}.")] if others else [])

    def writes(self, target: Path | str) -> bool:
        return isinstance(target, Path) and target.suffix.lower() in Workbooks.suffixes and not target.is_dir()

    def check(self, target: Path | str, names: Sequence[str]) -> None:
        check_new_file(Path(target))

    def write(self, delivery: Delivery, target: Path | str) -> Iterator[str]:
        sheets: dict[str, Iterator[Table]] = {}
        for name, table in delivery.tables.items():
            check_output(Path(target), len(table))
            sheet = _sheet_name(name, list(sheets))
            if sheet != name:
                yield f'Wrote the table "{name}" as the sheet "{sheet}", as a workbook does not allow its name.'
            sheets[sheet] = iter([table])
        write_sheets(sheets, Path(target), as_read=True)


def _load(origin: Path | str, reading: Reading, database: Database) -> LoadSummary:
    summary = load_cells(database, origin, reading)
    return replace(summary, notes=[note for note in summary.notes if note.option != "sheet"])


def _sheet_name(name: str, taken: Sequence[str]) -> str:
    allowed = re.sub(r"[][:*?/\\]|^'|'$", "_", name[:_MAX_NAME_LENGTH])
    folded = [other.casefold() for other in taken]
    if allowed.casefold() not in folded:
        return allowed
    short = allowed[: _MAX_NAME_LENGTH - len(" (999)")]
    return short + unused_name(short.casefold(), [short.casefold(), *folded]).removeprefix(short.casefold())
