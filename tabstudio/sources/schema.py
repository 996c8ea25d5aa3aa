"""What is known of a loaded table apart from its cells."""

from dataclasses import dataclass, field, replace

from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.reading import Reading
from tabstudio.table.columns import Column
from tabstudio.table.edits import Edit
from tabstudio.table.spelling import Note, Spelling
from tabstudio.wording import listed

MAX_LEARNING_ROWS = 1_000_000
MAX_LEARNING_CELLS = 40_000_000


@dataclass(frozen=True)
class Schema:
    """Everything about a loaded table except its cells."""

    columns: tuple[Column, ...]
    size: int
    reading: Reading
    loaded: LoadSummary
    column_notes: tuple[tuple[Note, ...], ...]
    corrected: tuple[str, ...] = ()  # the columns whose kind the analyst chose
    plain: tuple[str, ...] = ()  # the columns that a bare cast reads correctly
    former_spellings: dict[str, Spelling] = field(default_factory=dict)  # of numbers and times that are text for now

    @property
    def learning_size(self) -> int:
        """How many rows a job holds in memory. A longer table is sampled."""
        return min(self.size, MAX_LEARNING_ROWS, MAX_LEARNING_CELLS // len(self.columns))

    @property
    def sampling_note(self) -> str | None:
        """What to tell the analyst, if the table is sampled."""
        is_sampled = self.learning_size < self.size
        return f"Reading a sample of {self.learning_size:,} of the {self.size:,} rows." if is_sampled else None

    def edits(self) -> dict[str, Edit]:
        """All that the analyst has said about the columns."""
        edits = {}
        for column in self.columns:
            chosen_kind = column.kind if column.name in self.corrected else None
            own_missing = tuple(value for value in column.missing if value not in self.reading.missing)
            edits[column.name] = Edit(chosen_kind, column.description, column.included, own_missing, column.role)
        return edits

    @property
    def notes(self) -> list[Note]:
        """What the reader did. The same thing done to several columns is said once."""
        names_by_note: dict[Note, list[str]] = {}
        for column, notes in zip(self.columns, self.column_notes):
            for note in notes:
                names_by_note.setdefault(note, []).append(f'"{column.name}"')
        on_columns = [
            replace(note, text=f"{note.text} in {listed(names, 4)}.") for note, names in names_by_note.items()
        ]
        return [*self.loaded.notes, *on_columns]
