"""Sheets with the same columns, one under the other."""

from collections.abc import Callable
from dataclasses import replace

from tabstudio.errors import InputError
from tabstudio.sources.cells import LoadSummary, cell_fields
from tabstudio.sources.database import Database, scalar
from tabstudio.table.spelling import Note
from tabstudio.wording import counted, listed, unused_name


class Stack:
    """Takes over `cells`, and gives it back with more rows and a last column that names each row's sheet."""

    def __init__(self, database: Database, sheet: str, summary: LoadSummary) -> None:
        self.database, self.summary = database, summary
        self.notes = {sheet: summary.notes}  # of each sheet that is in the stack
        self.left_out: list[str] = []
        last_field = cell_fields(len(summary.names) + 1)[-1]
        database.execute(f"CREATE TABLE stacked AS SELECT *, ?::VARCHAR AS {last_field} FROM cells", [sheet])
        database.execute("DROP TABLE cells")

    def offer(self, sheet: str, load: Callable[[], LoadSummary]) -> None:
        """`load` creates `cells` from the sheet. Its rows are added if it has the same columns, in any order."""
        last_set_aside = scalar(self.database, "SELECT coalesce(max(rowid), -1) FROM set_aside")
        try:
            summary = load()
        except InputError as error:
            raise InputError(f'The sheet "{sheet}" cannot be stacked. {error} Hide it to leave it out.') from error
        fields = self._fields_in_order(summary)
        if fields:
            self.database.execute(f"INSERT INTO stacked SELECT {', '.join(fields)}, ? FROM cells", [sheet])
            self.notes[sheet] = summary.notes
        else:
            self.database.execute("DELETE FROM set_aside WHERE rowid > ?", [last_set_aside])
            self.left_out.append(sheet)
        self.database.execute("DROP TABLE cells")

    def _fields_in_order(self, other: LoadSummary) -> list[str] | None:
        """Where another sheet has each of the stack's columns. None if its columns or their units differ."""
        wanted, given = _keys(self.summary), _keys(other)
        fields = cell_fields(len(given))
        if wanted == given:
            return fields
        if sorted(wanted) != sorted(given) or len(set(given)) < len(given):
            return None
        return [fields[given.index(key)] for key in wanted]

    def finish(self) -> LoadSummary:
        """Make the stack `cells`, and say what is in it."""
        self.database.execute("ALTER TABLE stacked RENAME TO cells")
        name = unused_name("sheet", self.summary.names)
        stacked = f"Stacked {counted(len(self.notes), 'sheet')}: {_quoted(list(self.notes))}"
        notes = [Note(f'{stacked}. The column "{name}" says where each row was.', "stack_sheets")]
        if self.left_out:
            notes.append(Note(f"Left out sheets with other columns or units: {_quoted(self.left_out)}.", "sheet"))
        sheets_by_note: dict[Note, list[str]] = {}
        for sheet, own_notes in self.notes.items():
            for note in own_notes:
                sheets_by_note.setdefault(note, []).append(sheet)
        notes += [replace(note, text=f"In {_quoted(sheets)}: {note.text}") for note, sheets in sheets_by_note.items()]
        return replace(self.summary, names=[*self.summary.names, name], notes=notes)


def _keys(summary: LoadSummary) -> list[tuple[str, str]]:
    return [(name.casefold(), summary.units.get(name, "")) for name in summary.names]


def _quoted(names: list[str]) -> str:
    return listed([f'"{name}"' for name in names], 12)
