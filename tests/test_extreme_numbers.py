"""Every task takes numbers from the ends of what a float holds, and codes such as 1e39 sway no ordinary row."""

import io
import re
import shlex
import sys

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tabstudio.table.bins import NumberBins
from tabstudio.table.extremes import mean_and_deviation, tamed
from tabstudio.tasks import running

ROWS, LARGEST = 120, sys.float_info.max
BLANK_ROWS = slice(10, 14)
QUICK = "--encoder none --epochs 1"

signs = st.sampled_from([1, -1])
far_out = st.builds(lambda sign, size: sign * size, signs, st.floats(1e12, LARGEST))
# A column is ordinary numbers in some unit, and then the cells that take the place of its first.
with_codes = st.tuples(st.just(1), st.lists(far_out, min_size=1, max_size=3))
in_any_unit = st.tuples(st.builds(lambda sign, power: sign * 10.0**power, signs, st.integers(-321, 306)), st.just([]))

KNOWN = [(1, [1e39]), (1e-320, []), (1, [1e200, -1e200]), (1e306, []), (1, [1e308, 1e308]), (1, [LARGEST] * 6)]
SCORED = ("finetune", "evaluate", "features")  # these refuse a target in a unit that is out of all proportion
# One that has `{}` runs with each of the first two extreme columns in its place.
LINES = [
    "inspect --json",
    "rules --out rules.json",
    "validate --rules rules.json",
    f"pretrain {QUICK} --out m",
    "impute --model m --out filled.csv",
    "surprises --model m --top 5",
    "relations --model m --no-cross-fit --json",
    "predict --model m --target {} --reasons 1",
    "whatif --model m --target {} --shift 'size +10%'",
    "finetune --model m --target {} --tuning-epochs 1 --out tuned",
    f"evaluate --target {{}} {QUICK} --tuning-epochs 1 --no-cross-fit",
    "features --target {} --budget 60 --depth 1 --recipe r --sql f.sql",
    "features --target size --budget 60 --depth 1 --recipe r",
    "transform --recipe r",
    "synth --engine trees --report r.html --out trees.csv",
    "synth --engine copula --out copula.csv",
    f"synth --engine neural {QUICK} --out neural.csv",
]


def table_of(columns):
    rng = np.random.default_rng(0)
    size = rng.uniform(10, 20, ROWS).round(2)
    rows = pd.DataFrame({"size": size, "colour": rng.choice(["red", "blue"], ROWS)})
    for number, (unit, cells) in enumerate(columns):
        values = (size + rng.uniform(0, 5, ROWS)).round(2) * unit
        values[: len(cells)], values[BLANK_ROWS] = cells, np.nan
        rows[f"x{number}"] = values
    return rows


def assert_ordinary(values, unit, codes):
    """Within a wide margin of the column's ordinary numbers, or else one of its codes."""
    values = values.dropna().astype(float)
    in_units = values[~np.isclose(values.to_numpy()[:, None], codes, rtol=1e-9).any(1)] / unit
    assert len(in_units) and in_units.between(0, 50).all(), (values.name, unit, codes, in_units.describe())


@settings(max_examples=2, phases=["explicit", "generate"])
@example(columns=KNOWN)
@given(columns=st.tuples(with_codes, in_any_unit))
def test_every_task_takes_extreme_numbers(cli, monkeypatch, columns):
    monkeypatch.setattr(running, "_run_apart", running.run_step)  # which spares a later step its imports
    real = table_of(columns)
    real.to_csv("t.csv", index=False)
    by_name = dict(zip(real.columns[2:], columns))
    for line in LINES:
        for name in ("x0", "x1") if "{}" in line else ("x0",):
            code, out, said = cli(*shlex.split(line.format(name)), "t.csv")
            unit = by_name[name][0]
            if line.startswith(SCORED) and not 1e-30 <= real[name].abs().max() <= 1e30 and unit != 1:
                assert code == 2 and "Give them in another unit" in said, line
                continue
            assert code == 0, (line, said)
            assert not re.search(r"\b(nan|NaN|inf|Infinity)\b", out + said), (line, said)
            if line.startswith("predict"):
                assert_ordinary(pd.read_csv(io.StringIO(out))["prediction"], unit, [])
    for path in ("filled.csv", "trees.csv", "copula.csv", "neural.csv"):
        made = pd.read_csv(path, float_precision="round_trip")
        for name, (unit, codes) in by_name.items():
            assert_ordinary(made[name], unit, codes)
            if path == "filled.csv":
                assert_ordinary(made[name][BLANK_ROWS], unit, [])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=200))
def test_the_figures_of_any_numbers_are_finite(numbers):
    numbers = np.array(numbers)
    bins = NumberBins.fit(numbers, 4)
    drawn = bins.within(bins.classes(numbers), np.linspace(0, 1, len(numbers)))
    assert np.isfinite([*bins.means, *bins.edges, *mean_and_deviation(tamed(numbers))]).all()
    assert ((numbers.min() <= drawn) & (drawn <= numbers.max())).all()


def test_a_long_tail_is_not_far_out_and_a_code_is_pointed_out(succeeds):
    incomes = np.append(np.zeros(500), np.random.default_rng(0).lognormal(10, 4, 500))
    assert (tamed(incomes) == incomes).all()
    table_of([(1, [1e39])]).to_csv("t.csv", index=False)
    assert "1e+39 is far out and may mean missing" in succeeds("inspect t.csv").out
    assert "far out" not in succeeds("inspect t.csv --missing 1e+39").out
