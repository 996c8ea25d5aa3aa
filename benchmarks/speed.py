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
from tabstudio.linked.preview import preview

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result of `work`, and the seconds that it took."""
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def command(*words: object) -> tuple[float, float]:
    """The seconds and peak GB of a whole `tabstudio` command, start-up included."""
    arguments = [sys.executable, "-m", "tabstudio", *map(str, words)]
    peak_bytes = 0
    start = time.perf_counter()
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"tabstudio {words[0]} failed")
    return time.perf_counter() - start, peak_bytes / 2**30


def time_peer(python: str, name: str, file: Path, target: str) -> dict[str, float]:
    """The seconds of each step of a peer, which runs in the environment of `python`."""
    script = Path(__file__).with_name("peers.py").resolve()
    arguments = [python, str(script), name, str(file), target]
    output = subprocess.check_output(arguments, cwd=file.parent, stderr=subprocess.DEVNULL)
    return json.loads(output.splitlines()[-1])


def line(what: str, ours: float, theirs: float, whose: str, peak: float | None = None) -> None:
    """Print our seconds beside theirs, with the ratio."""
    memory = f", peak {peak:.2f} GB" if peak else ""
    print(f"  {what}: {ours:.1f} s, {whose} {theirs:.1f} s, ratio {ours / theirs:.3f}{memory}", flush=True)


def model(split: tables.Split, file: Path, python: str) -> None:
    """Pretraining, and the engines' fitting and sampling, against MOSTLY AI's engine."""
    theirs = time_peer(python, "argn", file, split.target)
    model_folder = file.with_name("model")
    seconds, peak = command("pretrain", file, "--out", model_folder)
    line("pretrain", seconds, theirs["fit"], "argn fit", peak)

    trees, seconds = timed(lambda: tabstudio.fit_synthesizer(split.train))
    line("trees fit", seconds, theirs["fit"], "argn fit")
    _, seconds = timed(tabstudio.synthesize(trees).table)
    line("trees sample", seconds, theirs["sample"], "argn sample")

    # Sampling takes as long however well the network is trained.
    fitting = tabstudio.Fitting(engine="neural", epochs=1, encoder="none")
    for name, network in (("its own network", None), ("a pretrained model", tabstudio.load_model(model_folder))):
        neural = tabstudio.fit_synthesizer(split.train, fitting, model=network)
        _, seconds = timed(tabstudio.synthesize(neural).table)
        line(f"neural sample, {name}", seconds, theirs["sample"], "argn sample")
        for note in neural.info.notes:  # such as that the pretrained model could not be used
            print(f"    {note}")


def features(split: tables.Split, file: Path, python: str) -> None:
    """The search alone against openfe's, as neither time includes start-up or reading."""
    search = tabstudio.search_features  # imports it before the clock starts
    theirs = time_peer(python, "openfe", file, split.target)["search"]
    _, seconds = timed(lambda: search(split.train, split.target))
    line("search", seconds, theirs, "openfe")


def private(split: tables.Split, file: Path, python: str) -> None:
    """The whole command at epsilon 1 against dpmm's MST, whose time leaves out start-up and reading."""
    seconds, peak = command("synth", file, "--epsilon", 1, "--out", file.with_name("private.csv"))
    line("synth --epsilon 1", seconds, time_peer(python, "dpmm", file, split.target)["whole"], "dpmm MST", peak)


def first_look(split: tables.Split, file: Path, python: str) -> None:
    """The Synthesize page's preview against the run that it stands in for. The app has the rules before either."""
    rules = tabstudio.find_rules(split.train)
    rules.save(file.with_name("rules.json"))
    _, seconds = timed(lambda: preview(split.train, tabstudio.Fitting(), tabstudio.Drawing(), rules))
    flags = "--rules", file.with_name("rules.json"), "--report", file.with_name("report.html")
    whole, _ = command("synth", file, *flags, "--out", file.with_name("rows.csv"))
    line("preview", seconds, whole, "the whole run")


def big_features(split: tables.Split, file: Path, python: str) -> None:
    """The whole command against a five-fold LightGBM fit of 100 trees."""
    import lightgbm
    from sklearn.model_selection import cross_val_predict

    from tabstudio.features.problem import Matrix
    from tabstudio.features.values import Values

    table = split.train.where(split.train.recorded(split.target))
    matrix = Matrix.of([Values.of(table.rows[name]) for name in table.varied().names if name != split.target])
    truth = table.rows[split.target].to_numpy()
    estimator_class = lightgbm.LGBMClassifier if table.column(split.target).is_label else lightgbm.LGBMRegressor
    estimator = estimator_class(verbose=-1)
    fit_parameters = {"categorical_feature": matrix.categorical}
    _, theirs = timed(lambda: cross_val_predict(estimator, matrix.cells, truth, params=fit_parameters))

    seconds, peak = command("features", file, "--target", split.target, "--out", file.with_suffix(".parquet"))
    line("features", seconds, theirs, "LightGBM cross-validation", peak)


JOBS = {"model": model, "features": features, "big-features": big_features, "private": private, "preview": first_look}


def main() -> None:
    """Run one job on each of the tables named on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("table", nargs="+")
    parser.add_argument("--peers", default=sys.executable, help="The Python of the environment that has the peers.")
    args = parser.parse_args()
    print(tables.hardware())
    for name in args.table:
        print(name, flush=True)
        split = tables.load(args.data, name)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "train.csv"
            tabstudio.write(split.train, file)
            JOBS[args.job](split, file, args.peers)


if __name__ == "__main__":
    main()
