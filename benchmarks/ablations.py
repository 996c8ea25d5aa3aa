"""What each part of the model is worth, as a Markdown table of means and standard deviations over seeds.

python -m benchmarks.ablations DATA TABLE [--epochs N] [--seeds N] [--jobs N]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed

import tabstudio as ts
from benchmarks import tables
from tabstudio.model import scoring, semantics
from tabstudio.model.pretraining import untrained
from tabstudio.relations.matrices import agreement

NO_OTHERS = {"row_masks": 0, "block_masks": 0, "value_masks": 0}
VARIANTS: dict[str, dict[str, Any]] = {
    "Default: five masks, add, token": {},
    "Cell masks only": NO_OTHERS | {"column_masks": 0},
    "Cell and column masks": NO_OTHERS,
    "Fuse: gate": {"fuse": "gate"},
    "Fuse: concat": {"fuse": "concat"},
    "Gaussian belief": {"unit": "gaussian"},
    "Cauchy belief": {"unit": "cauchy"},
    "Plainest: no residual, plain readout, MSE": {"residual": False, "readout": "plain", "head": "mse"},
    "Relation objective off": {"relation_weight": 0},
}
FEW_LABELS = 200


def scores(model: Any, split: tables.Split) -> dict[str, float]:
    return scoring.score(split.test.rows[split.target], ts.predict(model, split.test, split.target).rows)


def pretrained(split: tables.Split, vectors: np.ndarray, name: str, epochs: int, seed: int) -> list[dict[str, Any]]:
    """With no fine-tuning. Coverage is the mean over the number columns that have many values."""
    model = ts.pretrain(split.train, ts.Pretraining(epochs=epochs, seed=seed, **VARIANTS[name]), vectors=vectors)
    test = split.test.sample(3_000)
    numbers = [
        c.name for c in test.columns if c.is_number and test.rows[c.name].value_counts(normalize=True).max() < 0.2
    ]
    coverage = [
        scoring.score(test.rows[n], ts.predict(model, test, n).rows)["inside the 90% interval"] for n in numbers
    ]
    figures: dict[str, Any] = {"90% coverage": np.mean(coverage)}
    if name in ("Relation objective off", next(iter(VARIANTS))):
        relations = ts.measure_relations(model, split.train)
        figures["similarity's agreement"] = agreement(np.array(relations.similarity), relations)
    return [{"variant": name} | scores(model, split) | figures]


def finetuned(
    split: tables.Split, vectors: np.ndarray, labels: int | None, epochs: int, seed: int
) -> list[dict[str, Any]]:
    """Pretraining sees every row but only the given labels."""
    column, values = split.train.column(split.target), split.train.rows[split.target]
    known = np.random.default_rng(seed).permutation(len(values)) < (labels or len(values))
    table, lines = split.train.with_column(column, values.where(known)), []
    settings = ts.Pretraining(epochs=epochs, seed=seed)
    starts = {
        "Pretrained": ts.pretrain(table, settings, vectors=vectors),
        "From scratch": untrained(table, settings, vectors)[0],
    }
    for start, model in starts.items():
        tuning = ts.Finetuning(seed=seed, tuning_epochs=None if labels else epochs)
        lines.append(
            {"variant": f"{start}, {labels or 'all'} labels"}
            | scores(ts.finetune(model, table, split.target, tuning), split)
        )
    return lines


def run(work: Any, *arguments: Any) -> list[dict[str, Any]]:
    torch.set_num_threads(1)
    return work(*arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table")
    for flag, default in (("--epochs", 3), ("--seeds", 3), ("--jobs", 2)):
        parser.add_argument(flag, type=int, default=default)
    args = parser.parse_args()
    data = tables.load(args.data, args.table)
    described = semantics.embed([column.meaning for column in data.train.columns], ts.Pretraining().encoder)
    tasks: list[tuple[Any, Any]] = [
        (finetuned, FEW_LABELS),
        (finetuned, None),
        *((pretrained, name) for name in VARIANTS),
    ]
    results = Parallel(args.jobs, verbose=10)(
        delayed(run)(work, data, described, which, args.epochs, seed)
        for work, which in tasks
        for seed in range(args.seeds)
    )
    groups = pd.DataFrame([line for lines in results for line in lines]).groupby("variant", sort=False)
    cells = groups.agg(lambda values: f"{values.mean():.3f} ± {values.std():.3f}" if values.notna().any() else "")
    print(tables.hardware(), f"| Variant | {' | '.join(cells)} |", "|---" * (len(cells.columns) + 1) + "|", sep="\n")
    for variant, *figures in cells.itertuples():
        print(f"| {variant} | {' | '.join(figures)} |")
