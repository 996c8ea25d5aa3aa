"""The paths that a task reads and writes, and the check that none of them clash."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.sources.export import check_output
from tabstudio.storage.folders import check_folder, own_files
from tabstudio.storage.formats import Format
from tabstudio.storage.replacing import check_file, check_writable


@dataclass(frozen=True)
class Reads:
    """Marks a field as a file or folder that the task reads."""


@dataclass(frozen=True)
class Writes:
    """Marks a field as a file or folder that the task writes."""

    example: str | None = None  # what a printed command calls it, if the task keeps it in its result
    folder: Format | None = None  # marks the folder, if it is one
    is_table: bool = False
    is_required: bool = False  # on the command line, where no result is kept
    holds_real_values: bool = False  # which a command then says, as such a file is easily taken for harmless

    def check(self, path: Path) -> None:
        """Refuse a path that could not be written, before the work is done."""
        if self.is_table:
            check_output(path)
        if self.folder:
            check_folder(path, self.folder)
        else:
            check_file(path)
        check_writable(path)


@dataclass(frozen=True)
class Use:
    """A path, and what it is to the task, in words."""

    path: Path
    what: str

    def overlaps(self, other: "Use") -> bool:
        """Whether the two are one, or one is a file of TabStudio's own in the folder of the other."""
        ours, theirs = {self.path, *own_files(self.path)}, {other.path, *own_files(other.path)}
        return any(_is_same(a, b) for a, b in [*product([self.path], theirs), *product(ours, [other.path])])


def _is_same(a: Path, b: Path) -> bool:
    """Also through a link, or in another letter case where the file system ignores it."""
    if a.exists() and b.exists():
        return a.samefile(b)
    return os.path.normcase(a.resolve()) == os.path.normcase(b.resolve())


def check_apart(inputs: Sequence[Use], outputs: Sequence[Use]) -> None:
    """Refuse an output that would replace an input or another output."""
    for number, output in enumerate(outputs):
        for other in (*inputs, *outputs[:number]):
            if output.overlaps(other):
                raise InputError(f"{output.path} would overwrite {other.what}. Choose another name for {output.what}.")
