"""What each part of the model is worth, as a Markdown table of means and standard deviations over seeds.

python -m benchmarks.ablations DATA TABLE [--epochs N] [--seeds N] [--jobs N]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed

import tabstudio as ts
from benchmarks import tables
from tabstudio.model import scoring, semantics
from tabstudio.model.model import Model
from tabstudio.model.setups import untrained
from tabstudio.relations.matrices import agreement

Line = dict[str, Any]  # a variant's name and its figures, for one seed

DEFAULT = "Default: five masks, add, token"
NO_RELATION_OBJECTIVE = "Relation objective off"
CELLS_AND_COLUMNS = {"row_masks": 0, "block_masks": 0, "value_masks": 0}
VARIANTS: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    "Cell masks only": CELLS_AND_COLUMNS | {"column_masks": 0},
    "Cell and column masks": CELLS_AND_COLUMNS,
    "Fuse: gate": {"fuse": "gate"},
    "Fuse: concat": {"fuse": "concat"},
    "Gaussian belief": {"unit": "gaussian"},
    "Cauchy belief": {"unit": "cauchy"},
    "Plainest: no residual, plain readout, MSE": {"residual": False, "readout": "plain", "head": "mse"},
    NO_RELATION_OBJECTIVE: {"relation_weight": 0},
}
PRETRAINED = "Fine-tuned, pretrained"
STARTS = (PRETRAINED, "Fine-tuned, from scratch")


def scores(model: Model, split: tables.Split) -> dict[str, float]:
    """On the target of the test rows."""
    return scoring.score(split.test.rows[split.target], ts.predict(model, split.test, split.target).rows)


def coverage(model: Model, test: ts.Table) -> float:
    """The share of values inside their 90% intervals, as a mean over the number columns that have many values."""
    shares = []
    for column in test.columns:
        values = test.rows[column.name]
        if column.is_number and values.value_counts(normalize=True).max() < 0.2:
            figures = scoring.score(values, ts.predict(model, test, column.name).rows)
            shares.append(figures["inside the 90% interval"])
    return float(np.mean(shares))


def pretrained(split: tables.Split, vectors: np.ndarray, variant: str, epochs: int, seed: int) -> list[Line]:
    """One of `VARIANTS`, with no fine-tuning."""
    model = ts.pretrain(split.train, ts.Pretraining(epochs=epochs, seed=seed, **VARIANTS[variant]), vectors=vectors)
    line: Line = {"variant": variant, **scores(model, split), "90% coverage": coverage(model, split.test.sample(3_000))}
    if variant in (DEFAULT, NO_RELATION_OBJECTIVE):
        relations = ts.measure_relations(model, split.train)
        line["similarity's agreement"] = agreement(np.array(relations.similarity), relations)
    return [line]


def finetuned(split: tables.Split, vectors: np.ndarray, start: str, epochs: int, seed: int) -> list[Line]:
    """On every label, from one of `STARTS`."""
    table, pretraining = split.train, ts.Pretraining(epochs=epochs, seed=seed)
    if start == PRETRAINED:
        model = ts.pretrain(table, pretraining, vectors=vectors)
    else:
        descriptions = vectors[[table.names.index(name) for name in table.varied().names]]
        model = untrained(table, pretraining, descriptions, torch.device("cpu")).model
    tuned = ts.finetune(model, table, split.target, ts.Finetuning(seed=seed, tuning_epochs=epochs))
    return [{"variant": start, **scores(tuned, split)}]


def on_one_thread(experiment: Callable[..., list[Line]], *arguments: Any) -> list[Line]:
    """Run an experiment so that several can share the computer."""
    torch.set_num_threads(1)
    return experiment(*arguments)


def mean_and_deviation(values: pd.Series) -> str:
    """One cell of the table."""
    return f"{values.mean():.3f} ± {values.std():.3f}" if values.notna().any() else ""


def print_table(lines: list[Line]) -> None:
    """A row for each variant, in Markdown."""
    cells = pd.DataFrame(lines).groupby("variant", sort=False).agg(mean_and_deviation)
    print(f"| Variant | {' | '.join(cells)} |")
    print("|---" * (len(cells.columns) + 1) + "|")
    for variant, *figures in cells.itertuples():
        print(f"| {variant} | {' | '.join(figures)} |")


def main() -> None:
    """Run every variant with every seed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    split = tables.load(args.data, args.table)
    vectors = semantics.embed([column.meaning for column in split.train.columns], ts.Pretraining().encoder)
    experiments: list[tuple[Callable[..., list[Line]], Any]] = [(finetuned, start) for start in STARTS]
    experiments += [(pretrained, variant) for variant in VARIANTS]
    results = Parallel(args.jobs, verbose=10)(
        delayed(on_one_thread)(experiment, split, vectors, choice, args.epochs, seed)
        for experiment, choice in experiments
        for seed in range(args.seeds)
    )
    print(tables.hardware())
    print_table([line for lines in results for line in lines])


if __name__ == "__main__":
    main()
