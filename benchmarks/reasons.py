"""What the reasons of 10,000 rows cost beside predicting them, and how near they come to exact Shapley values.

python -m benchmarks.reasons DATA [TABLE...] [--epochs N] [--model FOLDER]
"""

import argparse
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tabstudio as ts
from benchmarks import tables
from tabstudio.explaining.reasons import outcome_of
from tabstudio.model.model import Model
from tabstudio.table.bins import LabelBins

ROWS, EXACT_ROWS = 10_000, 50
MOST_EXACT_COLUMNS = 16
MOST_TIMES_PREDICTING = 30


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of all threads, so that other work on the computer hardly counts."""
    start = time.process_time()
    work()
    return time.process_time() - start


def exact_effects(model: Model, rows: ts.Table, target: str) -> np.ndarray:
    """By Shapley's own formula, from every set of cells of each row."""
    position, count = model.position(target), len(model.names) - 1
    bins, outcome, data = model.coders[position].bins, outcome_of(model), model.encode(rows)
    sets = np.arange(2**count)
    is_shown = (sets[:, None] >> np.arange(count)) % 2 == 1
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    effects = np.zeros((len(rows), count))
    for row in range(len(rows)):
        hidden = np.insert(~is_shown, position, True, axis=1)
        prediction = model.predict_column(data[np.full(len(sets), row)], position, hidden)
        worth = outcome.changes(prediction.mean)
        if isinstance(bins, LabelBins):
            chances = bins.label_chances(prediction.chances)
            worth = chances[:, bins.labels.index(outcome.label) if outcome.label else chances[-1].argmax()]
        for column in range(count):
            without = sets[~is_shown[:, column]]
            effects[row, column] = weights[is_shown[without].sum(1)] @ (worth[without + 2**column] - worth[without])
    return effects


def nearness(found: np.ndarray, exact: np.ndarray) -> str:
    """The error as a share of the effects' size, and how often the largest are the same cells."""
    ours, theirs = (np.argsort(-np.abs(effects), 1)[:, :3] for effects in (found, exact))
    shared = np.mean([np.isin(first, second) for first, second in zip(ours, theirs)])
    return (
        f"error {np.abs(found - exact).sum() / np.abs(exact).sum():.0%} of the effects' size, "
        f"same first reason {(ours[:, 0] == theirs[:, 0]).mean():.0%}, same top three {shared:.0%}"
    )


def measure(model: Model, split: tables.Split) -> float:
    """Print one table's figures. Returns the ratio of the times."""
    rows = split.test.take(np.arange(min(ROWS, len(split.test))))
    predicting = float(np.median([cpu_seconds(lambda: ts.predict(model, rows)) for _ in range(5)]))
    explaining = cpu_seconds(lambda: ts.find_reasons(model, rows).table())
    ratio = explaining / predicting
    print(f"  {len(rows):,} rows: reasons {explaining:.1f} s, predicting {predicting:.2f} s, ratio {ratio:.1f}")
    if len(model.names) <= MOST_EXACT_COLUMNS:
        few = rows.take(slice(EXACT_ROWS))
        exact = exact_effects(model, few, split.target)
        for name, thorough in (("default", False), ("thorough", True)):
            found = ts.find_reasons(model, few, thorough=thorough).effects.to_numpy()
            print(f"  {name}, against exact values in {len(few)} rows: {nearness(found, exact)}", flush=True)
    return ratio


def main() -> None:
    """Exits 1 if adult's reasons take too long."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", nargs="*", default=["adult"])
    parser.add_argument("--epochs", type=int, help="Of pretraining and of fine-tuning. The times do not depend on it.")
    parser.add_argument("--model", type=Path, help="A fine-tuned model of the one table, in place of training one.")
    args = parser.parse_args()
    print(tables.hardware())
    ratios = {}
    for name in args.table:
        print(name, flush=True)
        split = tables.load(args.data, name)
        if args.model:
            model = ts.load_model(args.model)
        else:
            model = ts.pretrain(split.train, ts.Pretraining(encoder="none", epochs=args.epochs))
            model = ts.finetune(model, split.train, split.target, ts.Finetuning(tuning_epochs=args.epochs))
        ratios[name] = measure(model, split)
    if ratios.get("adult", 0) > MOST_TIMES_PREDICTING:
        sys.exit(f"Reasons for adult must take at most {MOST_TIMES_PREDICTING} times as long as predicting.")


if __name__ == "__main__":
    main()
