"""What an analyst said about columns, from one reading of a table to the next."""

from collections.abc import Mapping
from dataclasses import replace

from tabstudio.sources.schema import Schema
from tabstudio.sources.wishes import earlier_by_name
from tabstudio.table.columns import Column
from tabstudio.table.edits import Edit


def carry_over(
    old: Schema, shelved: Mapping[str, Edit], new: Schema, is_same_file: bool
) -> tuple[dict[str, Edit], dict[str, Edit]]:
    """The edits of the new columns, and those to shelve until a reading has their columns again.

    A column is known by its name. Where another header or encoding renames it, it is known by its place.
    """
    said = {name: edit for name, edit in {**shelved, **old.edits()}.items() if not edit.is_empty}
    old_names, new_names = ([column.name for column in schema.columns] for schema in (old, new))
    matches = earlier_by_name(new_names, [Column(name, "label") for name in said])
    former_names = {name: column.name for name, column in matches.items()}
    is_same_table = all(getattr(old.reading, key) == getattr(new.reading, key) for key in ("sheet", "table", "query"))
    if is_same_file and is_same_table and len(old_names) == len(new_names):
        renamed = {name: former for name, former in zip(new_names, old_names) if name not in old_names}
        former_names |= {name: former for name, former in renamed.items() if former in said and former not in new_names}
    kept = {name: said[former] for name, former in former_names.items()}
    # An empty description must not wipe the units that the new reading found.
    kept = {name: replace(edit, description=edit.description or None) for name, edit in kept.items()}
    return kept, {name: edit for name, edit in said.items() if name not in former_names.values()}
