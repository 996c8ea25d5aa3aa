"""The SQL equals `transform` on the file as the analyst has it, in each database."""

import csv
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tabstudio import InputError, Searching, read, register_operator, to_sql, transform
from tabstudio.features import operators
from tabstudio.features.base import ordered_types_of
from tabstudio.features.formulas import Feature, Timeline
from tabstudio.features.history_operators import OVER_EARLIER_ROWS
from tabstudio.features.recipe import Recipe
from tabstudio.features.training_set import TrainingSet
from tabstudio.table.kinds import kind_names
from tests.databases.conftest import postgres  # noqa: F401  (a fixture)

pytestmark = pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")  # of several hundred features

BLANKS = ["", " ", "NA", "n/a"]
# For each column, the cells of the training file, and then those that only new files have. Some names are awkward.
CELLS = {
    "a - b/(c)": (
        ["1.5", "-2.25", "0", "1e3", "0.1234567", "-800.5", "750"],
        ["7.125", " 3 ", "+4", "1e-7", "x", *BLANKS],
    ),
    "money": (
        ["$1,200.50", "($3.10)", "$7", "$12.00"],
        ["-$4", "1,000,000", "5 USD", "１２．５", "8-", "15%", *BLANKS],
    ),
    "betrag": (["1.234,50", "7,25", "-0,5", "3"], ["1.234", "12,5 €", "1 234,5", *BLANKS]),
    'say "b"': (["1", "2", "3", "-200", "0", "-4"], ["2.0", "2.5", "-200.0", "17", *BLANKS]),
    "组 别": (
        ["Paris", "it's", "Zürich", "=x", "a\\b", "50%"],
        ["PARIS", " paris ", "ZÜRICH", "'=x", "new", "NEW", *BLANKS],
    ),
    "from": (["Yes", "No"], ["YES", "no ", "true", "", "maybe"]),
    "flag": (["0", "1"], ["1.0", "0.0", "2", *BLANKS]),
    "truth": (["True", "False"], ["TRUE", "false", ""]),
    "fee": (["$5", "$9.50"], ["5.00", "9.5", "$15", ""]),
    "day": (
        ["31/01/2024", "01/02/2024", "29/02/2024", "5/3/69"],
        ["2024-02-01", "5 Mar 2024", "Tue, March 5th, 2024", "31/02/2024", "2024年3月5日", "Oct 2023", *BLANKS],
    ),
    "date": (["20240131", "20231225", "19691231"], ["20240229.0", "20240230", *BLANKS]),
    "seen": (
        ["2024-01-31 13:05:00", "1969-12-31 23:59:59.5", "2024-02-01 00:00:00"],
        [
            "2024-03-31T23:30:00-02:00",
            "2024-03-01T01:00:00Z",
            "2024-03-01 1:05 PM",
            "2024-03-01 12:10 am",
            "2024-03-02",
            *BLANKS,
        ],
    ),
    "opens": (["09:00", "13:08", "23:59"], ["1:08 PM", "12 a.m.", "07:15:30", "25:00", "9:75", *BLANKS]),
    "closes": (["05:30:10 PM", "12:00:00 AM", "02:15:00 AM"], ["24:00", ""]),
    "length": (["27:15:00", "0:03:45", "1:00:00"], ["1 day 03:15:00", "-0:30:00", "1:02.5", "2:30", *BLANKS]),
    "order id": (["A-1", "a-1", "B-2", "C-3"], [" A-1", "D-4", ""]),
    "customer id": (["101", "102", "103"], ["101.0", "104", ""]),
    "note": (["came late", "all was well", "Came late"], ["never again", ""]),
}
SETTINGS = {
    'say "b"': {"missing": ["-200"]},
    "order id": {"kind": "identifier"},
    "note": {"kind": "text"},
}
TABLE = 'my "sales'


def as_file(path, cells):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([list(cells), *zip(*cells.values())])
    return path


