"""From the parts of a store to a database whose keys are exact."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import pandas as pd

from tabstudio.errors import Ambiguous, InputError
from tabstudio.progress import Progress
from tabstudio.sources.cells import create_set_aside
from tabstudio.sources.database import connect
from tabstudio.sources.databases.base import Contents, Part, ReadDatabase
from tabstudio.sources.loading import LoadedTable, decide
from tabstudio.sources.reading import Reading
from tabstudio.sources.schema import Schema
from tabstudio.sources.sql.catalog import Definition
from tabstudio.table.database import Link, Links
from tabstudio.table.edits import Edit
from tabstudio.table.kinds.words import Identifier
from tabstudio.table.spelling import Note, Spelling
from tabstudio.table.table import Table


@dataclass
class _ReadPart:
    table: Table
    schema: Schema
    cells: dict[str, pd.Series]  # of the columns that reading spelled in another way
    unmerged: dict[str, pd.Series]  # the values of the columns in which labels were merged, as they were before

    def keep_exactly(self, name: str, values: pd.Series) -> None:
        """Undo what reading did to a column that turns out to be a key."""
        column = self.table.column(name)
        exact = replace(column, kind=Identifier.name if column.is_ordered else column.kind, spelling=Spelling())
        self.table = self.table.with_column(exact, values)
        notes = [() if other == name else own for other, own in zip(self.table.names, self.schema.column_notes)]
        self.schema = replace(self.schema, column_notes=tuple(notes))


def read_contents(
    contents: Contents, reading: Reading, edits: Mapping[str, Mapping[str, Edit]], progress: Progress
) -> ReadDatabase:
    """Every table, each with the edits under its name."""
    read: dict[str, _ReadPart] = {}
    for number, part in enumerate(contents.parts):
        progress(number / len(contents.parts), f"Reading {part.name}")
        try:
            read[part.name] = _read_part(part, reading, edits.get(part.name, {}))
        except Ambiguous as error:
            raise Ambiguous(f'In "{part.name}": {error.question}', error.option, error.choices) from None
        except InputError as error:
            raise InputError(f'In "{part.name}": {error}') from None

    definitions = {part.name: part.definition for part in contents.parts if part.definition}
    links, notes = _declared_links(definitions)
    _keep_declared_keys(read, definitions, links)
    _keep_case_of_keys(read)
    for name, one in read.items():
        notes += [replace(note, text=f'In "{name}": {note.text}') for note in one.schema.notes]
    return ReadDatabase(
        {name: one.table for name, one in read.items()},
        Links({name: definition.key for name, definition in definitions.items() if definition.key}, tuple(links)),
        {name: definition.unique for name, definition in definitions.items() if definition.unique},
        identity=contents.identity,
        notes=(*contents.notes, *notes),
        definitions=definitions,
        file_names={part.name: part.file_name for part in contents.parts if part.file_name},
        separators={name: one.schema.loaded.separator for name, one in read.items() if one.schema.loaded.separator},
        cells={name: one.cells for name, one in read.items()},
    )


def _read_part(part: Part, reading: Reading, edits: Mapping[str, Edit]) -> _ReadPart:
    with closing(connect()) as database:
        create_set_aside(database)
        loaded = decide(database, part.load(database), reading, edits)
        table = loaded.table()
        merged = [replace(c, spelling=replace(c.spelling, merged={})) for c in table.columns if c.spelling.merged]
        unmerged = dict(loaded.table(merged).rows.items()) if merged else {}
        return _ReadPart(table, loaded.schema, dict(_respelled(loaded, table)) if part.definition else {}, unmerged)


def _respelled(loaded: LoadedTable, table: Table) -> Iterator[tuple[str, pd.Series]]:
    for position, name in enumerate(table.names):
        cells = pd.Series(loaded.database.sql(f"SELECT c{position} FROM cells").to_arrow_table().column(0), dtype="str")
        if not cells.equals(table.texts(name)):
            yield name, cells


def _declared_links(definitions: Mapping[str, Definition]) -> tuple[list[Link], list[Note]]:
    """Those whose parent was read too, with its names as the parent spells them."""
    links, notes = [], []
    for link in (link for definition in definitions.values() for link in definition.links):
        parent = _spelled(link.parent, list(definitions))
        names = [field.name for field in definitions[parent].fields] if parent else []
        columns = tuple(filter(None, (_spelled(name, names) for name in link.parent_columns)))
        own = [field.name for field in definitions[link.child].fields]
        if parent and len(columns) == len(link.columns):
            links.append(Link(link.child, tuple(_spelled(n, own) or n for n in link.columns), parent, columns))
        else:
            notes.append(Note(f"Passed over the foreign key {link}, whose parent is not among the tables."))
    return list(dict.fromkeys(links)), notes


def _spelled(name: str, names: Sequence[str]) -> str | None:
    return name if name in names else next((other for other in names if other.lower() == name.lower()), None)


def _keep_declared_keys(
    read: Mapping[str, _ReadPart], definitions: Mapping[str, Definition], links: list[Link]
) -> None:
    """To a database, "a", "A" and "a " are three keys, and so are the texts "1.1" and "1.10"."""
    for name, definition in definitions.items():
        keys = [definition.key, *definition.unique]
        keys += [link.columns for link in links if link.child == name]
        keys += [link.parent_columns for link in links if link.parent == name]
        part = read[name]
        for field in definition.fields:
            column = part.table.column(field.name)
            is_text = field.type.sort == "text" or not (column.is_ordered or column.spelling.decimal)
            is_free = not column.is_time and not column.missing and field.name not in part.schema.corrected
            if is_text and is_free and field.name in part.cells and any(field.name in key for key in keys):
                cells = part.cells[field.name]
                part.keep_exactly(field.name, cells.mask(cells == ""))
                part.unmerged.pop(field.name, None)


def _keep_case_of_keys(read: Mapping[str, _ReadPart]) -> None:
    """Where no keys are declared, labels stay apart if a column without repeats has the spelling that would be lost."""
    if not any(part.unmerged for part in read.values()):
        return
    texts = (part.unmerged.get(c.name, part.table.rows[c.name]) for part in read.values() for c in part.table.columns)
    keys = [values for values in texts if values.dtype == "str" and values.is_unique]
    for part in read.values():
        for name, values in part.unmerged.items():
            lost = list(part.table.column(name).spelling.merged)
            if any(key.isin(lost).any() and values.dropna().isin(key).mean() > 0.9 for key in keys):
                part.keep_exactly(name, values)
