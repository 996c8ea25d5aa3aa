import json
import os
import re
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from tabstudio.cli.entry import tabstudio
from tabstudio.settings import Settings, options
from tabstudio.sources.samples import orders
from tabstudio.synthesis.settings import BUDGET
from tabstudio.tasks import TASKS
from tabstudio.tasks.flags import command_of
from tabstudio.workspace.workspace import Workspace

QUICK = "--encoder none --epochs 1"


def test_the_model_commands(succeeds, shop_file):
    Path("about.json").write_text('{"price": "Price of one item"}')
    left_out = '{"express": {"included": false}}'
    succeeds(f"pretrain shop.csv --describe about.json {QUICK} --out m --columns", left_out)
    succeeds("finetune shop.csv --model m --target returned --tuning-epochs 1 --out t")
    assert succeeds("predict shop.csv --model t").out.splitlines()[0] == "prediction,p_no,p_yes"
    assert succeeds("predict shop.csv --model m --target price").out.splitlines()[0] == "prediction,low,high"
    assert "Filled" in succeeds("impute shop.csv --model m --no-follow-rules --out full.parquet").said
    assert pd.read_parquet("full.parquet").notna().all(axis=None)
    assert len(succeeds("surprises shop.csv --model m --top 3").out.splitlines()) == 4
    relations = json.loads(succeeds("relations shop.csv --model m --no-cross-fit --json").out)
    assert relations["columns"] == list(orders(1)) and not any(relations["similarity"][4])
    assert sorted(path.name for path in Path().iterdir()) == ["about.json", "full.parquet", "m", "shop.csv", "t"]


def test_features_then_transform(succeeds, shop_file):
    succeeds("features shop.csv --target total --top 2 --recipe r --sql f.sql --out wide.csv")
    orders(5, seed=3).drop(columns="total").to_csv("new.csv", index=False)
    succeeds("transform new.csv --recipe r --out new-wide.csv")
    rows = pd.read_csv("new-wide.csv")
    assert rows["quantity * price"].tolist() == pytest.approx(rows["quantity"] * rows["price"])
    assert len(pd.read_csv("wide.csv").columns) in (13, 14) and "SELECT" in Path("f.sql").read_text()


def test_rules_synth_and_validate(succeeds, shop_file):
    assert "city determines country" in succeeds("rules shop.csv --out rules.json").out
    succeeds("synth shop.csv --rules rules.json --save fit --report r.html --rows 300 --out a.csv")
    succeeds("synth shop.csv --model fit --rows 300 --out b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes() and "Valid" in Path("r.html").read_text()
    assert "BROKEN" not in succeeds("validate a.csv --rules rules.json").out


@pytest.mark.parametrize(
    ("name", "cell", "line"),
    [
        ("quantity", "1.5", "quantity is a whole number"),
        ("quantity", "4.125", "quantity is a whole number"),
        ("quantity", "1.000001", "quantity is a whole number"),
        ("price", "4.125", "price has at most 2 decimals"),
        ("price", "cheap", "price holds a number"),
    ],
)
def test_validate_names_a_cell_that_reading_could_round_or_drop(cli, succeeds, shop_file, name, cell, line):
    succeeds("rules shop.csv --out rules.json")
    rows = pd.read_csv("shop.csv", dtype=str)
    rows.loc[4, name] = cell
    rows.to_csv("bad.csv", index=False)
    code, out, _ = cli("validate", "bad.csv", "--rules", "rules.json")
    assert code == 1 and f"BROKEN {line}: 1 row, such as 5" in out, out


def test_a_target_with_too_many_labels_is_refused_before_any_training(cli):
    orders(400).assign(shelf=[f"shelf {n % 60}" for n in range(400)]).to_csv("t.csv", index=False)
    for line in ("evaluate t.csv --target shelf", "features t.csv --target shelf"):
        code, _, said = cli(*line.split())
        assert code == 2 and "60 different labels" in said and not re.search("[1-9]%|training", said), said


def test_output_is_utf_8_in_any_locale(tmp_path):
    (tmp_path / "t.csv").write_bytes("city,n\nKöln,1\n".encode())
    words = [sys.executable, "-m", "tabstudio", "inspect", tmp_path / "t.csv"]
    assert "Köln".encode() in subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "ascii"})


@pytest.mark.parametrize("line", ["add shop.csv --workspace w", "--workspace w add shop.csv"])
def test_add_loads_into_a_workspace(succeeds, shop_file, line):
    succeeds(line)
    (table,), _ = Workspace("w").tables.all()
    assert table.summary == "shop has 400 rows and 12 columns."


AWKWARD = {
    "one column": b"x\n" + b"".join(b"%d\n" % (n * n % 17) for n in range(60)),
    "constant and blank": b"a,b,c,d\n" + b"".join(b"7,,%d,%d\n" % (n % 5, n * n % 11) for n in range(60)),
    "nothing varies": b"a,b\n" + b"7,\n" * 30,
    "five rows": b"a,b,c\n1,x,2.5\n2,y,3.5\n3,x,1.5\n4,z,9\n5,y,4\n",
    "only text": b"id,b\n" + b"".join(b"k%d,some words of row %d\n" % (n, n) for n in range(40)),
}