def every_feature(table):
    """Each operator on each column that suits its first input, and on each that suits its second."""
    columns = [column for column in table.columns if column.name != "y"]

    def suitable(input_type):
        return [c.name for c in columns if input_type in ("any", "label") or input_type in ordered_types_of(c)]

    for operator in operators.OPERATORS.values():
        first, *second = map(suitable, operator.inputs)
        for place, name in enumerate(first if operator.gives_label or not second else first[:4]):
            yield Feature(operator.name, (name, *(names[(place + 3) % len(names)] for names in second)))
    for timeline in (Timeline(("组 别",), "day"), Timeline(("customer id", "from"), "seen"), Timeline((), 'say "b"')):
        yield from (Feature(name, (), over=timeline) for name in ("count so far", "days since", "time since"))
        yield from (Feature(name, ("money",), over=timeline) for name in ("previous", "mean so far"))
        yield Feature("previous label", ("truth",), over=timeline)
        yield Feature("share so far", ("flag",), "1", timeline)
    ratio = Feature("divided by", ("money", 'say "b"'))
    bands = Feature("band", ("a - b/(c)",), width=2.0**-20), Feature("band", ('say "b"',), width=4.0)
    yield Feature("pair target mean", bands)
    yield Feature("group mean", (ratio, "组 别"))
    yield Feature("times", (ratio, Feature("frequency", ("from",))))


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    rng = np.random.default_rng(0)
    cells = {name: [*known, *rng.choice([*known, ""], 120 - len(known))] for name, (known, _) in CELLS.items()}
    path = as_file(tmp_path_factory.mktemp("sql") / "training.csv", cells | {"y": rng.normal(size=120)})
    table = read(path, columns=SETTINGS)
    features = list(dict.fromkeys(every_feature(table)))
    training = TrainingSet.for_features(table, "y", features, Searching())
    return Recipe.learn(features, training, table.columns, "y").with_labels_of(table)


@pytest.fixture(params=["duckdb", "sqlite", "postgresql"])
def database(request):
    """The dialect, and a function that loads rows into columns of the given types, and gives what a query finds."""
    if request.param == "postgresql":
        connection, mark = request.getfixturevalue("postgres").connect("postgres"), "%s"
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
    else:
        connection, mark = (duckdb.connect() if request.param == "duckdb" else sqlite3.connect(":memory:")), "?"

    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    def run(query, cells, types=None):
        columns = ", ".join(f"{quoted(name)} {(types or {}).get(name, 'TEXT')}" for name in cells)
        connection.execute(f"DROP TABLE IF EXISTS {quoted(TABLE)}")
        connection.execute(f"CREATE TABLE {quoted(TABLE)} ({columns})")
        insert = f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join([mark] * len(cells))})"
        connection.cursor().executemany(insert, list(zip(*cells.values())))
        found = connection.execute(query)
        names = [column[0] for column in found.description]
        return pd.DataFrame(found.fetchall(), columns=names, dtype=object)

    with closing(connection):
        yield request.param, run


def assert_same(found, widened, recipe, cells):
    assert found.shape == widened.shape
    assert list(found)[: len(cells)] == list(cells)
    differences = {}
    for place, (name, feature) in enumerate(recipe.features.items(), len(cells)):
        values, expected = found.iloc[:, place], widened[name]
        if feature.operation.gives_label:
            is_same = values.fillna("(blank)").to_numpy() == expected.fillna("(blank)").to_numpy()
        else:
            is_same = np.isclose(values.astype(float), expected, rtol=1e-9, atol=1e-9, equal_nan=True)
        for row in np.flatnonzero(~is_same)[:1]:
            differences[name] = [cells[column][row] for column in feature.columns], values[row], expected[row]
    assert not differences, "\n".join(map(str, differences.items()))


def test_the_recipe_has_every_operator_and_every_kind(recipe):
    assert {feature.operator for feature in recipe.features.values()} == {*operators.OPERATORS, *OVER_EARLIER_ROWS}
    assert {column.kind for column in recipe.columns if column.name in recipe.inputs} == set(kind_names())


