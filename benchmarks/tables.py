"""The benchmark tables. A data folder holds NAME.csv.gz, and NAME.json with its "target" and "descriptions"."""

import json
import platform
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

import tabstudio


@dataclass(frozen=True)
class Split:
    """Rows to learn from, and rows to score on."""

    train: tabstudio.Table
    test: tabstudio.Table
    target: str


def load(folder: Path, name: str) -> Split:
    """Two thirds to learn from, without identifiers."""
    about = json.loads((folder / f"{name}.json").read_text())
    table = tabstudio.read(folder / f"{name}.csv.gz", columns=about["descriptions"])
    table = table.select(column for column in table.columns if not column.type.is_identifier)
    train, test = np.split(np.random.default_rng(0).permutation(len(table)), [2 * len(table) // 3])
    return Split(table.take(train), table.take(test), about["target"])


def hardware() -> str:
    """What the figures were measured on."""
    return f"{psutil.cpu_count()} cores, {platform.machine()}, {platform.system()}"
