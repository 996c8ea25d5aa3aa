"""What the model of a like table is worth as a start: another month's, or another region's.

python -m benchmarks.related_start DATA TABLE:COLUMN... [--seeds N]

COLUMN cuts the table in two, at its median or at its commonest label, and is then dropped. Each part lacks two columns
that the other has. In the later part, every second column has a new name and only half of its description.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import tabstudio as ts
from benchmarks import tables
from tabstudio.model import scoring

EARLIER_ROWS, LATER_ROWS, TEST_ROWS = 5_000, 3_000, 2_000
SIZES = (32, 256)
OWN_COLUMNS = 2


def two_parts(split: tables.Split, by: str) -> tuple[ts.Table, tables.Split]:
    """The earlier table, and the later one with its test rows."""
    table = ts.Table.concat([split.train, split.test]).varied()
    values = table.values(by)
    is_earlier = values <= values.median() if table.column(by).is_ordered else values == values.mode()[0]
    inputs = [name for name in table.names if name not in (by, split.target)]
    added, dropped = np.random.default_rng(0).permutation(inputs)[: 2 * OWN_COLUMNS].reshape(2, -1)
    earlier = table.where(is_earlier).select(column for column in table.columns if column.name not in (by, *added))
    later = table.where(~is_earlier).select(column for column in table.columns if column.name not in (by, *dropped))
    later = renamed(later, split.target)
    test, train = later.take(slice(TEST_ROWS)), later.take(slice(TEST_ROWS, TEST_ROWS + LATER_ROWS))
    return earlier.sample(EARLIER_ROWS), tables.Split(train, test, split.target)


def renamed(table: ts.Table, target: str) -> ts.Table:
    """Every second column but the target."""
    columns = list(table.columns)
    for position, column in list(enumerate(columns))[::2]:
        if column.name != target:
            words = column.description.split()
            columns[position] = replace(column, name=f"c{position}", description=" ".join(words[: -(-len(words) // 2)]))
    return ts.Table(table.rows.set_axis([column.name for column in columns], axis=1), tuple(columns))


def scores(later: tables.Split, size: int, start: str | None, seed: int) -> dict[str, float]:
    """After pretraining and fine-tuning on so many of the later rows."""
    train = later.train.sample(size, seed)
    model = ts.pretrain(train, ts.Pretraining(start=start, seed=seed))
    tuned = ts.finetune(model, train, later.target, ts.Finetuning(seed=seed))
    figures = scoring.score(later.test.rows[later.target], ts.predict(tuned, later.test).rows)
    figures = {name: figure for name, figure in figures.items() if name in ("log loss", "AUC", "RMSE")}
    if outcome := model.info.start:
        figures |= {"start won": outcome.has_won, "matched": len(outcome.matches), "columns": outcome.columns}
    return figures


def main() -> None:
    """For each table and size, the share of the gap to training on all later rows that the start closes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("case", nargs="+", metavar="TABLE:COLUMN")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print(tables.hardware())
    for case in args.case:
        name, by = case.split(":")
        earlier, later = two_parts(tables.load(args.data, name), by)
        on_all = pd.Series(scores(later, len(later.train), None, 0))
        print(f"{case}, all {len(later.train):,} rows: {on_all.round(3).to_dict()}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            ts.pretrain(earlier).save(folder)
            for size in SIZES:
                without, with_start = (
                    pd.DataFrame(scores(later, size, start, seed) for seed in range(args.seeds)).mean()
                    for start in (None, folder)
                )
                closed = ((with_start - without) / (on_all - without)).dropna()
                print(
                    f"{case}, {size} rows: from nothing {without.round(3).to_dict()}, with the start "
                    f"{with_start.round(3).to_dict()}, gap closed {closed.round(2).to_dict()}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
