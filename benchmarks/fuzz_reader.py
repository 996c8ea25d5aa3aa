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
from tabstudio.sources.export import output_suffixes
from tabstudio.sources.loading import load
from tabstudio.sources.profile import profile
from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.table.kinds import kind_names

SIGNS = [",", ";", "\t", "|", '"', '""', "\n", "\r", "\r\n", " ", "'", "\\", "-", ".", "%", "$", "(", "\ufeff"]
WORDS = ["NA", "中"]
NUMBERS = ["1e308", "-1e308", "1e999", "9" * 25]
TIMES = ["0000-00-00", "9999-12-31 23:59:59", "31/02/2024", "1/2/03", "25:61", "+99:99"]
INSERTIONS = SIGNS + WORDS + NUMBERS + TIMES


def mangled(data: bytes, rng: random.Random) -> bytes:
    """With awkward text or a random byte put in at a few places, often over what stood there."""
    for _ in range(rng.choice([1, 2, 5, 20])):
        start = rng.randrange(len(data) + 1)
        insertion = rng.choice(INSERTIONS).encode() if rng.random() < 0.9 else rng.randbytes(1)
        end = start + rng.choice([0, 0, 1, 4, 10, 40])
        data = data[:start] + insertion + data[end:]
    return data


def exercise(path: Path, rng: random.Random) -> None:
    """Load, profile and write the file, as it is and with one column's kind changed."""
    loaded = load(path, Reading())
    column = rng.choice(loaded.schema.columns)
    edited = loaded.edited({column.name: Edit(kind=rng.choice(kind_names()))})
    for version in (loaded, edited):
        profile(version)
        write(version.table(), path.with_name("out.csv"), as_read=True)


def originals(folder: Path, files: list[Path]) -> list[bytes]:
    """What is mangled: a small table in every format, the most usual one five times, and the start of each file."""
    table = read(orders(6)[["order", "placed", "shipped", "city", "price"]])
    written = []
    for suffix in output_suffixes():
        path = folder / f"seed{suffix}"
        write(table, path)
        written.append(path.read_bytes())
    return written + [written[0]] * 4 + [path.read_bytes()[:300] for path in files]


def main(folder: Path, minutes: float, files: list[Path]) -> int:
    """Returns the exit code, which is 1 if there is a finding."""
    folder.mkdir(exist_ok=True)
    contents = originals(folder, files)
    path = folder / "current"
    deadline = time.monotonic() + 60 * minutes
    tried = findings = 0
    while time.monotonic() < deadline:
        rng = random.Random(tried)
        tried += 1
        path.write_bytes(mangled(rng.choice(contents), rng))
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
