"""The choices that reading a file involves, and the limits on what is read."""

from typing import Literal

from tabstudio.errors import InputError, WhichTable
from tabstudio.settings import Settings, frozen, setting

MAX_FILE_BYTES = 16 * 2**30  # also the limit on a gzipped file's unpacked size
MAX_COLUMNS = 2_000
MAX_SKIPPED_LINES = 1_000
MAX_CELL_LENGTH = 100_000
LONG_CELL = f"A cell is longer than the limit of {MAX_CELL_LENGTH:,} characters."

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}


def check_width(columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MAX_COLUMNS:
        raise InputError(f"The file has {columns:,} columns. The limit is {MAX_COLUMNS:,}.")


@frozen
class Reading(Settings):
    """How to read a file. An option left at None is decided from the file.

    >>> table = ts.read(pd.DataFrame({"day": ["01/02/2024"]}), ts.Reading(dates="day-first"))
    >>> table.texts("day").tolist()
    ['2024-02-01']
    """

    sheet: str | None = setting(None, "Sheet", "A workbook's sheet. The default is the first visible one with cells.")
    encoding: str | None = setting(None, "Encoding", "Such as utf-8, cp1252, gbk or shift_jis.")
    separator: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = setting(
        None, "Separator", "What stands between cells."
    )
    skip: int | None = setting(None, "Title lines", "Lines above the table, blank ones included.", 0, MAX_SKIPPED_LINES)
    header: Literal["yes", "no"] | None = setting(None, "Header", "Whether the first row names the columns.")
    footer: int | None = setting(None, "Footer lines", "Rows at the end that are not data.", 0, MAX_SKIPPED_LINES)
    decimal: Literal["point", "comma"] | None = setting(None, "Decimal mark", "1.5 or 1,5.")
    dates: Literal["day-first", "month-first"] | None = setting(None, "Date order", "How to read 01/02/2024.")
    missing: tuple[str, ...] = setting((), "Means missing", "A value, such as -200, that is a blank in any column.")
    exact_text: bool = setting(False, "Keep text exactly", "Do not trim text or merge labels that differ in case.")
    units: Literal["yes", "no"] | None = setting(None, "Row of units", "Whether the row under the header gives units.")
    stack_sheets: bool = setting(False, "Stack sheets", "Add the rows of every visible sheet with the same columns.")
    first_year: int | None = setting(
        None, "Two-digit years start in", "With 1950, 50 is 1950 and 49 is 2049.", 1000, 9000
    )
    durations: Literal["hours-first", "minutes-first"] | None = setting(
        None, "Durations of two parts", "Whether 3:45 is hours and minutes, or minutes and seconds."
    )
    table: str | None = setting(None, "Table", "One table or view of a database.")
    query: str | None = setting(None, "Query", "SQL that gives one table from a database, which is opened read-only.")
    all_sheets: bool = setting(False, "All sheets", "Read a workbook as a database, with a table for each sheet.")

    @property
    def picks_from_database(self) -> bool:
        """Whether it names one table or a query."""
        return bool(self.table or self.query)

    def chosen_table(self, tables: list[str], names: list[str]) -> str:
        """The one of `names`, which include views, that `table` gives in any letter case; or else the only table."""
        if not names:
            raise InputError("The database has no tables.")
        if not self.table:
            if len(tables) != 1:
                raise WhichTable("This takes one table of the database.", names)
            return tables[0]
        alike = [name for name in names if name.casefold() == self.table.casefold()]
        if self.table not in names and len(alike) != 1:
            raise WhichTable(f'There is no table "{self.table}".', names)
        return self.table if self.table in names else alike[0]
