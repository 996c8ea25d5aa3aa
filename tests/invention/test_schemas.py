"""What a schema can say, seen in its rows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skew

import tabstudio as ts
from tabstudio import Field, Outline
from tabstudio.invention import roles
from tabstudio.invention.distributions import SKEWS, Spread
from tabstudio.invention.ready import READY
from tabstudio.rules import (
    balances,
    blanks,
    counters,
    dates,
    flags,
    identifiers,
    labels,
    lookups,
    monotonic,
    parts,
    states,
    steps,
    totals,
    values,
)
from tabstudio.rules.formulas import Formula

A, B = Field("a", "number", values="1.00 to 100.00"), Field("b", "number")
SIZE = Field("size", "label", values="small, medium, large")
DAY = Field("day", "date", values="2024-01-01 to 2024-12-31")


def rows_of(*fields, rules=(), tendencies=(), count=3_000):
    """With the default language model, which no schema here may need."""
    invented = ts.invent(Outline("", fields, tuple(rules), tuple(tendencies)), count)
    table = invented.table()
    assert len(table) == count and not any(f.left for f in ts.validate(table, invented.synthesizer.rules))
    return table.rows


def test_shares_and_blanks_are_as_asked():
    rows = rows_of(replace(SIZE, shares="70%, 25%, 5%"), replace(A, blanks=0.2), Field("gift", "yes/no", shares="1, 9"))
    assert rows["size"].value_counts(normalize=True).tolist() == pytest.approx([0.7, 0.25, 0.05], abs=0.03)
    assert [rows["a"].isna().mean(), rows["gift"].eq("yes").mean()] == pytest.approx([0.2, 0.1], abs=0.03)


@given(st.integers(-1_000, 1_000), st.integers(0, 10_000), st.floats(0, 1), st.sampled_from(["", *SKEWS]))
def test_the_typical_value_is_the_median_and_the_skew_has_its_sign(low, width, place, side):
    typical = low + round(width * place)
    drawn = Spread(low, low + width, 1, typical, side).values(np.random.default_rng(0).standard_normal(4_000))
    assert low <= drawn.min() and drawn.max() <= low + width and abs(np.median(drawn) - typical) <= 0.02 * width + 0.5
    if side and len(set(drawn)) > 20:
        assert np.sign(round(skew(drawn) * 3)) == {"right": 1, "left": -1, "bell": 0}[side]


def test_a_column_rises_or_falls_with_others_and_keeps_its_distribution():
    others = [Field(name, "number", values="0 to 1000", typical="100") for name in ("up", "down")]
    said = ["up rises strongly with a", "down falls slightly with a", "size rises with a"]
    rows = rows_of(*others, SIZE, A, tendencies=said)
    assert rows[["up", "down"]].corrwith(rows["a"], method="spearman").tolist() == pytest.approx(
        [0.91, -0.34], abs=0.05
    )
    assert rows[["up", "down"]].median().tolist() == pytest.approx([100, 100], rel=0.1)
    assert rows.groupby("size")["a"].mean().sort_values().index.tolist() == ["small", "medium", "large"]


def test_a_column_depends_on_a_label():
    said = [
        "a depends on size: small = 10; Large = 80 to 90",
        "box depends on size: small = bag; medium = bag, carton; large = 0%, 20%, 80%",
    ]
    by_size = rows_of(A, Field("box", "label", values="bag, carton, crate"), SIZE, tendencies=said).groupby("size")
    assert by_size["a"].median()[["small", "medium", "large"]].tolist() == pytest.approx([10, 50, 85], rel=0.1)
    assert by_size["box"].agg(set).tolist() == [{"carton", "crate"}, {"bag", "carton"}, {"bag"}]
    assert by_size.get_group("large")["box"].eq("crate").mean() == pytest.approx(0.8, abs=0.04)


def test_a_date_follows_another_and_is_blank_with_it():
    rows = rows_of(Field("sent", "date"), replace(DAY, blanks=0.1), tendencies=["sent is 2 to 5 days after day"])
    assert set((rows["sent"] - rows["day"]).dt.days.dropna()) == {2, 3, 4, 5}
    assert rows["sent"].isna().equals(rows["day"].isna())


def test_people_places_and_companies_are_consistent():
    fields = [Field(role, "text", role=role) for role in roles.ROLES]
    rows = rows_of(*fields, Field("Sex", "label", values="F, M"), count=300)
    assert (rows["full name"] == rows["first name"] + " " + rows["last name"]).all() and rows["email"].is_unique
    assert len(rows[["city", "country"]].merge(roles.places())) == 300 and rows.nunique().drop("Sex").min() > 20
    assert rows.groupby("first name")["Sex"].nunique().mean() < 1.02


def test_a_repeating_identifier_keeps_its_person():
    fields = Field("customer", "identifier", typical="4"), Field("name", "text"), Field("email", "text"), SIZE
    rules = [lookups.Determines(column=name, source="customer") for name in ("name", "size")]
    rows = rows_of(*fields, rules=rules, count=1_000)
    assert len(rows.drop_duplicates()) == rows["customer"].nunique() == pytest.approx(250, rel=0.1)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("b = a * 1.2", lambda a: a * 1.2),
        ("b=a/4", lambda a: a / 4),
        ("b = 15% * a", lambda a: a * 0.15),
        ("b = a + 5", lambda a: a + 5),
        ("b = 100 - a", lambda a: 100 - a),
        ("b = a", lambda a: a),
        (Formula(column="b", terms=("a",), factor=1 / 3), lambda a: a / 3),
    ],
)
def test_a_formula_takes_numbers(rule, expected):
    rows = rows_of(A, B, rules=[rule], count=50)
    assert (rows["b"] - expected(rows["a"])).abs().max() < 0.00501


def test_a_column_is_compared_with_a_value():
    rules = ["n > 5", "9 > n", "day >= 2024-12-30", "a < 1.03"]
    rows = rows_of(Field("n", "whole number", values="1 to 10"), DAY, A, rules=rules, count=200)
    assert (set(rows["n"]), set(rows["day"].dt.day), set(rows["a"])) == ({6, 7, 8}, {30, 31}, {1, 1.01, 1.02})


def test_a_computed_column_keeps_its_range_and_the_labels_their_shares():
    fields = A, replace(B, values="20.00 to 50.00"), SIZE
    outline = Outline("", fields, ("b = a * 2",), ("a depends on size: small = 15; large = 60",))
    invented = ts.invent(outline, 3_000)
    rows = invented.table().rows
    assert rows["b"].between(20, 50).all() and (rows["b"] == 2 * rows["a"]).all() and rows["b"].nunique() > 1_000
    assert rows["size"].value_counts(normalize=True).min() > 0.3
    assert "“b is between 20.00 and 50.00” refuses" in invented.validation.notes[1]


def test_a_range_that_no_computed_value_meets_is_named():
    with pytest.raises(ts.InputError, match=r"b is between 500 and 600.*cannot all hold"):
        rows_of(A, replace(B, values="500 to 600"), rules=["b = a * 2"], count=20)


@pytest.mark.parametrize(
    ("mask", "count", "regex"),
    [
        ("@@-2024-###/X", 1_000, r"[A-Z]{2}-2024-\d{3}/X"),
        ("INV-##-EU", 100, r"INV-\d\d-EU"),
        ("INV-##-EU", 3_000, r"INV-\d{4}-EU"),
        ("%%%%~", 500, r"[0-9a-f]{4}[a-z]"),
    ],
)
def test_an_identifier_keeps_its_pattern(mask, count, regex):
    invented = ts.invent(Outline("", (Field("id", "identifier", values=mask),)), count)
    codes = invented.table().rows["id"]
    assert codes.is_unique and codes.str.fullmatch(regex).all()
    assert any("too few values" in note for note in invented.validation.notes) == (count == 3_000)


KEY, N = Field("key", "identifier", typical="3"), Field("n", "whole number", values="0 to 30")
WEEK = Field("weekday", "label", values="Mo, Tu, We, Th, Fr, Sa, Su")
OPEN_B, FLAGS = replace(B, values="0.00 to 100000.00"), [Field(name, "yes/no") for name in "xyz"]


@pytest.mark.parametrize(
    ("rule", "fields"),
    [
        (steps.Step(column="a", step=5), [A]),
        (steps.Resolution(column="day", unit="month"), [DAY]),
        (labels.Labels(column="size", labels=("small", "large")), [SIZE]),
        (identifiers.Unique(column="day"), [DAY, A]),
        (identifiers.CompositeKey(column="day", others=("size",)), [DAY, SIZE]),
        (parts.ConstantSum(column="b", others=("a", "n"), total=100), [A, N, OPEN_B]),
        (dates.DatePart(column="weekday", date="day", part="weekday"), [DAY, WEEK]),
        (lookups.Determines(column="a", source="size"), [A, SIZE]),
        (flags.OneFlag(column="x", others=("y", "z"), on="yes", off="no"), FLAGS),
        (blanks.BlankWhen(column="a", source="size", values=("small",)), [A, SIZE]),
        (values.ValueWhen(column="n", source="size", values=("small",)), [N, SIZE]),
        (monotonic.Monotonic(column="a", by="day", within="size"), [A, DAY, SIZE]),
        (counters.Counter(column="n", within="key"), [N, KEY]),
        (balances.RunningBalance(column="b", amount="a", within="key", from_zero=True), [A, OPEN_B, KEY]),
        (totals.Total(column="b", factors=("a",), within="key"), [A, OPEN_B, KEY]),
        (totals.Balanced(column="b", against="a", within="key"), [A, OPEN_B, KEY]),
        (states.Progression(column="size", states=("small", "medium", "large"), within="key"), [SIZE, KEY]),
        (states.OneEach(column="size", value="large", within="key"), [SIZE, KEY]),
    ],
    ids=lambda rule: getattr(rule, "rule", ""),
)
def test_the_rules_of_synthesis_hold_in_invented_rows(rule, fields):
    rows = rows_of(*fields, rules=[rule], count=100)
    assert rows[rule.column].nunique() > 1  # `rows_of` has checked the rule


def test_a_weekday_takes_its_labels_from_monday_on():
    rows = rows_of(DAY, WEEK, rules=[dates.DatePart(column="weekday", date="day", part="weekday")], count=50)
    assert (rows["weekday"] == rows["day"].dt.day_name().str[:2]).all()


@pytest.mark.parametrize(
    ("fields", "said", "message"),
    [
        ([replace(A, typical="500")], [], "must lie within"),
        ([replace(A, skew="up")], [], "right, left, bell"),
        ([replace(A, blanks=20)], [], "share of blanks"),
        ([replace(A, role="city")], [], "give it the kind text"),
        ([replace(SIZE, shares="1, 2")], [], "3 numbers"),
        ([replace(SIZE, skew="left")], [], "cannot have a skew"),
        ([replace(KEY, typical="many")], [], "how many rows share"),
        ([A, N], ["a likes n"], "is not understood"),
        ([A, N], ["a rises with n", "n rises with a"], "cannot depend on itself"),
        ([A, N], ["a depends on n: 1 = 5"], "Write instead: a rises with n"),
        ([A, KEY], ["a rises with key"], "made up"),
        ([A, SIZE], ["a depends on size: huge = 5"], 'no label "huge"'),
        ([A, SIZE], ["a depends on size: small = 0 to 500"], "within the range"),
        ([A, DAY], ["a is 1 to 2 days after day"], "two dates or times"),
        ([A, N, SIZE], ["a is 1 above n", "a rises with size"], "is computed"),
    ],
)
def test_a_slip_is_named(fields, said, message):
    with pytest.raises(ts.InputError, match=message):
        Outline("", tuple(fields), (), tuple(said)).checked_rules()


@pytest.mark.parametrize("name", READY)
def test_a_ready_schema_needs_no_model_and_is_saved_whole(cli, name):
    code, _, said = cli(
        "invent", "--ready", name, "--language-model", "no such model", "--save-schema", "s", "--out", "t.csv"
    )
    assert code == 0 and "refuses" not in said and ts.load_outline("s") == READY[name]
    rules = READY[name].checked_rules()
    table = ts.read("t.csv", like=rules.columns)
    assert table.rows.nunique().min() > 1 and not any(finding.left for finding in ts.validate(table, rules))
