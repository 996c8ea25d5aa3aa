"""The `tabstudio` command: its arguments, and errors as messages. The work is in `commands.py`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from tabstudio.errors import explain
from tabstudio.features.settings import Searching
from tabstudio.model.settings import Evaluation, Finetuning, Imputing, Pretraining
from tabstudio.options import Settings
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.reading import Reading

Flags = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Command:
    about: str
    flags: Flags = field(default_factory=dict)
    settings: tuple[type[Settings], ...] = ()


def _path(flag: str, about: str, required: bool = False) -> Flags:
    return {flag: {"type": Path, "help": about, "required": required, "metavar": "PATH"}}


def _target(about: str = "The column to predict.", required: bool = True) -> Flags:
    return {"--target": {"help": about, "required": required, "metavar": "COLUMN"}}


def _switch(flag: str, about: str) -> Flags:
    return {flag: {"action": "store_true", "help": about}}


_OUT = _path("--out", "A .csv, .tsv, .csv.gz, .parquet or .xlsx file.") | _switch(
    "--no-escape", "In CSV, leave text that a spreadsheet would run as a formula as it is."
)
_MODEL = _path("--model", "A model's folder.", True)
_MODEL_OUT = _path("--out", "The folder for the model.", True)
_JSON = _switch("--json", "Print JSON.")
_WORKSPACE: Flags = {
    "--workspace": {"type": Path, "help": "The workspace folder.", "metavar": "DIR", "default": argparse.SUPPRESS}
}

COMMANDS = {
    "inspect": Command("Show how a file is read, and each column's profile.", _OUT | _JSON),
    "add": Command("Load a file into the app's workspace.", _WORKSPACE | {"--name": {"help": "The table's name."}}),
    "pretrain": Command(
        "Train the masked model on a table.",
        _path("--describe", "JSON that maps column names to descriptions.") | _MODEL_OUT,
        (Pretraining,),
    ),
    "finetune": Command("Turn a model towards one column.", _MODEL | _target() | _MODEL_OUT, (Finetuning,)),
    "evaluate": Command(
        "Score the model on held-out rows, beside LightGBM.", _target() | _JSON, (Pretraining, Finetuning, Evaluation)
    ),
    "predict": Command("Predict a column.", _MODEL | _target("By default, the fine-tuned one.", False) | _OUT),
    "impute": Command("Fill the blanks.", _MODEL | _OUT, (Imputing,)),
    "surprises": Command(
        "List the least likely cells.", _MODEL | _OUT | {"--top": {"type": int, "default": 100, "help": "How many."}}
    ),
    "relations": Command("Show which columns explain which.", _MODEL | _JSON),
    "features": Command(
        "Search for features that help to predict a column.",
        _target() | _path("--recipe", "Where to save the recipe.") | _path("--sql", "Where to save it as SQL.") | _OUT,
        (Searching,),
    ),
    "transform": Command("Add a recipe's features to new rows.", _path("--recipe", "The recipe.", True) | _OUT),
    "rules": Command("Find the rules that a table obeys.", _path("--out", "Where to save them.")),
    "validate": Command("Check a table against rules; exit 1 if one is broken.", _path("--rules", "The rules.", True)),
    "synth": Command(
        "Make a synthetic table that obeys the real one's rules.",
        _path("--model", "A fit kept with --save, or a pretrained model for the neural engine.")
        | _path("--save", "The folder to keep the fit in. It holds real values.")
        | _path("--rules", "Rules to use in place of the ones found.")
        | _path("--complete", "A partial table whose blank and absent cells are to be drawn.")
        | _path("--report", "Where to write the HTML report. A fifth of the rows is then kept from the engine.")
        | _target("The column on which the report tests usefulness.", False)
        | _OUT,
        (Fitting, Drawing),
    ),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _add_settings(parser: argparse.ArgumentParser, kind: type[Settings], added: set[str]) -> None:
    """A flag that is not given stays out of the result, so each default stands once, in its dataclass."""
    group = parser.add_argument_group(kind.__name__.lower())
    for option in (option for option in kind.options() if option.name not in added):
        added.add(option.name)
        about = f"{option.label}. {option.about}" + (f" Default: {option.default}." if option.default else "")
        how: dict[str, Any] = {"action": "store_false" if option.default else "store_true"}
        if option.type is not bool:
            how = {
                "type": option.type,
                "choices": option.choices or None,
                "action": "append" if option.repeated else "store",
            }
        group.add_argument(
            option.flag, dest=option.name, default=argparse.SUPPRESS, help=about.replace("%", "%%"), **how
        )


def make_parser() -> argparse.ArgumentParser:
    parser = Parser(prog="tabstudio", description="With no command, open the app.", allow_abbrev=False)
    parser.add_argument("--port", type=int, help="The default is the first free one from 8501.")
    parser.add_argument("--no-browser", action="store_true", help="Do not open a browser.")
    parser.add_argument("--workspace", **_WORKSPACE["--workspace"])
    parser.add_argument("--address", default="127.0.0.1", help="Where to listen. The app has no login.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, command in COMMANDS.items():
        sub = commands.add_parser(name, help=command.about, description=command.about, allow_abbrev=False)
        sub.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV (gzipped too), XLSX, XLS or Parquet.")
        sub.add_argument("--columns", metavar="JSON", help="Kinds, descriptions and columns left out: a file, or JSON.")
        for flag, how in command.flags.items():
            sub.add_argument(flag, **how)
        added: set[str] = set()
        for kind in (*command.settings, Reading):
            _add_settings(sub, kind, added)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    arguments = make_parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # results are UTF-8 whatever the locale
    try:
        if arguments.command is None:
            from tabstudio.server import serve

            return serve(
                arguments.address, arguments.port, not arguments.no_browser, getattr(arguments, "workspace", None)
            )
        from tabstudio import commands

        return getattr(commands, arguments.command)(commands.Call(arguments)) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        print(f"tabstudio: {message}", file=sys.stderr)
        return 2
