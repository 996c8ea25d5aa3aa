"""Settings of a feature search."""

from typing import Literal

import pydantic

from tabstudio.settings import Settings, frozen, seed_setting, setting

NO_ENTITY = "none"
Dialect = Literal["duckdb", "postgresql", "sqlite"]


@frozen
class Searching(Settings):
    """How `search_features` makes, ranks and checks its candidates.

    >>> ts.Searching(top=3, split="time", by="placed").depth
    2
    """

    top: int = setting(10, "Features at most", "Fewer are kept if fewer help.", 1, 200)
    task: Literal["auto", "classification", "regression"] = setting(
        "auto", "Task", "Auto classifies labels and yes/no columns, and regresses numbers."
    )
    split: Literal["random", "time", "group"] = setting(
        "random", "Hold out", "Rows at random, the latest rows, or whole groups."
    )
    by: str | None = setting(None, "Split by", "The column of times or groups.")
    depth: int = setting(2, "Order", "1 combines columns; 2 also combines the winners with columns.", 1, 4)
    blocks: int = setting(3, "Halving rounds", "The first round scores on 1 of 2^this blocks of the rows.", 0, 8)
    attribution: Literal["gain", "permutation", "shap"] = setting(
        "gain", "Attribution", "How the finalists are ranked beside the original columns."
    )
    budget: int = setting(5_000, "Candidates at most", "A wide table spends them on its promising pairs.", 10)
    max_rows: int = setting(60_000, "Rows to search on", "A longer table is sampled down to this.", 20)
    seed: int = seed_setting()
    earlier_rows: bool = setting(
        False,
        "Use earlier rows",
        "Also try an entity's previous value, time since, count so far and mean so far. New rows then need a history.",
    )
    entity: tuple[str, ...] = setting(
        (), "Entity", f"A column that says whose row it is, or {NO_ENTITY} if the whole table is one history."
    )
    time: str | None = setting(None, "Time", "The column that says which rows are earlier.")
    earlier_targets: bool = setting(
        False,
        "Use earlier targets too",
        "Only if a row's target is always known by the time of the entity's next row. Otherwise it is a leak.",
    )

    @pydantic.field_validator("entity", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names

    @property
    def looks_back(self) -> bool:
        """Whether features of earlier rows are asked for. Each of their settings implies that."""
        return bool(self.earlier_rows or self.entity or self.time or self.earlier_targets)


@frozen
class Querying(Settings):
    """How a recipe is written as SQL."""

    dialect: Dialect = setting("duckdb", "SQL dialect", "The database that will run the query.")
    sql_table: str = setting("input", "Table name", "The table that the query reads, such as sales or shop.sales.")