# What each awkward table is refused with. Every other command must give a result.
TOO_FEW = {"pretrain": "at least two columns", "relations": "There is no model"}
REFUSALS = {
    "one column": TOO_FEW | {"features": 'no column "c"'},
    "constant and blank": {},
    "nothing varies": TOO_FEW | {"features": 'no column "c"'},
    "five rows": {"pretrain": "rows", "relations": "There is no model", "features": "rows"},
    "only text": TOO_FEW | {"features": 'no column "c"'},
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_get_a_result_or_the_reason_why_not(succeeds, refused, name):
    Path("t.csv").write_bytes(AWKWARD[name])
    lines = ["inspect", f"pretrain {QUICK} --out m", "relations --model m", "features --target c", "rules"]
    lines += [f"synth --engine {engine} {QUICK} --rows 20 --report r.html" for engine in ("trees", "neural", "copula")]
    for line in lines:
        command = line.split()[0]
        if command in REFUSALS[name]:
            assert REFUSALS[name][command] in refused(line, "t.csv")
        else:
            out = succeeds(line, "t.csv").out
            assert command != "synth" or len(out.splitlines()) == 21


@pytest.mark.parametrize(("content", "message"), [(b"", "is empty"), (bytes(range(256)) * 4, "not a table")])
def test_what_is_no_table_is_refused_by_each_command(refused, content, message):
    Path("t.csv").write_bytes(content)
    for line in ("inspect", f"pretrain {QUICK} --out m", "features --target c", "rules", "synth"):
        assert message in refused(line, "t.csv")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["inspect", "none.csv"], "There is no file"),
        (["inspect", "shop.csv", "--out", "x.doc"], "must end in"),
        (["inspect", "shop.csv", "--out", "shop.csv"], "the file being read"),
        (["inspect", "shop.csv", "--columns", '{"price": {"kind": "money"}}'], "whole number, label"),
        (["inspect", "shop.csv", "--encoding", "klingon"], "no text encoding"),
        (["synth", "shop.csv", "--rows", 0], "at least 1"),
        (["synth", "shop.csv", "--out", "no/x.csv"], "does not exist"),
        (["predict", "shop.csv", "--model", "none"], "There is no model"),
        (["transform", "shop.csv", "--recipe", "shop.csv"], "not a recipe"),
        (["synth", "shop.csv", "--engine", "gan"], "'trees', 'neural'"),
        (["synth", "shop.csv", "--row", 5], "--rows"),
        (["pretrain", "shop.csv"], "--out"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, shop_file, words, message):
    code, out, said = cli(*words)
    assert (code, out, len(said.splitlines())) == (2, "", 1) and message in said


def test_a_port_in_use(cli, monkeypatch):
    monkeypatch.setenv("TABSTUDIO_WORKSPACE", "w")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, said = cli("--port", taken.getsockname()[1], "--no-browser")
    assert code == 2 and "Choose another with --port" in said


def parsed(words):
    with tabstudio.make_context("tabstudio", []) as group:
        command = tabstudio.get_command(group, words[0])
        return command.task(command.make_context(words[0], words[1:], group))


def other_value(option, turn):
    """One that is not the default, and that a shell or a parser could trip over."""
    if option.choices:
        return option.choices[-1]
    if option.is_repeated:
        return ("-1", "a b")
    if option.type in (bool, str):
        return not option.default if option.type is bool else "-x y"
    return option.type(option.bounds[1] or 77) if option.name != "seed" else turn


NEEDS = {"--target": "x", "--model": "m", "--recipe": "r", "--rules": "r", "--with": "g", "--out": "o.csv"}


# A budget goes with neither a model nor an engine's settings, so it has a case of its own.
@pytest.mark.parametrize(
    ("name", "is_private"), [*((name, False) for name, listing in TASKS.items() if listing.about), ("synth", True)]
)
def test_a_task_with_every_setting_changed_is_given_back_by_its_command(name, is_private, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f").touch()  # `synth` looks whether it is a table or a database
    flags = {param.opts[0] for param in tabstudio.get_command(None, name).params} - (
        {"--model"} if is_private else set()
    )
    task = parsed([name, "f", *(word for flag in NEEDS if flag in flags for word in (flag, NEEDS[flag]))])

    def changed(settings, turn):
        chosen = [option for option in options(type(settings)) if (option.name in BUDGET) == is_private]
        return replace(settings, **{option.name: other_value(option, turn) for option in chosen})

    groups = {key: value for key, value in vars(task).items() if isinstance(value, Settings)}
    task = replace(task, **{key: changed(value, turn) for turn, (key, value) in enumerate(groups.items(), 1)})
    if name not in ("invent", "together"):
        task = replace(task, table=replace(task.table, reading=changed(task.table.reading, 0)))
    assert parsed(command_of(task).words) == task


def test_heavy_libraries_load_only_where_they_are_used(tmp_path):
    orders(200).to_csv(tmp_path / "t.csv", index=False)

    def loaded(code):
        check = "import sys; print([m for m in ('pandas', 'torch', 'lightgbm') if m in sys.modules])"
        return subprocess.check_output(
            [sys.executable, "-c", f"{code}\n{check}"], text=True, cwd=tmp_path
        ).splitlines()[-1]

    synth = "from tabstudio.cli import main\n"
    synth += "main('synth t.csv --report r.html --encoder none --epochs 1 --engine {}'.split())"
    assert loaded("import tabstudio.cli; tabstudio.cli.main(['--help'])") == "[]"
    assert loaded(synth.format("trees")) == "['pandas', 'lightgbm']"
    assert loaded(synth.format("neural")) == "['pandas', 'torch']"
