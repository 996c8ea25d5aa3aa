"""Settings of a feature search."""

from typing import Literal

from tabstudio.settings import Settings, frozen, seed_setting, setting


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
