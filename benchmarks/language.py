"""How many of the language engine's raw rows break a dependency, by column order. Nothing is derived or repaired.

python -m benchmarks.language DATA TABLE COLUMN... [--rows N] [--epochs N] [--seeds N]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tabstudio as ts
from benchmarks import tables
from tabstudio.progress import silent
from tabstudio.rules.base import Rule
from tabstudio.synthesis.engines.language import Language
from tabstudio.synthesis.expected_time import expected_time

DRAWN = 500


def broken_share(real: ts.Table, rules: list[Rule], settings: ts.Fitting) -> float:
    """The share of drawn rows that break any of the rules."""
    engine = Language.fit(real, settings, silent)
    nothing_given = pd.DataFrame(index=range(DRAWN))
    rows = engine.draw(nothing_given, ts.Drawing(), np.random.default_rng(settings.seed))
    drawn = ts.Table(rows, real.columns)
    return np.any([rule.broken(drawn) for rule in rules], axis=0).mean()


def main() -> None:
    """Print the rules, the time to expect, and a line for each order and seed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table")
    parser.add_argument("column", nargs="+")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()

    whole = tables.load(args.data, args.table).train
    real = whole.select(whole.column(name) for name in args.column).sample(args.rows)
    rules: list[Rule] = [rule for rule in ts.find_rules(real).enabled if rule.family == "logic"]
    print(tables.hardware(), *rules, sep="\n")
    print(expected_time(real, len(real), ts.Fitting(engine="language", epochs=args.epochs), DRAWN, writes_text=False))
    for order in ("dependency", "random"):
        for seed in range(args.seeds):
            start = time.perf_counter()
            share = broken_share(real, rules, ts.Fitting(column_order=order, epochs=args.epochs, seed=seed))
            seconds = time.perf_counter() - start
            print(f"{order} order, seed {seed}: {share:.1%} of rows break a rule, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
