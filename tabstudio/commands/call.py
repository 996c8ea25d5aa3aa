"""What the commands share: their arguments, their input and their output."""

import argparse
import json
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from tabstudio.errors import InputError
from tabstudio.settings import Settings
from tabstudio.sources import export
from tabstudio.sources.loading import LoadedTable, load
from tabstudio.sources.reading import Reading
from tabstudio.storage import documents
from tabstudio.storage.replacing import replacing
from tabstudio.table.columns import Column
from tabstudio.table.edits import Edit, decode_edits
from tabstudio.table.table import Table
from tabstudio.wording import counted

S = TypeVar("S", bound=Settings)


def say(*lines: object) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def edits_from(given: object) -> dict[str, Edit]:
    """From a JSON file, or from the JSON itself."""
    return decode_edits(str(given).encode() if str(given).lstrip().startswith("{") else Path(str(given)).read_bytes())


def learning_rows(source: LoadedTable) -> Table:
    say(*filter(None, [source.schema.sampling_note]))
    return source.learning_rows()


class Call:
    """One use of a command. Outputs are checked first, so that a slip does not cost the work."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.args, self._said = arguments, ("", 0.0)
        if "no_escape" in arguments and arguments.out:
            export.check_format(arguments.out)
        outputs = ("out", "report", "sql", "save", "save_schema", *["recipe"] * (arguments.command == "features"))
        for path in filter(None, (getattr(arguments, name, None) for name in outputs)):
            if not path.parent.is_dir():
                raise InputError(f"The folder {path.parent} does not exist.")
            if "file" in arguments and path.resolve() == arguments.file.resolve():
                raise InputError(f"{path} is the file being read. Choose another name for the output.")

    def settings(self, kind: type[S]) -> S:
        given = {option.name: getattr(self.args, option.name) for option in kind.options() if option.name in self.args}
        return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in given.items()})

    def edits(self) -> dict[str, Edit]:
        edits: dict[str, Edit] = {}
        for given in filter(None, (self.args.columns, getattr(self.args, "describe", None))):
            for name, edit in edits_from(given).items():
                edits[name] = Edit(
                    **vars(edits.get(name, edit)) | {k: v for k, v in vars(edit).items() if v is not None}
                )
        return edits

    def source(self, like: Sequence[Column] = ()) -> LoadedTable:
        source = load(self.args.file, self.settings(Reading), self.edits(), like)
        say(*source.schema.notes)
        return source

    def table(self, like: Sequence[Column] = ()) -> Table:
        return learning_rows(self.source(like))

    def progress(self, done: float, stage: str, /, **figures: float) -> None:
        if stage != self._said[0] or time.monotonic() - self._said[1] > 5:
            self._said = stage, time.monotonic()
            say(f"{done:4.0%} {stage}")

    def write(self, tables: Table | Iterable[Table], as_read: bool = False) -> None:
        if escaped := export.write(tables, self.args.out, escape=not self.args.no_escape, as_read=as_read):
            say(f"Put an apostrophe before {counted(escaped, 'cell')} that a spreadsheet would run. (--no-escape)")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def print_json(content: object) -> None:
    print(json.dumps(content, default=documents.plain))
