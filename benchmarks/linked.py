"""What following the structure costs, and how drawing grows with the entities.

python -m benchmarks.linked history FILE...
python -m benchmarks.linked database SOURCE...
"""

import argparse
import tempfile
import threading
from pathlib import Path
from typing import Self

import psutil

import tabstudio
from benchmarks import tables
from benchmarks.speed import command, line, timed
from tabstudio.linked.databases import draw_database, fit_database

TIMES = 10


def history(file: Path, folder: Path) -> None:
    """Whole commands: against the same file drawn row by row, and from a kept fit at two sizes."""
    fit, out = folder / file.stem, ("--out", folder / "out.parquet")
    alone = command("synth", file, "--entity", "none", "--save", fit, *out)[0]
    line("with its structure", command("synth", file, "--save", fit, *out)[0], alone, "with --entity none")
    rows = tabstudio.load_synthesizer(fit).info.size
    (small, small_peak), (large, large_peak) = (
        command("synth", file, "--model", fit, "--rows", times * rows, *out) for times in (1, TIMES)
    )
    line(f"drawing {TIMES * rows:,} rows", large, small, f"{rows:,} rows")
    print(f"  peak {large_peak:.2f} GB against {small_peak:.2f} GB, ratio {large_peak / small_peak:.2f}")


def database(source: Path) -> None:
    """Drawing from one fit at two scales. The peak is that of the whole process, with reading and fitting."""
    real = tabstudio.read_database(source)
    fit, seconds = timed(lambda: fit_database(real, tabstudio.find_links(real), tabstudio.Fitting()))
    print(f"  fitting: {seconds:.1f} s")
    draw_database(fit, tabstudio.Drawing(), scale=0.01)  # what is compiled on first use is no part of either
    figures = []
    for scale in (1, TIMES):
        with PeakMemory() as peak:
            seconds = timed(lambda: draw_database(fit, tabstudio.Drawing(), scale=scale))[1]  # noqa: B023
        figures.append(seconds)
        print(f"  scale {scale}: {seconds:.1f} s, peak {peak.bytes / 2**30:.2f} GB", flush=True)
    line(f"drawing at scale {TIMES}", figures[1], figures[0], "at scale 1")


class PeakMemory(threading.Thread):
    """The most that this process holds during a `with` block."""

    def __enter__(self) -> Self:
        self.bytes, self._is_over = 0, threading.Event()
        self.start()
        return self

    def run(self) -> None:
        while not self._is_over.wait(0.05):
            self.bytes = max(self.bytes, psutil.Process().memory_info().rss)

    def __exit__(self, *error: object) -> None:
        self._is_over.set()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["history", "database"])
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()
    print(tables.hardware())
    for path in args.sources:
        print(path.name, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            if args.what == "history":
                history(path, Path(scratch))
            else:
                database(path)
