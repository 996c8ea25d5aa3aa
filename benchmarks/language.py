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
from tabstudio.language.cost import expected_time
from tabstudio.progress import silent
from tabstudio.synthesis.engines.language import Language

DRAWN = 500

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table")
    parser.add_argument("column", nargs="+")
    for flag, default in (("--rows", 400), ("--epochs", 3), ("--seeds", 3)):
        parser.add_argument(flag, type=int, default=default)
    args = parser.parse_args()
    whole = tables.load(args.data, args.table).train
    real = whole.select(map(whole.column, args.column)).sample(args.rows)
    rules = [rule for rule in ts.find_rules(real).enabled if rule.family == "logic"]
    print(
        tables.hardware(),
        *rules,
        expected_time(real, len(real), ts.Fitting("language", epochs=args.epochs), DRAWN, False),
        sep="\n",
    )
    for order in ("dependency", "random"):
        for seed in range(args.seeds):
            start = time.perf_counter()
            engine = Language.fit(real, ts.Fitting(column_order=order, epochs=args.epochs, seed=seed), silent)
            rows = engine.draw(pd.DataFrame(index=range(DRAWN)), ts.Drawing(), np.random.default_rng(seed))
            broken = np.any([rule.broken(ts.Table(rows, real.columns)) for rule in rules], 0).mean()
            print(
                f"{order} order, seed {seed}: {broken:.1%} of rows break a rule, {time.perf_counter() - start:.0f} s",
                flush=True,
            )
