"""Pretraining on a CUDA card: its time and quality beside the CPU's, and whether both predict alike.

python -m benchmarks.gpu DATA TABLE... [--sizes laptop large] [--devices cuda cpu]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import tabstudio as ts
from benchmarks import tables

ROWS_COMPARED = 2_000


def largest_disagreement(model_folder: Path, split: tables.Split) -> float:
    """Between the card's and the CPU's predictions from one model, as a share of each output's spread."""
    rows = split.test.sample(ROWS_COMPARED)
    on_card, on_cpu = (
        ts.predict(ts.load_model(model_folder, device), rows, split.target).rows.select_dtypes("number")
        for device in ("cuda", "cpu")
    )
    outputs = [name for name in on_cpu if name not in ("low", "high")]  # an interval's end can jump a whole bin
    return float(((on_card - on_cpu).abs() / on_cpu.std())[outputs].max(axis=None))


def measure(split: tables.Split, settings: ts.Pretraining) -> str:
    """One line of figures for one pretraining."""
    start = time.perf_counter()
    model = ts.pretrain(split.train, settings)
    seconds = time.perf_counter() - start
    explained = np.mean(ts.measure_relations(model, split.test).explained)
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        disagreement = largest_disagreement(Path(folder), split)
    return (
        f"{settings.size} on {settings.device}: {seconds:.1f} s, explains {explained:.1%} on unseen rows, "
        f"card and CPU differ by {disagreement:.1e} at most"
    )


def main() -> None:
    """A line for each table, size and device."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("table", nargs="+")
    parser.add_argument("--sizes", nargs="+", default=["laptop", "large"], choices=["laptop", "large"])
    parser.add_argument("--devices", nargs="+", default=["cuda"], choices=["cuda", "cpu"])
    parser.add_argument("--minutes", type=float, help="A time budget for each run.")
    args = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {tables.hardware()}")
    for name in args.table:
        split = tables.load(args.data, name)
        for size in args.sizes:
            for device in args.devices:
                settings = ts.Pretraining(size=size, device=device, encoder="none", minutes=args.minutes)
                print(f"{name}, {measure(split, settings)}", flush=True)


if __name__ == "__main__":
    main()
