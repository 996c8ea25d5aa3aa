"""The examples in docstrings run, and an editor can follow the public names."""

import doctest
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.features import operators
from tabstudio.invention import drafting
from tabstudio.sources.samples import orders

PACKAGE = Path(ts.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text()
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(drafting, "MAX_FIELDS", 3)
    names = {"ts": ts, "pd": pd, "np": np, "orders": ts.read(orders(300))}
    registered = dict(operators.OPERATORS)
    result = doctest.testmod(importlib.import_module(name), globs=names)
    for added in operators.OPERATORS.keys() - registered:
        del operators.OPERATORS[added]
    assert result.attempted and not result.failed


def test_every_public_name_has_an_example():
    assert [name for name in ts.__all__ if ">>> " not in inspect.getdoc(getattr(ts, name))] == []


def test_a_type_checker_follows_the_lazy_imports(tmp_path):
    (tmp_path / "use.py").write_text('import tabstudio\n\ntabstudio.pretrain(tabstudio.read("t.csv"), settings=3)\n')
    words = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    checked = subprocess.run(words, capture_output=True, text=True, cwd=PACKAGE.parent)
    assert 'expected "Pretraining | None"' in checked.stdout and (PACKAGE / "py.typed").exists()
