"""A new rule, engine or task is one class and one line that lists it."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd

import tabstudio as ts
from tabstudio import tasks
from tabstudio.rules import registry as rule_registry
from tabstudio.rules.base import NUMBER_COLUMN, Rule, labelled
from tabstudio.rules.transforms import Constant, Offer
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.samples import orders
from tabstudio.storage.formats import Format
from tabstudio.synthesis import registry as engine_registry
from tabstudio.synthesis.engines.base import Engine
from tabstudio.tasks.base import TableTask
from tabstudio.tasks.results import Document, Result


@frozen_by_keyword
class Mirror(Rule):
    title, family = "Mirror", "logic"
    rule: Literal["mirror"] = "mirror"
    column: Annotated[str, NUMBER_COLUMN, labelled("Column")]
    of: Annotated[str, NUMBER_COLUMN, labelled("Is the digits backwards of")]

    def describe(self, show):
        return f"{self.column} is {self.of} backwards"

    def expected(self, table):
        return table.texts(self.of).str[::-1].astype(float).to_numpy()

    def broken(self, table):
        return table.numbers(self.column) != self.expected(table)

    @classmethod
    def find(cls, search):
        for first, second in combinations([column.name for column in search.sample.columns if column.is_number], 2):
            yield cls(column=second, of=first)

    def take_out(self, table, limits):
        yield Offer("computes", self.column, [self.of], Constant())

    def put_back(self, table, wanted):
        return table.put(self.column, self.expected(table))


def test_a_listed_rule_is_found_stored_kept_and_validated(cli, succeeds):
    numbers = np.random.default_rng(0).integers(100, 99_999, 300)
    pd.DataFrame({"a": numbers, "b": [int(str(n)[::-1]) for n in numbers]}).to_csv("t.csv", index=False)
    rule_registry.RULES.append(Mirror)
    try:
        assert "b is a backwards" in succeeds("rules t.csv --out rules.json").out
        assert "backwards" not in succeeds("synth t.csv --rules rules.json --save fit").said  # nothing to repair
        succeeds("synth t.csv --model fit --out fake.csv")
        fake = pd.read_csv("fake.csv")
        assert fake["b"].tolist() == [int(str(n)[::-1]) for n in fake["a"]]
        fake.assign(b=fake["b"].shift(1, fill_value=7)).to_csv("bad.csv", index=False)
        assert "BROKEN b is a backwards" in cli("validate", "bad.csv", "--rules", "rules.json")[1]
    finally:
        rule_registry.RULES.remove(Mirror)


@dataclass
class Shuffle(Engine):
    rows: pd.DataFrame

    @classmethod
    def fit(cls, table, settings, progress):
        return cls(table.rows)

    def draw(self, given, settings, rng):
        columns = self.rows.items()
        return pd.DataFrame({n: v.sample(len(given), replace=True, random_state=rng).array for n, v in columns})

    def save(self, folder):
        self.rows.to_parquet(folder / "rows.parquet")

    @classmethod
    def load(cls, folder):
        return cls(pd.read_parquet(folder / "rows.parquet"))


def test_a_listed_engine_is_a_choice_and_its_rows_obey_the_rules(succeeds, shop_file, monkeypatch):
    listing = engine_registry.Listing(f"{__name__}:Shuffle", "draws each column by itself")
    monkeypatch.setitem(engine_registry.ENGINES, "shuffle", listing)
    succeeds("synth shop.csv --engine shuffle --save fit --report r.html --out a.csv")
    succeeds("synth shop.csv --model fit --out b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes() and Path("fit/rows.parquet").exists()
    assert not any(finding.left for finding in ts.validate(ts.read("a.csv"), ts.find_rules(ts.read("shop.csv"))))


class Counted(Result):
    count = Document(Format("count", int), int)


@frozen_by_keyword
class CountBlanks(TableTask[Counted]):
    title, result_class = "Counting", Counted
    column: str = setting("shipped", "Column", "Whose blanks to count.")

    def run(self, context):
        context.result.count = int((~context.learning_rows(self.table).recorded(self.column)).sum())

    def show(self, context):
        print(context.result.count)


def test_a_listed_task_is_a_command_and_a_run(succeeds, workspace, finished, shop_file, monkeypatch):
    monkeypatch.setitem(tasks.TASKS, "blanks", tasks.Listing(f"{__name__}:CountBlanks", "Count the blanks."))
    assert "Count the blanks." in succeeds("--help").out
    assert int(succeeds("blanks shop.csv").out) == orders(400)["shipped"].isna().sum()
    table = workspace.tables.add(Path("shop.csv"), "shop")
    run = finished(CountBlanks(table=table.cells, column="price"), table)
    assert run.result.count == 0 and run.command().words[-2:] == ["--column", "price"]
