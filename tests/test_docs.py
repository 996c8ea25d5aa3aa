import re
import shlex
from pathlib import Path

import pandas as pd

import tabstudio
from tabstudio.cli import COMMANDS, make_parser
from tabstudio.table.samples import orders

ROOT = Path(__file__).parents[1]


def test_every_command_and_public_name_is_documented():
    commands, python = ((ROOT / "docs" / name).read_text() for name in ("commands.md", "python.md"))
    assert [name for name in COMMANDS if f"| `{name} FILE" not in commands] == []
    assert [name for name in tabstudio.__all__ if f"`{name}" not in python or not getattr(tabstudio, name)] == []


def test_the_shown_commands_parse():
    pages = "".join(path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    lines = re.findall(r"^tabstudio (.*)", pages, re.MULTILINE)
    assert {make_parser().parse_args(shlex.split(line)).command for line in lines} >= {"synth", "pretrain"}


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders(300).to_csv("orders.csv", index=False)
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)), {})
    assert len(pd.read_csv("synthetic.csv")) == 1000
