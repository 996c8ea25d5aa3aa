"""Tasks on a whole database: show its links, and widen one of its tables."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from tabstudio.errors import InputError
from tabstudio.linked.link_description import Description, describe_links
from tabstudio.linked.link_edits import load_links
from tabstudio.linked.link_finding import FoundLinks, check_links, search_links, table_named
from tabstudio.linked.widening import widen
from tabstudio.progress import Progress, part
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.databases import ReadDatabase, is_database, read_database
from tabstudio.storage import documents, formats
from tabstudio.table.database import Links
from tabstudio.tasks.base import (
    Context,
    MakesRows,
    OptionalInput,
    R,
    Task,
    json_setting,
    out_setting,
    print_json,
    table_output,
)
from tabstudio.tasks.inputs import TableFile, json_path
from tabstudio.tasks.paths import Use, Writes
from tabstudio.tasks.results import Result, RowsResult
from tabstudio.wording import counted, listed

NO_TABLES = (".json", ".html")  # the endings of what may be kept in a database's folder, and written again


def read_source(source: TableFile, progress: Progress) -> ReadDatabase:
    """All of its tables. Its column settings go by table."""
    path = json_path(source.columns)
    try:
        columns = json.loads(path.read_bytes() if path else source.columns or "{}")
    except ValueError as error:
        raise InputError(f"The column settings are not valid JSON ({error}).") from error
    if not isinstance(columns, Mapping):
        raise InputError('The column settings of a database go by table: {"TABLE": {"COLUMN": {"role": "key"}}}.')
    return read_database(source.path, source.reading, columns=columns, progress=progress)


@dataclass(frozen=True)
class Linked:
    """A database, with the links that a task goes by."""

    database: ReadDatabase
    links: Links
    description: Description

    @classmethod
    def of(cls, database: ReadDatabase, edited: Links | None, found: FoundLinks | None = None) -> "Linked":
        """With the links that are declared or found, unless the analyst has `edited` them."""
        if edited is not None:
            check_links(database, edited)
        found = found or search_links(database)
        links = found.links if edited is None else edited
        return cls(database, links, describe_links(database, links, found))


@frozen_by_keyword
class DatabaseTask(Task[R]):
    """A task on all the tables of a source."""

    subject = "a database"
    about_file = "a folder of files, a workbook with --all-sheets, an SQLite or DuckDB file, or a database URL"
    table: TableFile  # the whole database, which a command names as it does one table
    links: OptionalInput = setting(None, "Links", "For a database: an edited copy of what `links --out` wrote.")

    @classmethod
    def suits(cls, file: TableFile) -> bool:
        return is_database(file.path, file.reading)

    def inputs(self) -> Iterator[Use]:
        for path in self.table.paths:
            yield Use(path, "the source")
            if path.is_dir():
                yield from (
                    Use(file, "a file of the source") for file in path.iterdir() if file.suffix not in NO_TABLES
                )
        yield from super().inputs()

    def read(self, context: Context[Any], progress: Progress, source: TableFile | None = None) -> Linked:
        """What the reader did is said."""
        edited = load_links(self.links) if self.links else None
        database = read_source(source or self.table, progress)
        context.say(*(note.without_cells if self.is_discreet else note for note in database.notes))
        progress(1, "Finding the links")
        return Linked.of(database, edited)


@frozen_by_keyword
class ShowLinks(DatabaseTask[Result]):
    """Say which keys, links and lookups are declared or found, and why."""

    title, result_class, is_quick = "Finding links", Result, True
    out: Annotated[Path | None, Writes()] = setting(None, "Output", "Where to save them, for `synth --links`.")
    json: bool = json_setting()

    def run(self, context: Context[Result]) -> None:
        linked = self.read(context, context.progress)
        described = linked.description
        if self.out:
            documents.save(self.out, formats.LINKS, linked.links)
        if self.json:
            print_json(described)
            return
        sections: dict[str, Sequence[object]] = {
            "Tables": described.tables,
            "Links": described.links,
            "To check": described.warnings,
        }
        print(described.summary, described.treatment)
        for heading, lines in sections.items():
            if lines:
                print(f"\n{heading}", *lines, sep="\n  ")


@frozen_by_keyword
class Widen(DatabaseTask[RowsResult], MakesRows[RowsResult]):
    """Give the table that `--table` names the columns of its parents, and counts and sums of its children."""

    title, result_class, is_quick = "Widening", RowsResult, True
    take: tuple[str, ...] = setting((), "Take from", "A table above or below it. The default is all of them.")
    out: Annotated[Path | None, table_output("wide.csv")] = out_setting()

    def check(self) -> None:
        super().check()
        if self.out and self.out.resolve().parent in map(Path.resolve, self.table.paths):
            raise InputError(f"{self.out} would become a table of the source. Choose another folder for --out.")

    def run(self, context: Context[RowsResult]) -> None:
        reading = self.table.reading
        whole = replace(self.table, reading=replace(reading, table=None))
        linked = self.read(context, part(context.progress, 0, 0.9), whole)
        database = linked.database
        if reading.table is None:
            raise InputError(f"Name the table to widen with --table. The tables are: {listed(database.tables, 30)}.")
        name = table_named(database, reading.table)
        wide = widen(database, linked.links, name, [table_named(database, other) for other in self.take] or None)
        context.say(f"Added {counted(len(wide.columns) - len(database.tables[name].columns), 'column')} to {name}.")
        self.write_rows(context, wide)
