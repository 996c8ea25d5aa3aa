"""Commands whose reader goes away, that are interrupted or killed, or whose disk refuses."""

import io
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabstudio.cli import terminal
from tabstudio.sources import export, workbooks
from tabstudio.sources.samples import orders
from tabstudio.storage import drafts
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.tasks import base
from tabstudio.workspace import folder
from tabstudio.workspace.workspace import Workspace
from tests.processes import PATIENCE, until

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and limits")


def command(line, before="", **how):
    """The command as a process of its own, which first runs the code `before`."""
    code = f"import sys\n{before}\nfrom tabstudio.cli import main\nsys.exit(main())"
    scratch = Path("scratch").resolve()
    scratch.mkdir(exist_ok=True)
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": str(Path(__file__).parents[1])}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    return subprocess.Popen([sys.executable, "-c", code, *line.split()], env=environment, text=True, **streams)


def ended(process):
    """Its exit code, and what it said other than progress."""
    try:
        said = process.communicate(timeout=PATIENCE)[1] or ""
    finally:
        process.kill()
    return process.returncode, [line for line in said.splitlines() if line[3:4] != "%"]


def leftovers():
    return [*Path().rglob(".draft-*"), *Path("scratch").glob("*")]


@pytest.fixture
def unread():
    """The end of a pipe that nobody reads."""
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_the_work_is_done_though_nobody_reads_its_progress(shop_file, unread):
    process = command("synth shop.csv --engine copula --out p.csv", stdout=unread, stderr=unread)
    assert ended(process)[0] == 0 and len(pd.read_csv("p.csv")) == 400


def test_a_verdict_is_not_lost_with_its_reader(succeeds, shop_file, unread):
    succeeds("rules shop.csv --out rules.json")
    orders(400).assign(total=-1).to_csv("bad.csv", index=False)
    assert ended(command("validate bad.csv --rules rules.json", stdout=unread))[0] == 1


# Ctrl-C comes while DuckDB is at a query that would never end.
ENDLESS_READING = """
import os, threading
from tabstudio.sources import loading
def endless(database, *_):
    threading.Timer(0.3, os.kill, [os.getpid(), {}]).start()
    database.execute("SELECT sum(range) FROM range(1000000000000000)")
loading.load_cells = endless
"""


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_command_that_is_stopped_while_it_reads_says_nothing_and_leaves_nothing(shop_file, number):
    hearing = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # even under nohup
    process = command("add shop.csv --workspace w", hearing + ENDLESS_READING.format(int(number)))
    assert ended(process) == (128 + number, [])
    assert not leftovers() and not list(Path("w/tables").iterdir())


@posix
@pytest.mark.parametrize("line", ["inspect t.csv --out t.xlsx", "add t.csv --workspace w", "inspect t.csv --json"])
def test_a_write_that_fails_is_one_message(cli, line):
    orders(2_000).to_csv("t.csv", index=False)
    limit = 100 if "--json" in line else 20_000
    limited = (
        f"import resource; sys.dont_write_bytecode = True; resource.setrlimit(resource.RLIMIT_FSIZE, [{limit}] * 2)"
    )
    with Path("out.txt").open("w") as out:
        code, said = ended(command(line, limited, stdout=out))
    assert code == 2 and len(said) == 1 and "would be larger than" in said[0], said
    assert not leftovers() and not Path("t.xlsx").exists() and Workspace("w").tables.all() == ([], {})


@posix
def test_what_a_killed_command_left_is_cleared_away_by_the_next(shop_file):
    killed = "import os, pathlib; pathlib.Path.rename = lambda *_: os.kill(os.getpid(), 9)"
    assert ended(command("add shop.csv --workspace w", killed))[0] == -9
    assert ended(command("inspect shop.csv --out a.csv", "import os; os.fsync = lambda _: os._exit(1)"))[0] == 1
    assert {path.parts[0] for path in leftovers() if len(path.parts) > 1} == {"w", "scratch"} and list(
        Path().glob(".d*")
    )
    again = "from tabstudio.cli import main; main('inspect shop.csv --out a.csv'.split())"
    assert ended(command("add shop.csv --workspace w", again))[0] == 0
    assert not leftovers() and len(list(Path("w/tables").glob("*/"))) == 1


