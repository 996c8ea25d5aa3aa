"""How time and memory grow with the rows, and what loading and starting cost beside bare DuckDB and Streamlit.

python -m benchmarks.scale DATA {jobs,load,start} [--table NAME] [--times 0.1 1 10] [--ray ADDRESS]
"""

import argparse
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import duckdb

from benchmarks import tables
from benchmarks.speed import command, line, timed
from tabstudio.workspace.workspace import Workspace


def copies(source: Path, times: list[float], folder: Path) -> Iterator[tuple[int, Path]]:
    """The table's first rows, or the table several times over."""
    with closing(duckdb.connect()) as database:
        database.read_csv(str(source), all_varchar=True).create("t")
        size = len(database.table("t"))
        for rows in (round(size * each) for each in times):
            repeated = database.sql(
                f"SELECT t.* FROM range({-(-rows // size)}) AS r, t ORDER BY r.range, t.rowid LIMIT {rows}"
            )
            path = folder / "table.csv"
            repeated.write_csv(str(path))
            yield rows, path


def jobs(rows: int, file: Path, target: str, ray: str | None) -> None:
    """With `ray`, only the jobs that can use a cluster, each here and then there."""
    folder = file.parent
    out, model = ("--out", folder / "out.parquet"), folder / "model"
    runs: list[tuple[object, ...]] = [
        ("add", "--workspace", folder / "workspace"),
        ("pretrain", "--epochs", 1, "--out", model),
        ("relations", "--model", model),
        ("impute", "--model", model, *out),
        ("features", "--target", target, *out),
        ("synth", "--engine", "trees", "--entity", "none", "--rows", 10_000, *out),
        ("synth", "--engine", "copula", "--entity", "none", "--rows", rows, *out),
    ]
    for name, *flags in runs:
        label = f"{name} {flags[1]}" if name == "synth" else str(name)
        if not ray:
            seconds, peak = command(name, file, *flags)
            print(f"  {label}: {seconds:.0f} s, peak {peak:.2f} GB", flush=True)
        elif name in ("pretrain", "features", "synth"):
            here = command(name, file, *flags)[0]
            line(f"{label} on the cluster", command(name, file, *flags, "--ray", ray)[0], here, "here")


def load(rows: int, file: Path) -> None:
    """Both into a database file. Ours includes deciding the kinds and the profile."""

    def bare(number: int) -> None:
        with closing(duckdb.connect(file.with_name(f"bare-{rows}-{number}.duckdb"))) as database:
            database.execute("CREATE TABLE t AS FROM read_csv(?)", [str(file)])

    stored = Workspace(file.parent / "workspace").tables
    pairs = [(timed(lambda: stored.add(file, "t"))[1], timed(lambda: bare(n))[1]) for n in range(3)]  # noqa: B023
    ours, theirs = map(median, zip(*pairs))
    line("load and profile", ours, theirs, "read_csv")


def first_page(words: list[str], folder: Path) -> float:
    """From starting the server to its heading in a browser that is already open."""
    from playwright.sync_api import sync_playwright

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        start = time.perf_counter()
        server = subprocess.Popen([sys.executable, "-m", *words, str(port)], cwd=folder, stdout=subprocess.DEVNULL)
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            page.goto(f"http://127.0.0.1:{port}")
            page.wait_for_selector("h1")
            return time.perf_counter() - start
        finally:
            server.kill()


def start(folder: Path) -> None:
    """The first page beside a bare Streamlit one, and `--help`."""
    (folder / "bare.py").write_text("import streamlit as st\nst.title('Bare')\n")
    bare = ["streamlit", "run", "bare.py", "--server.headless=true", "--server.address=127.0.0.1"]
    bare += ["--browser.gatherUsageStats=false", "--server.port"]
    app = ["tabstudio", "--no-browser", "--workspace", "workspace", "--port"]
    ours, theirs = map(median, zip(*((first_page(app, folder), first_page(bare, folder)) for _ in range(3))))
    line("first page", ours, theirs, "bare Streamlit")
    print(f"  --help: {command('--help')[0]:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("what", choices=["jobs", "load", "start"])
    parser.add_argument("--table", default="flights")
    parser.add_argument("--times", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--ray", help="compare the jobs here and on this cluster")
    args = parser.parse_args()
    print(tables.hardware())
    with tempfile.TemporaryDirectory() as scratch:
        if args.what == "start":
            start(Path(scratch))
            sys.exit()
        column = json.loads((args.data / f"{args.table}.json").read_text())["target"]
        for count, copy in copies(args.data / f"{args.table}.csv.gz", args.times, Path(scratch)):
            print(f"{count:,} rows", flush=True)
            if args.what == "jobs":
                jobs(count, copy, column, args.ray)
            else:
                load(count, copy)
