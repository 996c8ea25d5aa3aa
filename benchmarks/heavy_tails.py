"""Whether features do harm where a few rows hold most of the target's variance. The tables are generated.

python -m benchmarks.heavy_tails [--seeds N]
"""

import argparse

import lightgbm
import numpy as np
import pandas as pd

import tabstudio
from tabstudio.features.problem import Matrix
from tabstudio.features.values import Values

ROWS, UNSEEN_ROWS = 4_000, 40_000
FITS = 3
WINDFALLS = 8
TARGET = "price"


def sales(rows: int, ratio_weight: float, seed: int) -> pd.DataFrame:
    """A log-normal price, many rare pairs of labels that mean nothing, and perhaps a ratio that is worth finding."""
    rng = np.random.default_rng(seed)
    area, plot = np.exp(rng.multivariate_normal([4.5, 6], [[0.25, 0.2], [0.2, 0.25]], rows)).T
    grade = rng.normal(7, 1.5, rows).round()
    log_price = 0.3 * grade + 1.0 * np.log(area) + ratio_weight * np.log(area / plot) + rng.normal(0, 0.4, rows)
    labels = {name: rng.zipf(1.4, rows) % count for name, count in (("district", 60), ("agent", 40), ("style", 12))}
    return pd.DataFrame(
        {
            "area": area.round(1),
            "plot": plot.round(1),
            "grade": grade,
            "age": rng.integers(0, 90, rows),
            **{name: [f"{name} {code}" for code in codes] for name, codes in labels.items()},
            TARGET: (100 * np.exp(log_price)).round(),
        }
    )


def with_windfalls(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A few of the first rows share a pair of labels and a huge price. No later row has that luck."""
    first = rows.head(ROWS)
    pairs = first.groupby(["district", "agent"]).indices
    lucky = min(pairs.values(), key=lambda places: abs(len(places) - WINDFALLS))
    rows.loc[lucky, TARGET] = (first[TARGET].max() * np.random.default_rng(seed).uniform(1, 2, len(lucky))).round()
    return rows


def unseen_rmse(train: tabstudio.Table, unseen: tabstudio.Table) -> float:
    """Of LightGBM with early stopping, as a mean over a few fits."""
    both = tabstudio.Table.concat([train, unseen])
    matrix = Matrix.of([Values.of(both.rows[name]) for name in both.names if name != TARGET])
    (cells, unseen_cells), truth = np.split(matrix.cells, [len(train)]), train.numbers(TARGET)
    errors = []
    for seed in range(FITS):
        stops = np.random.default_rng(seed).random(len(train)) < 0.15
        fitting, stopping = (
            lightgbm.Dataset(cells[rows], truth[rows], categorical_feature=matrix.categorical)
            for rows in (~stops, stops)
        )
        parameters = {"learning_rate": 0.05, "feature_fraction": 0.8, "seed": seed, "verbose": -1}
        trees = lightgbm.train(
            parameters, fitting, 2_000, [stopping], callbacks=[lightgbm.early_stopping(30, False, False)]
        )
        errors.append(np.sqrt(np.mean((trees.predict(unseen_cells) - unseen.numbers(TARGET)) ** 2)))
    return float(np.mean(errors))


def gain(rows: pd.DataFrame, seed: int) -> tuple[float, int]:
    """The fall in the RMSE of unseen rows, and the number of features that were kept."""
    table = tabstudio.read(rows)
    train, unseen = table.take(slice(ROWS)), table.take(slice(ROWS, None))
    search = tabstudio.search_features(train, TARGET, tabstudio.Searching(seed=seed))
    if not search.recipe.features:
        return 0.0, 0
    after = unseen_rmse(search.table, tabstudio.transform(unseen, search.recipe))
    return 1 - after / unseen_rmse(train, unseen), len(search.recipe.features)


def main() -> None:
    """Print each kind of table's gains."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12)
    seeds = range(parser.parse_args().seeds)
    size = ROWS + UNSEEN_ROWS
    kinds = {
        "a handful of windfalls": lambda seed: with_windfalls(sales(size, 0, seed), seed),
        "no ratio": lambda seed: sales(size, 0, seed),
        "a ratio to find": lambda seed: sales(size, 1.5, seed),
    }
    for name, make in kinds.items():
        gains, counts = zip(*(gain(make(seed), seed) for seed in seeds))
        print(f"{name}: mean gain {np.mean(gains):.2%}, worst {min(gains):.2%}; features kept: {counts}")
        print("  " + " ".join(f"{each:.1%}" for each in gains), flush=True)


if __name__ == "__main__":
    main()
