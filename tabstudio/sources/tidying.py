"""Take out of `cells` what a file made for people holds beside its data, and say so."""

from collections.abc import Sequence

from tabstudio.sources.cells import LoadSummary, cell_fields, longest_cells
from tabstudio.sources.database import Database, scalar
from tabstudio.sources.footers import footer_length
from tabstudio.sources.layout import (
    Layout,
    Row,
    column_names,
    count_filled,
    fit_to_width,
    header_name,
    typed_columns,
    value_cells,
)
from tabstudio.sources.reading import Reading
from tabstudio.sources.units import are_units, bare_unit
from tabstudio.table.spelling import Note
from tabstudio.wording import counted

_TAIL_ROWS = 1_200  # in which the footer is looked for


def tidy(database: Database, head: list[Row], layout: Layout, reading: Reading, notes: Sequence[Note]) -> LoadSummary:
    """Leave only data in `cells`, and name its columns. `notes` say what the source has done so far."""
    cells = _StoredCells(database, head, layout, list(notes))
    cells.note_long_rows()
    cells.set_aside_titles()
    units = cells.set_aside_units(reading.units)
    cells.note_short_rows()
    cells.set_aside_footer(reading.footer)
    cells.delete_blank_rows()
    if not layout.header:
        cells.note("Found no header, so the columns are numbered.", "header")
    elif reading.header is None:
        cells.set_aside_repeated_headers()
    kept = cells.drop_empty_columns()
    names = cells.name_columns(kept)
    unnamed = [name for name, position in zip(names, kept) if layout.header and not cells.header[position].strip()]
    units_by_name = {name: units[position] for name, position in zip(names, kept) if position in units}
    return LoadSummary(names, cells.notes, unnamed=unnamed, units=units_by_name)


