"""What is known of the columns before their cells are looked at: the analyst's edits, and an earlier file's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tabstudio.errors import InputError
from tabstudio.sources.reading import Reading
from tabstudio.table.columns import Column, find_column
from tabstudio.table.edits import Edit
from tabstudio.table.kinds.survey import Wish
from tabstudio.table.spelling import Note


def edits_by_name(names: Sequence[str], edits: Mapping[str, Edit]) -> dict[str, Edit]:
    """Each edit under its column's name as the file spells it.

    An edit of no column is refused, unless it is a mere description and others match.
    """
    columns = [Column(name, "label") for name in names]
    unknown = unknown_names(names, edits)
    harmless = [name for name in unknown if replace(edits[name], description=None).is_empty]
    skipped = harmless if len(unknown) < len(edits) else []
    return {find_column(columns, name).name: edit for name, edit in edits.items() if name not in skipped}


def unknown_names(names: Sequence[str], edits: Mapping[str, Edit]) -> list[str]:
    """Those of the edits' names that no column has."""
    columns = [Column(name, "label") for name in names]
    unknown = []
    for name in edits:
        try:
            find_column(columns, name)
        except InputError:
            unknown.append(name)
    return unknown


def unused_descriptions(names: Sequence[str], edits: Mapping[str, Edit]) -> list[Note]:
    """A note that lists the edits of no column, if there are any."""
    unknown = ", ".join(f'"{name}"' for name in unknown_names(names, edits))
    return [Note(f"Left out the descriptions of columns that the table does not have: {unknown}.")] if unknown else []


def earlier_by_name(names: Sequence[str], earlier: Sequence[Column]) -> dict[str, Column]:
    """Those of the earlier columns that the file has too, under the names that it gives them."""
    columns = [Column(name, "label") for name in names]
    earlier_names = {column.name for column in earlier}
    matches = {}
    for column in earlier:
        try:
            name = find_column(columns, column.name).name
        except InputError:
            continue
        belongs_to_another = name != column.name and name in earlier_names
        if not belongs_to_another:
            matches[name] = column
    return matches


def wish_for(edit: Edit, earlier: Column | None, reading: Reading) -> Wish:
    """How a column of a new file is to be read. The edit comes first, and then the earlier column."""
    if earlier is None:
        return Wish(edit.kind, with_missing_of_file(edit.missing or (), reading))
    missing = earlier.missing if edit.missing is None else edit.missing
    kind = edit.kind or earlier.kind
    return Wish(kind, with_missing_of_file(missing, reading), earlier.spelling, is_inherited=not edit.kind)


def with_missing_of_file(missing: tuple[str, ...], reading: Reading) -> tuple[str, ...]:
    """A column's own missing values, and those that hold for every column."""
    return tuple(dict.fromkeys(missing + reading.missing))


def described(column: Column, earlier: Column, edit: Edit) -> Column:
    """With all that the edit says, or else the earlier column. Choosing some kinds says what the role is."""
    follows_kind = edit.kind and earlier.role in (None, earlier.type.role)
    return replace(
        column,
        description=earlier.description if edit.description is None else edit.description,
        is_unnamed=earlier.is_unnamed,
        included=earlier.included if edit.included is None else edit.included,
        role=edit.role or (column.type.role if follows_kind else earlier.role),
    )
