"""Feed the reader mangled files. Anything but a table or an InputError is a finding, and is saved.

python -m benchmarks.fuzz_reader FINDINGS_FOLDER MINUTES [FILE...]
"""

import random
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

from tabstudio import InputError, Reading, read, write
from tabstudio.sources.loading import load
from tabstudio.sources.profile import profile
from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.table.kinds import kind_names

PIECES = [
    *(
        ",",
        ";",
        "\t",
        "|",
        '"',
        '""',
        "\n",
        "\r",
        "\r\n",
        " ",
        "'",
        "\\",
        "-",
        ".",
        "%",
        "$",
        "(",
        "\ufeff",
        "NA",
        "中",
    ),
    *(
        "1e308",
        "-1e308",
        "1e999",
        "9" * 25,
        "0000-00-00",
        "9999-12-31 23:59:59",
        "31/02/2024",
        "1/2/03",
        "25:61",
        "+99:99",
    ),
]


def mangled(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 2, 5, 20])):
        start = rng.randrange(len(data) + 1)
        piece = rng.choice(PIECES).encode() if rng.random() < 0.9 else rng.randbytes(1)
        data = data[:start] + piece + data[start + rng.choice([0, 0, 1, 4, 10, 40]) :]
    return data


def exercise(path: Path, rng: random.Random) -> None:
    source = load(path, Reading())
    changed = source.edited({rng.choice(source.schema.columns).name: Edit(kind=rng.choice(kind_names()))})
    for each in (source, changed):
        profile(each)
        write(each.table(), path.with_name("out.csv"), as_read=True)


def main(folder: Path, minutes: float, files: list[Path]) -> int:
    folder.mkdir(exist_ok=True)
    small = read(orders(6)[["order", "placed", "shipped", "city", "price"]])
    for suffix in (".csv", ".tsv", ".parquet", ".xlsx", ".csv.gz"):
        write(small, folder / f"seed{suffix}")
    seeds = [path.read_bytes() for path in sorted(folder.glob("seed*"))]
    seeds += [seeds[0]] * 4 + [path.read_bytes()[:300] for path in files]
    end, tried, findings = time.monotonic() + 60 * minutes, 0, 0
    while time.monotonic() < end:
        rng, tried = random.Random(tried), tried + 1
        (path := folder / "current").write_bytes(mangled(rng.choice(seeds), rng))
        try:
            with suppress(InputError):
                exercise(path, rng)
        except Exception:
            findings += 1
            print(path.rename(folder / f"finding-{tried}"), traceback.format_exc(-2), flush=True)
    print(f"{tried:,} files, {findings} findings")
    return int(findings > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), float(sys.argv[2]), list(map(Path, sys.argv[3:]))))