def test_it_equals_transform_on_the_text_of_any_file(recipe, database, tmp_path):
    dialect, run = database
    query = to_sql(recipe, TABLE, dialect)
    # Each file has the usual cells too, or the reader might take a column for another notation than training's.
    some_cells = {
        name: st.lists(st.sampled_from([*new, *known]), min_size=14, max_size=14).flatmap(
            lambda drawn, known=known, new=new: st.permutations([*drawn, *(known * 8)[:8], *(new * 8)[:12]])
        )
        for name, (known, new) in CELLS.items()
    }

    @settings(max_examples=3, phases=[Phase.generate])
    @given(st.fixed_dictionaries(some_cells))
    def check(cells):
        widened = transform(read(as_file(tmp_path / "new.csv", cells), like=recipe.columns), recipe).rows
        found = run(query, cells)
        assert found[list(cells)].to_dict("list") == cells
        assert_same(found, widened, recipe, cells)

    check()


TYPED = {  # the type, and each value as the file has it and as the database does
    "a - b/(c)": ("DOUBLE PRECISION", {"0.1234567": 0.1234567, "0.30000000000000004": 0.1 + 0.2, "750": 750.0}),
    "money": ("NUMERIC(10, 2)", {"$1,200.50": 1200.5, "($3.10)": -3.1, "$7": 7}),
    "betrag": ("DOUBLE PRECISION", {"1,234": 1.234, "7,25": 7.25, "3": 3.0}),
    'say "b"': ("BIGINT", {"-200": -200, "2": 2, "0": 0}),
    "组 别": ("TEXT", {"Paris": "Paris", "it's": "it's", "new": "new"}),
    "from": ("BOOLEAN", {"Yes": True, "No": False, "YES": True}),
    "flag": ("BOOLEAN", {"1": True, "0": False, "1.0": True}),
    "truth": ("BIGINT", {"True": 1, "False": 0, "TRUE": 1}),
    "fee": ("DOUBLE PRECISION", {"$5": 5.0, "$9.50": 9.5, "$15": 15.0}),
    "day": ("DATE", {"31/01/2024": "2024-01-31", "01/02/2024": "2024-02-01", "5/3/69": "1969-03-05"}),
    "date": ("BIGINT", {"20240131": 20240131, "20231225": 20231225, "19691231": 19691231}),
    "seen": (
        "TIMESTAMPTZ",
        {f"{time}Z": f"{time}+00" for time in ("2024-01-31 23:05:00", "1969-12-31 23:59:59.5", "2024-02-01 00:00:00")},
    ),
    "opens": ("TIME", {"09:00": "09:00:00", "1:08 PM": "13:08:00", "23:59": "23:59:00"}),
    "closes": ("TIME", {"05:30:10 PM": "17:30:10", "12:00:00 AM": "00:00:00", "02:15:00 AM": "02:15:00"}),
    "length": ("INTERVAL", {"27:15:00": "1 day 03:15:00", "0:03:45": "00:03:45", "48:00:00": "2 days"}),
    "order id": ("TEXT", {"A-1": "A-1", "a-1": "a-1", "D-4": "D-4"}),
    "customer id": ("DOUBLE PRECISION", {"101": 101.0, "102": 102.0, "104": 104.0}),
    "note": ("TEXT", {"came late": "came late", "Came late": "Came late", "new": "new"}),
}


def test_it_equals_transform_where_the_database_has_typed_the_columns(recipe, database, tmp_path):
    dialect, run = database
    rng = np.random.default_rng(0)
    cells = {name: [*values, *rng.choice([*values, ""], 20).tolist()] for name, (_, values) in TYPED.items()}
    typed = {name: [TYPED[name][1].get(cell) for cell in column] for name, column in cells.items()}
    found = run(to_sql(recipe, TABLE, dialect), typed, {name: type_ for name, (type_, _) in TYPED.items()})
    widened = transform(read(as_file(tmp_path / "new.csv", cells), like=recipe.columns), recipe).rows
    assert_same(found, widened, recipe, cells)