def test_only_what_is_abandoned_is_cleared_away(workspace):
    table, tables = workspace.tables.add(orders(20), "kept"), workspace.tables.folder
    elsewhere = ".draft-00000000-1-"  # another computer's
    old = [
        tables / folder.new_id(),
        tables / f".{folder.new_id()}",
        tables / ".draft-0a1b2c3d",
        tables / f"{elsewhere}{0:08}",
    ]
    kept_though_old = [tables / "my notes", tables / ".draft-of-my-novel", tables / drafts.draft_name()]
    recent = [tables / folder.new_id(), tables / f"{elsewhere}{1:08}"]
    for path in (*old, *kept_though_old, *recent):
        path.mkdir()
    for path in (*old, *kept_though_old, table.folder, *table.folder.iterdir()):
        os.utime(path, (0, 0))
    folder.clear_leftovers(workspace.folder)
    assert set(tables.glob("*/")) == {table.folder, *kept_though_old, *recent}


def test_tables_that_are_added_at_once_get_different_names(workspace):
    all_reading = threading.Barrier(3)

    def add(_):
        return workspace.tables.add(orders(20), "same", progress=lambda done, stage: all_reading.wait()).name

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(add, range(3))) == ["same", "same (2)", "same (3)"]


def test_progress_is_told_while_the_work_reports_none(monkeypatch):
    monkeypatch.setattr(terminal, "SECONDS_TO_FIRST_LINE", 0)
    monkeypatch.setattr(terminal, "SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(sys, "stderr", said := io.StringIO())
    progress = terminal.ProgressInLines()
    progress.expect("Reading the table")
    with progress.ticking():
        until(lambda: said.getvalue().count("\n") >= 2, "two lines are told")
    assert all(line.startswith("  0% Reading the table (") for line in said.getvalue().splitlines())


def test_no_warning_of_a_library_reaches_the_user(shop_file):
    warning = "import warnings; from tabstudio.tasks import tables; tables.Inspect.show = lambda *_: warnings.warn('w')"
    assert ended(command("inspect shop.csv", warning)) == (0, [])


@pytest.mark.filterwarnings("error")
def test_a_wide_table_is_built_without_a_warning():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 300))).add_prefix("x")
    table = Table(pd.DataFrame(index=rows.index), ())
    for name in rows:
        table = table.with_column(Column(name, "number"), rows[name]).put(name, 0.0, np.arange(5) == 0)
    assert table.rows[1:].equals(rows[1:]) and not table.rows[:1].any(axis=None)


@pytest.mark.parametrize(
    "line",
    [
        "synth shop.csv --rows 400",
        "synth shop.csv",
        "features shop.csv --target total",
        "inspect shop.csv",
        "invent books --rows 400",
        f"predict shop.csv --target price --model {Path(__file__).parent.as_posix()}/format_1/fits/neural/network",
    ],
)
def test_rows_that_the_output_cannot_hold_are_refused_before_the_work(cli, shop_file, monkeypatch, line):
    monkeypatch.setattr(workbooks.Workbooks, "max_rows", 399)
    monkeypatch.setattr(export, "write", pytest.fail)
    code, _, said = cli(*line.split(), "--out", "big.xlsx")
    assert (code, said) == (2, "tabstudio: A workbook holds at most 399 rows. Export to CSV or Parquet.\n")


@pytest.mark.parametrize("line", ["synth shop.csv --out p.csv", "pretrain shop.csv --out m", "synth . --out ../f.zip"])
def test_a_folder_that_takes_no_file_is_refused_before_the_work(cli, shop_file, monkeypatch, line):
    def refuse(path, data):
        raise PermissionError(13, "Permission denied", path)  # which no mode of a folder does to root

    monkeypatch.setattr(Path, "write_bytes", refuse)
    code, _, said = cli(*line.split())
    assert code == 2 and said.startswith("tabstudio: Nothing can be written in") and len(said.splitlines()) == 1


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".sqlite"])
def test_the_limit_on_a_cell_holds_in_every_format(refused, succeeds, suffix):
    def write(length):
        rows, path = pd.DataFrame({"n": [1, 2], "note": ["a", "é" * length]}), Path(f"{length}{suffix}")
        if suffix == ".sqlite":
            rows.to_sql("t", f"sqlite:///{path}", index=False)
        else:
            getattr(rows, f"to_{suffix[1:]}")(path, index=False)
        return path

    assert "2 rows" in succeeds("inspect", write(100_000)).out
    assert "longer than the limit of 100,000" in refused("inspect", write(100_001))


@pytest.mark.parametrize("line", ["pretrain --out m", "evaluate --target price", "synth --engine neural"])
def test_a_table_too_wide_for_a_network_is_refused_before_the_work(cli, shop_file, monkeypatch, line):
    monkeypatch.setattr(base, "MAX_NETWORK_COLUMNS", 5)
    code, _, said = cli(*line.split(), "shop.csv")
    assert code == 2 and said.startswith("tabstudio: A network is trained on at most 5 columns"), said
