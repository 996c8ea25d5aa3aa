import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from tabstudio.commands.call import Call

from tabstudio.cli import COMMANDS, make_parser
from tabstudio.settings import Settings
from tabstudio.sources.reading import Reading
from tabstudio.sources.samples import orders
from tabstudio.workspace.workspace import Workspace

QUICK = ("--encoder", "none", "--epochs", 1)


@pytest.fixture
def shop_file(cli):
    orders(400).to_csv("shop.csv", index=False)


def test_the_model_commands(cli, shop_file):
    Path("about.json").write_text('{"price": "Price of one item"}')
    assert (
        cli(
            "pretrain",
            "shop.csv",
            "--describe",
            "about.json",
            "--columns",
            '{"express": {"included": false}}',
            *QUICK,
            "--out",
            "m",
        )[0]
        == 0
    )
    assert (
        cli("finetune", "shop.csv", "--model", "m", "--target", "returned", "--tuning-epochs", 1, "--out", "t")[0] == 0
    )
    assert cli("predict", "shop.csv", "--model", "t")[1].splitlines()[0] == "prediction,p_no,p_yes"
    assert cli("predict", "shop.csv", "--model", "m", "--target", "price")[1].splitlines()[0] == "prediction,low,high"
    assert "Filled" in cli("impute", "shop.csv", "--model", "m", "--out", "full.parquet")[2]
    assert pd.read_parquet("full.parquet").notna().all(axis=None)
    assert len(cli("surprises", "shop.csv", "--model", "m", "--top", 3)[1].splitlines()) == 4
    relations = json.loads(cli("relations", "shop.csv", "--model", "m", "--json")[1])
    assert relations["columns"] == list(orders(1)) and not any(relations["similarity"][4])
    assert sorted(path.name for path in Path().iterdir()) == ["about.json", "full.parquet", "m", "shop.csv", "t"]


def test_features_then_transform(cli, shop_file):
    assert (
        cli(
            "features",
            "shop.csv",
            "--target",
            "total",
            "--top",
            2,
            "--recipe",
            "r",
            "--sql",
            "f.sql",
            "--out",
            "wide.csv",
        )[0]
        == 0
    )
    orders(5, seed=3).drop(columns="total").to_csv("new.csv", index=False)
    assert cli("transform", "new.csv", "--recipe", "r", "--out", "new-wide.csv")[0] == 0
    rows = pd.read_csv("new-wide.csv")
    assert rows["quantity * price"].tolist() == pytest.approx(rows["quantity"] * rows["price"])
    assert len(pd.read_csv("wide.csv").columns) <= 14 and "SELECT" in Path("f.sql").read_text()


def test_rules_synth_and_validate(cli, shop_file):
    assert "city determines country" in cli("rules", "shop.csv", "--out", "rules.json")[1]
    assert (
        cli(
            "synth",
            "shop.csv",
            "--rules",
            "rules.json",
            "--save",
            "fit",
            "--report",
            "r.html",
            "--rows",
            300,
            "--out",
            "a.csv",
        )[0]
        == 0
    )
    assert cli("synth", "shop.csv", "--model", "fit", "--rows", 300, "--out", "b.csv")[0] == 0
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes() and "Valid" in Path("r.html").read_text()
    assert cli("validate", "a.csv", "--rules", "rules.json")[0] == 0
    rows = pd.read_csv("a.csv", dtype=str)
    rows.loc[4, "quantity"], rows.loc[6, "price"] = "1.5", "cheap"
    rows.to_csv("bad.csv", index=False)
    code, out, _ = cli("validate", "bad.csv", "--rules", "rules.json")
    assert (
        code == 1
        and "BROKEN quantity is a whole number: 1 row, such as 5" in out
        and "BROKEN price holds a number: 1 row, such as 7" in out
    )


def test_output_is_utf_8_in_any_locale(tmp_path):
    (tmp_path / "t.csv").write_bytes("city,n\nKöln,1\n".encode())
    words = [sys.executable, "-m", "tabstudio", "inspect", tmp_path / "t.csv"]
    assert "Köln".encode() in subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "ascii"})


def test_add_loads_into_a_workspace(cli, shop_file):
    assert cli("add", "shop.csv", "--workspace", "w")[0] == 0
    assert Workspace("w").tables.all()[0][0].info.schema.size == 400


AWKWARD = {
    "empty": b"",
    "binary": bytes(range(256)) * 4,
    "one column": b"x\n" + b"".join(b"%d\n" % (n * n % 17) for n in range(60)),
    "constant and blank": b"a,b,c,d\n" + b"".join(b"7,,%d,%d\n" % (n % 5, n * n % 11) for n in range(60)),
    "nothing varies": b"a,b\n" + b"7,\n" * 30,
    "five rows": b"a,b,c\n1,x,2.5\n2,y,3.5\n3,x,1.5\n4,z,9\n5,y,4\n",
    "only text": b"id,b\n" + b"".join(b"k%d,some words of row %d\n" % (n, n) for n in range(40)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables_get_a_result_or_one_message(cli, name):
    Path("t.csv").write_bytes(AWKWARD[name])
    commands = [
        ["inspect"],
        ["pretrain", *QUICK, "--out", "m"],
        ["relations", "--model", "m"],
        ["features", "--target", "c"],
        ["rules"],
    ]
    commands += [
        ["synth", "--engine", engine, *QUICK, "--rows", 20, "--report", "r.html"]
        for engine in ("trees", "neural", "copula")
    ]
    for command, *flags in commands:
        code, out, said = cli(command, "t.csv", *flags)
        assert code == 0 or (code == 2 and said.splitlines()[-1].startswith("tabstudio: "))
        if command == "synth" and name not in ("empty", "binary"):
            assert len(out.splitlines()) == 21, said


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


@pytest.mark.parametrize("kind", Settings.__subclasses__())
def test_every_setting_has_a_flag_that_gives_it_back(kind):
    def other(option):
        if option.choices or option.repeated:
            return option.choices[-1] if option.choices else ("-1", "a b")
        return {bool: not option.default, str: "-x y"}.get(option.type, option.type(option.high or 77))

    settings = kind(**{option.name: other(option) for option in kind.options()})
    name, command = next((n, c) for n, c in COMMANDS.items() if kind in (*c.settings, Reading))
    required = [word for flag, how in command.flags.items() if how.get("required") for word in (flag, "x")]
    assert Call(make_parser().parse_args([name, "f", *required, *settings.flags()])).settings(kind) == settings


def test_heavy_libraries_load_only_where_they_are_used(tmp_path):
    orders(200).to_csv(tmp_path / "t.csv", index=False)

    def loaded(code):
        check = "import sys; print([m for m in ('pandas', 'torch', 'lightgbm') if m in sys.modules])"
        return subprocess.check_output(
            [sys.executable, "-c", f"{code}\n{check}"], text=True, cwd=tmp_path
        ).splitlines()[-1]

    synth = "from tabstudio.cli import main\n"
    synth += "main('synth t.csv --report r.html --encoder none --epochs 1 --engine {}'.split())"
    assert loaded("import tabstudio.cli; tabstudio.cli.make_parser()") == "[]"
    assert loaded(synth.format("trees")) == "['pandas', 'lightgbm']"
    assert loaded(synth.format("neural")) == "['pandas', 'torch']"
