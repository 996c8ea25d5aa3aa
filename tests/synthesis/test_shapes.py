"""The real rows obey the rules that are found in them, so those never stop a run."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabstudio as ts
from tests.shapes import SHAPES


def assert_found_rules_hold_or_are_named(real, engine, rows):
    rules = ts.find_rules(real)
    generation = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine=engine), rules=rules), ts.Drawing(rows=rows))
    fake = generation.table()
    assert (len(fake), fake.names) == (rows, real.names)
    broken = {finding.rule for finding in ts.validate(fake, rules) if finding.left}
    said = "\n".join(generation.validation.lines(rows))
    if "run on after it" in said:
        broken &= set(map(str, generation.synthesizer.info.rules.rules))  # without the ends of its dates
    assert broken <= {finding.rule for finding in generation.validation.findings if finding.given_up}
    assert [rule for rule in broken if rule not in said] == []
    return broken


@pytest.mark.parametrize("name", SHAPES)
def test_every_found_rule_holds_in_each_everyday_shape(name):
    real = ts.read(SHAPES[name](np.random.default_rng(0), 600))
    assert assert_found_rules_hold_or_are_named(real, "trees", 700) == set()


@st.composite
def tables_of_lookups(draw):
    """Each column is random, or follows from earlier ones, and may have blanks that follow from another."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    size = draw(st.sampled_from([25, 60, 200, 500]))
    codes, columns = [], {}
    for number in range(draw(st.integers(3, 9))):
        count = draw(st.sampled_from([2, 3, 7, 20, size // 3, size]))
        if codes and draw(st.booleans()):
            source = draw(st.sampled_from(codes))
            code = draw(st.sampled_from([source % count, source // 3, rng.integers(count, size=size + 1)[source]]))
        else:
            code = rng.integers(count, size=size)
            code = np.sort(code) if draw(st.booleans()) else code
        spellings = {
            "label": pd.Series(code).map("kind {}".format),
            "id": pd.Series(code).map("X-{:05d}".format),
            "count": pd.Series(code, dtype="Int64"),
            "price": pd.Series(code * 1.25 + 0.99),
            "day": pd.Series(np.datetime64("2024-01-01") + code.astype("timedelta64[D]")),
        }
        name = draw(st.sampled_from(list(spellings)))
        values = spellings[name]
        if codes and draw(st.integers(0, 3)) == 0:
            values = values.mask(draw(st.sampled_from(codes)) % 3 == 0)
        codes.append(code)
        columns[f"{name} {number}"] = values
    return pd.DataFrame(columns)


@settings(max_examples=60)
@given(tables_of_lookups(), st.sampled_from([10, 300, 1_500]))
def test_found_rules_never_stop_a_run(frame, rows):
    assert_found_rules_hold_or_are_named(ts.read(frame), "copula", rows)


@settings(max_examples=30)
@given(st.sampled_from(list(SHAPES)), st.integers(0, 10**6), st.sampled_from([30, 90, 400]), st.sampled_from([20, 900]))
def test_nor_do_those_of_an_everyday_shape_of_any_size(name, seed, size, rows):
    assert_found_rules_hold_or_are_named(ts.read(SHAPES[name](np.random.default_rng(seed), size)), "copula", rows)
