"""The `tabstudio` command: its arguments, and errors as messages. The work is in `commands/`."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from tabstudio.errors import explain
from tabstudio.features.settings import Searching
from tabstudio.language.settings import Asking
from tabstudio.model.settings import Evaluation, Finetuning, Imputing, Pretraining
from tabstudio.settings import Settings
from tabstudio.sources.reading import Reading
from tabstudio.synthesis.settings import Drawing, Fitting

Flags = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Command:
    module: str
    about: str
    flags: Flags = field(default_factory=dict)
    settings: tuple[type[Settings], ...] = ()
    reads_file: bool = True


def _path(flag: str, about: str, required: bool = False) -> Flags:
    return {flag: {"type": Path, "help": about, "required": required, "metavar": "PATH"}}


def _target(about: str = "The column to predict.", required: bool = True) -> Flags:
    return {"--target": {"help": about, "required": required, "metavar": "COLUMN"}}


def _switch(flag: str, about: str) -> Flags:
    return {flag: {"action": "store_true", "help": about}}


_FILE: Flags = {
    "file": {"type": Path, "metavar": "FILE", "help": "CSV, TSV (gzipped too), XLSX, XLS or Parquet."},
    "--columns": {"metavar": "JSON", "help": "Kinds, descriptions and columns left out: a file, or JSON."},
}
_OUT = _path("--out", "A .csv, .tsv, .csv.gz, .parquet or .xlsx file.") | _switch(
    "--no-escape", "In CSV, leave text that a spreadsheet would run as a formula as it is."
)
_MODEL = _path("--model", "A model's folder.", True)
_MODEL_OUT = _path("--out", "The folder for the model.", True)
_JSON = _switch("--json", "Print JSON.")
_RAY: Flags = {"--ray": {"metavar": "ADDRESS", "help": "Send the rows to this Ray cluster, and do the work there."}}
_DESCRIBED: Flags = {
    "text": {"nargs": "?", "metavar": "TEXT", "help": 'Such as "orders of a small online bookshop".'},
    "--rows": {"type": int, "default": 1_000, "help": "How many. Default: 1000."},
}
_WORKSPACE: Flags = {
    "--workspace": {"type": Path, "help": "The workspace folder.", "metavar": "DIR", "default": argparse.SUPPRESS}
}

COMMANDS = {
    "inspect": Command("tables", "Show how a file is read, and each column's profile.", _OUT | _JSON),
    "add": Command(
        "tables", "Load a file into the app's workspace.", _WORKSPACE | {"--name": {"help": "The table's name."}}
    ),
    "describe": Command(
        "tables", "Draft column descriptions with a language model.", _path("--out", "The JSON file."), (Asking,)
    ),
    "pretrain": Command(
        "model",
        "Train the masked model on a table.",
        _path("--describe", "JSON that maps column names to descriptions.") | _MODEL_OUT | _RAY,
        (Pretraining,),
    ),
    "together": Command(
        "model",
        "Pretrain one base on several tables, for `pretrain --start`.",
        {
            "--with": {
                "dest": "others",
                "nargs": "+",
                "action": "append",
                "required": True,
                "metavar": ("FILE", "JSON"),
                "help": "Another table, and its column settings if it has any. Repeat it for each.",
            }
        }
        | _path("--out", "The folder for the base.", True)
        | _RAY,
        (Pretraining,),
    ),
    "finetune": Command(
        "model", "Turn a model towards one column.", _MODEL | _target() | _MODEL_OUT | _RAY, (Finetuning,)
    ),
    "evaluate": Command(
        "model",
        "Score the model on held-out rows, beside LightGBM.",
        _target() | _JSON | _RAY,
        (Pretraining, Finetuning, Evaluation),
    ),
    "predict": Command("model", "Predict a column.", _MODEL | _target("By default, the fine-tuned one.", False) | _OUT),
    "impute": Command("model", "Fill the blanks.", _MODEL | _OUT, (Imputing,)),
    "surprises": Command(
        "model",
        "List the least likely cells.",
        _MODEL | _OUT | {"--top": {"type": int, "default": 100, "help": "How many."}},
    ),
    "relations": Command("model", "Show which columns explain which.", _MODEL | _JSON),
    "features": Command(
        "features",
        "Search for features that help to predict a column.",
        _target()
        | _path("--recipe", "Where to save the recipe.")
        | _path("--sql", "Where to save it as SQL.")
        | _OUT
        | _RAY,
        (Searching,),
    ),
    "transform": Command(
        "features", "Add a recipe's features to new rows.", _path("--recipe", "The recipe.", True) | _OUT
    ),
    "rules": Command("synthesis", "Find the rules that a table obeys.", _path("--out", "Where to save them.")),
    "validate": Command(
        "synthesis", "Check a table against rules; exit 1 if one is broken.", _path("--rules", "The rules.", True)
    ),
    "synth": Command(
        "synthesis",
        "Make a synthetic table that obeys the real one's rules.",
        _path("--model", "A fit kept with --save, or a pretrained model for the neural engine.")
        | _path("--save", "The folder to keep the fit in. It holds real values.")
        | _path("--rules", "Rules to use in place of the ones found.")
        | _path("--complete", "A partial table whose blank and absent cells are to be drawn.")
        | _path("--report", "Where to write the HTML report. A fifth of the rows is then kept from the engine.")
        | _target("The column on which the report tests usefulness.", False)
        | _switch("--write-text", "Have a language model write the free-text columns.")
        | _OUT
        | _RAY,
        (Fitting, Drawing),
    ),
    "invent": Command(
        "synthesis",
        "Make up a table from a description alone.",
        _DESCRIBED
        | _path("--schema", "A schema to follow, in place of TEXT.")
        | _path("--save-schema", "Where to save the drafted schema, to edit it.")
        | _OUT,
        (Asking,),
        reads_file=False,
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
        for flag, how in ((_FILE if command.reads_file else {}) | command.flags).items():
            sub.add_argument(flag, **how)
        added: set[str] = set()
        for kind in (*command.settings, *[Reading] * command.reads_file):
            _add_settings(sub, kind, added)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    from tabstudio.cluster.connection import WARNING, on_cluster
    from tabstudio.commands.call import Call, say

    module = importlib.import_module(f"tabstudio.commands.{COMMANDS[arguments.command].module}")
    if address := getattr(arguments, "ray", None):
        say(WARNING)
    with on_cluster(address):
        return getattr(module, arguments.command)(Call(arguments)) or 0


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
        return _run(arguments)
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