class _StoredCells:
    """The table `cells`, with the rows at the head of its file, and the notes on what is done to it."""

    def __init__(self, database: Database, head: list[Row], layout: Layout, notes: list[Note]) -> None:
        self.database = database
        self.layout = layout
        self.notes = notes
        self.fields = cell_fields(layout.width)
        self.title_rows = head[: layout.skip]
        self.header = fit_to_width(layout.header or [], layout.width)
        self.first_rows = head[layout.data_start :]

    def note(self, text: str, option: str | None = None) -> None:
        self.notes.append(Note(text, option))

    def note_long_rows(self) -> None:
        """They were set aside as the cells were stored."""
        count = scalar(self.database, "SELECT count(*) FROM set_aside WHERE reason LIKE 'row %'")
        if count:
            self.note(f"{counted(count, 'row')} could not be read, having more cells than the header.")

    def set_aside_titles(self) -> None:
        titles = [["title", ", ".join(row).rstrip(", ")] for row in self.title_rows if count_filled(row)]
        if titles:
            self.database.executemany("INSERT INTO set_aside VALUES (?, ?)", titles)
            self.note(f"Skipped {counted(self.layout.skip, 'title line')}.", "skip")

    def set_aside_units(self, choice: str | None) -> dict[int, str]:
        """The units in the first row, by position, if it is a row of units."""
        rows = [row for row in self.first_rows if count_filled(row)]
        if not (self.layout.header and rows) or choice == "no" or count_filled(rows[0][self.layout.width :]):
            return {}
        first, others = rows[0], rows[1:]
        cells, typed = value_cells(first), typed_columns(others[:100])
        # A word that comes again in a column of numbers is one of its values.
        recurs = any(row[place : place + 1] == [first[place]] for place in cells.keys() & typed for row in others)
        has_only_dashes = bool(typed) and not "".join(first).strip("-–— ")  # an underline, or no units
        if choice is None and not has_only_dashes and (recurs or not are_units(cells, typed)):
            return {}
        self._set_aside("units", f"rowid = (SELECT min(rowid) FROM cells WHERE NOT ({self._blank_sql()}))")
        self.first_rows = self.first_rows[self.first_rows.index(first) + 1 :]
        if has_only_dashes:
            self.note("Skipped a row of dashes under the header.", "units")
            return {}
        self.note("Took the row under the header for units, which are now in the descriptions.", "units")
        # Above a first column of text stands the row's own caption, such as "Unit:".
        return {place: bare_unit(cell) for place, cell in cells.items() if place or place in typed}

    def note_short_rows(self) -> None:
        count = sum(len(row) < self.layout.width and count_filled(row) > 0 for row in self.first_rows)
        if count:
            self.note(f"Filled short rows with blanks ({count:,} in the first {len(self.first_rows):,}).")

    def set_aside_footer(self, length: int | None) -> None:
        """With no `length`, as many rows as look like a footer."""
        last_first = self.database.execute(f"SELECT rowid, * FROM cells ORDER BY rowid DESC LIMIT {_TAIL_ROWS}")
        tail = {row_id: [cell or "" for cell in cells] for row_id, *cells in reversed(last_first.fetchall())}
        if length is None:
            first_rows = [row + [""] * self.layout.width for row in self.first_rows[:100]]
            length = footer_length(list(tail.values()), first_rows)
        footer = [row_id for row_id in reversed(tail) if count_filled(tail[row_id])][:length]
        if footer:
            self._set_aside("footer", "rowid IN (SELECT unnest(?))", footer)
            self.note(f"Skipped {counted(len(footer), 'footer line')}.", "footer")

    def delete_blank_rows(self) -> None:
        count = scalar(self.database, f"DELETE FROM cells WHERE {self._blank_sql()}")
        if count:
            self.note(f"Skipped {counted(count, 'blank row')}.")

    def set_aside_repeated_headers(self) -> None:
        """A single name proves nothing, as it may be one of its column's labels."""
        if count_filled(self.header) < 2:
            return
        is_header = " AND ".join(f"coalesce({name}, '') = ?" for name in self.fields)
        count = self._set_aside("repeated header", is_header, *self.header)
        if count:
            self.note(f"Skipped {counted(count, 'row')} that repeated the header.", "header")

    def drop_empty_columns(self) -> list[int]:
        """Drop those with no name and no values, and give the positions that the others had. One always stays."""
        if all(name.strip() for name in self.header):
            return list(range(self.layout.width))
        longest = longest_cells(self.database)

        def has_values(position: int) -> bool:
            query = f"SELECT bool_or(trim({self.fields[position]}) != '') FROM cells"
            return longest[position] > 0 and scalar(self.database, query)

        kept = [position for position, name in enumerate(self.header) if name.strip() or has_values(position)]
        kept = kept or [0]
        dropped = self.layout.width - len(kept)
        if dropped:
            renumbered = ", ".join(f"{self.fields[old]} AS {self.fields[new]}" for new, old in enumerate(kept))
            self.database.execute(f"CREATE OR REPLACE TABLE cells AS SELECT {renumbered} FROM cells")
            self.note(f"Skipped {counted(dropped, 'column')} with no name and no values.")
        return kept

    def name_columns(self, kept: Sequence[int]) -> list[str]:
        header = [self.header[position] for position in kept]
        names = column_names(header)
        made_up = [name for name, cell in zip(names, header) if name != header_name(cell)]
        if self.layout.header and made_up:
            self.note(f"Named columns whose header was empty or repeated: {', '.join(made_up[:10])}.")
        return names

    def _blank_sql(self) -> str:
        return " AND ".join(f"coalesce(trim({name}, E' \\t'), '') = ''" for name in self.fields)

    def _set_aside(self, reason: str, condition: str, *parameters: object) -> int:
        """Move the rows that meet an SQL condition to `set_aside`, and count them."""
        text = f"rtrim(concat_ws(', ', {', '.join(self.fields)}), ', ')"
        copy = f"INSERT INTO set_aside SELECT '{reason}', {text} FROM cells WHERE {condition}"
        self.database.execute(copy, parameters)
        return scalar(self.database, f"DELETE FROM cells WHERE {condition}", *parameters)
