"""One task for each thing that a user asks for. The command line and the app both build these, and nothing else."""

import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Listing:
    """What is known of a task without importing it, so that `--help` is quick."""

    path: str  # of its class
    about: str | None = None  # a task with this line of help is a command
    command: str | None = None  # another task's, which stands for this one where its FILE `suits`

    def load(self) -> Any:
        """The subclass of Task."""
        return pkgutil.resolve_name(self.path)

    def lists(self, task_class: type) -> bool:
        """Whether it is this very class."""
        return self.path == f"{task_class.__module__}:{task_class.__name__}"


def _task(path: str, about: str | None = None, command: str | None = None) -> Listing:
    return Listing(f"{__name__}.{path}", about, command)


# By the name of the command. Runs are stored under these names.
TASKS = {
    "inspect": _task("tables:Inspect", "Show how a file is read, and each column's profile."),
    "describe": _task("tables:Describe", "Draft column descriptions with a language model."),
    "pretrain": _task("training:Pretrain", "Train the masked model on a table."),
    "explore": _task("training:PretrainAndExplore"),
    "together": _task("training:PretrainTogether", "Pretrain one base on several tables, for `pretrain --start`."),
    "finetune": _task("training:Finetune", "Turn a model towards one column."),
    "evaluate": _task("evaluating:Evaluate", "Score the model on held-out rows, beside LightGBM."),
    "predict": _task("predicting:Predict", "Predict a column, and rank, flag or explain the rows."),
    "whatif": _task("what_if:WhatIf", "Change a column in a group of rows, and predict before and after."),
    "impute": _task("filling:Impute", "Fill the blanks."),
    "surprises": _task("filling:FindSurprises", "List the least likely cells."),
    "relations": _task("relations:MeasureRelations", "Show which columns explain which."),
    "features": _task("features:SearchFeatures", "Search for features that help to predict a column."),
    "try feature": _task("features:TryFeature"),
    "transform": _task("features:Transform", "Add a recipe's features to new rows."),
    "rules": _task("rules:FindRules", "Find the rules that a table obeys."),
    "validate": _task("rules:Validate", "Check a table against rules; exit 1 if one is broken."),
    "synth": _task("synthesizing:Synthesize", "Make a synthetic table or database that obeys the real one's rules."),
    "synth database": _task("synthesizing_databases:SynthesizeDatabase", command="synth"),
    "links": _task("databases:ShowLinks", "Show a database's keys, links and lookups."),
    "widen": _task("databases:Widen", "Give a database's --table the columns of its parents and sums of its children."),
    "draft schema": _task("inventing:DraftSchema"),
    "invent": _task("inventing:Invent", "Make up a table from a description alone."),
}