def test_a_file_with_the_other_decimal_mark_or_order_of_dates_is_read_as_the_reader_does(recipe, database):
    dialect, run = database
    few = recipe.only(["abs(a - b/(c))", "month(day)"])
    found = run(to_sql(few, TABLE, dialect), {"a - b/(c)": ["1,5", "1.200"], "day": ["01/31/2024", "02/01/2024"]})
    assert found[list(few.features)].to_numpy().tolist() == [[1.5, 1], [1200, 2]]


def test_yes_and_no_are_known_where_duckdb_has_made_booleans_of_them(recipe, tmp_path):
    few = recipe.only(["freq(from)", "target(from)"])
    (tmp_path / "new.csv").write_text("from,n\nYes,1\nNo,2\n,3\n")
    database = duckdb.connect()
    database.sql(f"FROM '{tmp_path}/new.csv'").create("input")
    found = database.sql(to_sql(few)).df()
    assert str(found["from"].dtype) == "boolean" and (found["freq(from)"] > 20).all()
    expected = transform(read(tmp_path / "new.csv", like=few.columns), few).rows
    pd.testing.assert_frame_equal(found[list(few.features)], expected[list(few.features)])


def test_two_digit_years_keep_their_century_where_duckdb_has_read_them(tmp_path):
    (tmp_path / "t.csv").write_text("opened,n\n7/1/62,1\n8/25/85,2\n3/2/05,3\n")
    recipe = Recipe("n", read(tmp_path / "t.csv").columns, {"year": Feature("year", ("opened",))}, ())
    found = duckdb.connect().sql(to_sql(recipe, f'"{tmp_path}/t.csv"')).df()
    assert (found["opened"][0].year, found["year"].tolist()) == (2062, [1962, 1985, 2005])


def test_a_label_alone_in_another_case_is_still_that_label(recipe):
    few = recipe.only(["freq(组 别)"])
    counts = [transform(read(pd.DataFrame({"组 别": [city]})), few).rows.iloc[0, -1] for city in ("Paris", "PARIS")]
    assert counts[0] == counts[1] > 0


def test_the_table_may_be_a_view_or_lie_in_a_schema(recipe):
    few = recipe.only(["abs(money)"])
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("""CREATE VIEW "a.b" AS SELECT '($2)' AS money UNION ALL SELECT '' UNION ALL SELECT '($2)'""")
        assert database.execute(to_sql(few, 'main."a.b"', "sqlite")).fetchall() == [
            ("($2)", 2),
            ("", None),
            ("($2)", 2),
        ]
    with pytest.raises(InputError, match="needs a name"):
        to_sql(few, " ")
    with pytest.raises(InputError, match="must be one of duckdb, postgresql, sqlite"):
        to_sql(few, dialect="oracle")


def test_sqlite_indexes_a_long_lookup():
    table, features = (
        read(pd.DataFrame({"x": np.arange(500) / 4, "y": np.arange(500) % 7})),
        [Feature("frequency", ("x",))],
    )
    recipe = Recipe.learn(features, TrainingSet.for_features(table, "y", features, Searching()), table.columns, "y")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE input (x)")
        plan = [line for *_, line in database.execute(f"EXPLAIN QUERY PLAN {to_sql(recipe, dialect='sqlite')}")]
    assert any(line.startswith("SEARCH _lookup") for line in plan)


def test_a_registered_operator_is_translated(recipe, database, monkeypatch):
    dialect, run = database
    monkeypatch.setitem(operators.OPERATORS, "capped", None)  # so that it is taken out afterwards
    register_operator("capped", lambda x: np.minimum(x, 4) ** 2, sql="if({0} > 4, 4, {0}) ** 2")
    own = Recipe("y", recipe.columns, {"capped": Feature("capped", ("money",))}, ())
    assert run(to_sql(own, TABLE, dialect), {"money": ["$3", "9"]})["capped"].tolist() == [9, 16]


def test_only_a_query_with_a_target_encoding_warns_of_the_training_rows(recipe):
    assert to_sql(recipe.only(["target(from)"])).startswith("-- Target encodings must not be applied to the training")
    assert to_sql(recipe.only(["freq(from)"])).startswith("WITH")
