"""TabStudio's times as ratios to a peer's, taken one after the other in the same run.

python -m benchmarks.speed DATA JOB TABLE... [--peers PYTHON]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

import tabstudio
from benchmarks import tables

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def command(*words: object) -> tuple[float, float]:
    """The seconds and peak GB of a whole `tabstudio` command, start-up included."""
    start, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "tabstudio", *map(str, words)]
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"tabstudio {words[0]} failed")
    return time.perf_counter() - start, peak / 2**30


def peer(python: str, name: str, file: Path, target: str) -> dict[str, float]:
    words = [python, str(Path(__file__).with_name("peers.py").resolve()), name, str(file), target]
    return json.loads(subprocess.check_output(words, cwd=file.parent, stderr=subprocess.DEVNULL).splitlines()[-1])


def line(what: str, ours: float, theirs: float, whose: str, peak: float | None = None) -> None:
    memory = f", peak {peak:.2f} GB" if peak else ""
    print(f"  {what}: {ours:.1f} s, {whose} {theirs:.1f} s, ratio {ours / theirs:.3f}{memory}", flush=True)


def model(split: tables.Split, file: Path, python: str) -> None:
    """Pretraining, and the engines' fitting and sampling, against MOSTLY AI's engine."""
    theirs = peer(python, "argn", file, split.target)
    seconds, peak = command("pretrain", file, "--out", file.with_name("model"))
    line("pretrain", seconds, theirs["fit"], "argn fit", peak)
    trees, seconds = timed(lambda: tabstudio.fit_synthesizer(split.train))
    line("trees fit", seconds, theirs["fit"], "argn fit")
    line("trees sample", timed(tabstudio.synthesize(trees).table)[1], theirs["sample"], "argn sample")
    # Sampling takes as long however well the network is trained.
    neural = tabstudio.fit_synthesizer(split.train, tabstudio.Fitting(engine="neural", epochs=1, encoder="none"))
    for order in ("random", "dependency"):
        seconds = timed(tabstudio.synthesize(neural, tabstudio.Drawing(order=order)).table)[1]
        line(f"neural sample, {order} order", seconds, theirs["sample"], "argn sample")


def features(split: tables.Split, file: Path, python: str) -> None:
    """The search alone against openfe's, as neither time includes start-up or reading."""
    search = tabstudio.search_features
    theirs = peer(python, "openfe", file, split.target)["search"]
    line("search", timed(lambda: search(split.train, split.target))[1], theirs, "openfe")


def big_features(split: tables.Split, file: Path, python: str) -> None:
    """The whole command against a five-fold LightGBM fit of 100 trees."""
    import lightgbm
    from sklearn.model_selection import cross_val_predict

    from tabstudio.features.problem import Matrix
    from tabstudio.features.values import Values

    table = split.train.take(split.train.rows[split.target].notna().to_numpy().nonzero()[0])
    matrix = Matrix.of([Values.of(table.rows[name]) for name in table.varied().names if name != split.target])
    trees = (lightgbm.LGBMClassifier if table.column(split.target).is_label else lightgbm.LGBMRegressor)(verbose=-1)
    truth, labels = table.rows[split.target].to_numpy(), {"categorical_feature": matrix.labels}
    _, theirs = timed(lambda: cross_val_predict(trees, matrix.cells, truth, params=labels))
    seconds, peak = command("features", file, "--target", split.target, "--out", file.with_suffix(".parquet"))
    line("features", seconds, theirs, "LightGBM cross-validation", peak)


JOBS = {"model": model, "features": features, "big-features": big_features}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("table", nargs="+")
    parser.add_argument("--peers", default=sys.executable, help="The Python of the environment that has the peers.")
    args = parser.parse_args()
    print(tables.hardware())
    for name in args.table:
        with tempfile.TemporaryDirectory() as folder:
            print(name, flush=True)
            tabstudio.write((loaded := tables.load(args.data, name)).train, path := Path(folder) / "train.csv")
            JOBS[args.job](loaded, path, args.peers)
