"""A table of the workspace. Its cells are written once; everything said about them is JSON beside them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tabstudio.errors import InputError
from tabstudio.progress import Progress, silent
from tabstudio.rules.base import Rule
from tabstudio.rules.ruleset import Rules, limits_of
from tabstudio.sources import urls
from tabstudio.sources.profile import profile_column
from tabstudio.sources.reading import Reading
from tabstudio.sources.wishes import unknown_names
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column
from tabstudio.table.edits import Edit
from tabstudio.table.table import Table
from tabstudio.tasks.inputs import StoredCells, Upload
from tabstudio.wording import counted
from tabstudio.workspace.carrying import carry_over
from tabstudio.workspace.folder import edits_lock
from tabstudio.workspace.storing import TableInfo, reading_into


@dataclass(frozen=True)
class StoredTable:
    """A table as it was when this was opened. Each change gives a new one."""

    folder: Path
    info: TableInfo

    @classmethod
    def open(cls, folder: Path) -> "StoredTable":
        """The newest state of the table in `folder`."""
        if not (folder / formats.TABLE.file_name).exists():
            raise InputError("This table has been deleted.")
        return cls(folder, documents.load_in(folder, formats.TABLE, TableInfo))

    @property
    def id(self) -> str:
        """Stays the same when the table is renamed or read again."""
        return self.folder.name

    @property
    def name(self) -> str:
        """As the analyst sees it."""
        return self.info.name

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.info.schema.size

    @property
    def columns(self) -> tuple[Column, ...]:
        """With all that the analyst has said about them."""
        return self.info.schema.columns

    @property
    def version(self) -> str:
        """Differs whenever the rows would, for a cache."""
        return repr((self.id, self.info.cells, self.columns))

    @property
    def roles_version(self) -> str:
        """Differs whenever a role could, which a description never makes it do."""
        return repr((self.id, self.info.cells, [replace(column, description="") for column in self.columns]))

    @property
    def model_version(self) -> str:
        """Differs whenever a model would, to which a role matters only if it makes a column of labels."""
        columns = [(replace(column, role=None), column.is_label) for column in self.columns]
        return repr((self.id, self.info.cells, columns))

    @property
    def cells(self) -> StoredCells:
        """The table as a task takes it."""
        info = self.info
        origin = self.folder / info.origin if info.origin and not urls.is_url(info.origin) else info.origin
        return StoredCells(self.folder / info.cells, info.schema, info.name, info.file_name, origin)

    @property
    def learnable(self) -> list[Column]:
        """The columns that models use."""
        return [
            column
            for column, figures in zip(self.columns, self.info.profiles)
            if column.included and column.is_learnable and figures.distinct + bool(figures.blanks) > 1
        ]

    @property
    def learnable_names(self) -> list[str]:
        """Of `learnable`."""
        return [column.name for column in self.learnable]

    @property
    def summary(self) -> str:
        """Its name and its size, as a sentence."""
        return f"{self.name} has {counted(self.size, 'row')} and {counted(len(self.columns), 'column')}."

    @property
    def described_count(self) -> int:
        """How many columns have a description."""
        return sum(bool(column.description) for column in self.columns)

    @property
    def blanks_to_fill(self) -> dict[str, int]:
        """How many blanks each learnable column has, if any."""
        names = self.learnable_names
        return {
            figures.name: figures.blanks for figures in self.info.profiles if figures.name in names and figures.blanks
        }

    @property
    def missing_value_offers(self) -> dict[str, dict[str, Edit]]:
        """For each value that may stand for a blank, the edits that would declare it so."""
        offers: dict[str, dict[str, Edit]] = {}
        for column, figures in zip(self.columns, self.info.profiles):
            if figures.suspect:
                offers.setdefault(figures.suspect, {})[column.name] = Edit(missing=(*column.missing, figures.suspect))
        return dict(sorted(offers.items()))

    def rows(self, start: int, count: int) -> Table:
        """A stretch of the rows."""
        with self.cells.open() as loaded:
            return loaded.slice(start, count)

    def learning_rows(self) -> Table:
        """All rows, or a fixed sample of a very long table."""
        with self.cells.open() as loaded:
            return loaded.learning_rows()

    def set_aside(self) -> pd.DataFrame:
        """The file's lines that were not read as rows."""
        with self.cells.open() as loaded:
            return loaded.set_aside()

    def change(self, change: Callable[["StoredTable"], TableInfo]) -> "StoredTable":
        """Apply `change` to the newest state, so that edits from two tabs both survive."""
        with edits_lock(self.folder.parent):
            info = change(StoredTable.open(self.folder))
            documents.save_in(self.folder, formats.TABLE, info)
        return StoredTable(self.folder, info)

    def rename(self, name: str) -> "StoredTable":
        """Its id and its runs stay."""
        if not name.strip():
            raise InputError("A table needs a name.")
        return self.change(lambda now: replace(now.info, name=name.strip()))

    def use_encoder(self, encoder: str) -> "StoredTable":
        """Choose the sentence encoder that reads its descriptions."""
        return self.change(lambda now: replace(now.info, encoder=encoder))

    def edit(self, edits: Mapping[str, Edit]) -> "StoredTable":
        """Change what is said about some columns."""
        return self.change(lambda now: now._edited(edits))

    def import_edits(self, edits: Mapping[str, Edit]) -> list[str]:
        """Apply those that name a column, and give the names of the others."""
        unknown = unknown_names([column.name for column in self.columns], edits)
        self.edit({name: edit for name, edit in edits.items() if name not in unknown})
        return unknown

    def _edited(self, edits: Mapping[str, Edit]) -> TableInfo:
        profiles = list(self.info.profiles)
        with self.cells.open(edits=edits) as edited:
            for position, (old, new) in enumerate(zip(self.columns, edited.schema.columns)):
                if (old.kind, old.missing) != (new.kind, new.missing):
                    profiles[position] = profile_column(edited, position)
        return replace(self.info, schema=edited.schema, profiles=tuple(profiles))

    def reload(self, file: Path | str | Upload | None, reading: Reading, progress: Progress = silent) -> "StoredTable":
        """Read a newer copy, or the same file with other options. All that the analyst said or wrote is kept."""
        origin = file or self.cells.origin
        if origin is None:
            raise InputError("This table did not come from a file. Give a file to read.")
        # Other reading options should be free to change a kind, so only a newer copy is read as the old one was.
        like = self.columns if reading == self.info.schema.reading else ()
        with reading_into(self.folder, origin, self.name, reading, {}, like, progress) as read:
            if file is None:
                read = replace(read, origin=self.info.origin, file_name=self.info.file_name)

            def with_edits(now: StoredTable) -> TableInfo:
                kept, shelved = carry_over(now.info.schema, now.info.shelved, read.schema, is_same_file=file is None)
                info = replace(read, name=now.name, encoder=now.info.encoder, shelved=shelved)
                return StoredTable(self.folder, info)._edited(kept)

            return self.change(with_edits)

    def stored_rules(self) -> Rules | None:
        """Whatever was last found, with the analyst's own rules and switches."""
        is_there = (self.folder / formats.RULES.file_name).exists()
        return documents.load_in(self.folder, formats.RULES, Rules) if is_there else None

    def rules(self) -> Rules | None:
        """None unless they were found on these very cells, read as they are now."""
        rules = self.stored_rules()
        return rules if rules and rules.found_on == self.info.cells and rules.suits(self.columns) else None

    def change_rules(self, change: Callable[[Rules], Rules]) -> None:
        """Apply `change` to the newest rules, so that a change made in another tab is kept."""
        with edits_lock(self.folder.parent):
            documents.save_in(self.folder, formats.RULES, change(self.stored_rules() or Rules((), self.columns)))

    def swap_rule(self, old: Rule | None, new: Rule | None) -> None:
        """As `Rules.swapped`."""
        self.change_rules(lambda now: now.swapped(old, new))

    def write_rule(self, new: Rule, old: Rule | None = None) -> None:
        """Add a rule of the analyst's own, or put it in the place of `old`. Raises if it contradicts the others."""
        columns, rules = Table.blank(self.columns), self.stored_rules() or Rules(())
        if old and not rules.has(old):
            raise InputError("This rule has been changed or deleted meanwhile. Choose it again.")
        others = [rule for rule in rules.swapped(old, None).enabled if set(rule.columns) <= set(columns.names)]
        limits_of([*others, new], columns)
        counted = replace(new, exceptions=float(new.broken(self.learning_rows()).mean()))
        self.swap_rule(old, counted)

    def import_rules(self, file: Upload) -> None:
        """Replace the rules with those of a rules file. They stand until the table changes."""
        imported = documents.loads(file.data, formats.RULES, Rules, file.name)
        limits_of(imported.enabled, Table.blank(self.columns))
        self.change_rules(lambda now: replace(now, rules=imported.rules, deleted=imported.deleted))
