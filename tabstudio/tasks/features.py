"""Tasks that search for features, or apply a recipe."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated

from tabstudio.features.findings import Findings
from tabstudio.features.formulas import Feature
from tabstudio.features.recipe import Recipe, load_recipe, transform, widen_batches, widen_training
from tabstudio.features.settings import Searching
from tabstudio.features.sql import to_sql
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.loading import LoadedTable
from tabstudio.storage import formats
from tabstudio.storage.replacing import write_text
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context, MakesRows, TableTask, out_setting, required, table_output
from tabstudio.tasks.paths import Reads, Writes
from tabstudio.tasks.results import Document, RowsResult


class FoundFeatures(RowsResult):
    """The ranked features. The widened table is not kept, as it depends on which of them are chosen."""

    findings = Document(formats.SEARCH_FINDINGS, Findings)
    offered = Document(formats.RECIPE, Recipe)  # of every ranked feature

    @property
    def summary(self) -> str:
        """What the kept features gain."""
        return self.findings.verdict

    @property
    def kept(self) -> set[int]:
        """The places of the features that the search recommends."""
        return set(self.findings.kept_positions)

    def recipe(self, places: Collection[int]) -> Recipe:
        """Of the features at these places in the ranking."""
        offered = self.offered
        return offered.only([name for place, name in enumerate(offered.features) if place in places])


@frozen_by_keyword
class FeatureTask(TableTask[FoundFeatures]):
    """A task that judges features by how much they help to predict `target`."""

    result_class = FoundFeatures
    target: str = required("Target", "The column to predict.")
    settings: Searching = Searching()

    def widen(self, loaded: LoadedTable, recipe: Recipe) -> Iterator[Table]:
        """Every row with the recipe's features. Target encodings are out of fold."""
        return widen_batches(loaded, recipe, widen_training(loaded.learning_rows(), recipe, self.settings))

    def widened_table(self, recipe: Recipe) -> Iterator[Table]:
        """`widen`, for a caller that does not have the table open."""
        with self.table.open() as loaded:
            yield from self.widen(loaded, recipe)


@frozen_by_keyword
class SearchFeatures(FeatureTask, MakesRows[FoundFeatures]):
    """Expand the columns into candidates, and keep the few that help on held-out rows."""

    title, can_use_cluster = "Searching for features", True
    learns_from_a_sample = True
    recipe: Annotated[Path | None, Writes("recipe.json", holds_real_values=True)] = setting(
        None, "Recipe", "Where to save the recipe."
    )
    sql: Annotated[Path | None, Writes(holds_real_values=True)] = setting(None, "SQL", "Where to save it as SQL.")
    out: Annotated[Path | None, table_output("widened.csv")] = out_setting()

    def run(self, context: Context[FoundFeatures]) -> None:
        from tabstudio.features.search import search_features

        search = search_features(
            context.learning_rows(self.table), self.target, self.settings, progress=context.progress
        )
        context.result.offered, context.result.findings = search.offered, search.findings
        if self.recipe:
            search.recipe.save(self.recipe)
        if self.sql:
            write_text(self.sql, to_sql(search.recipe))

    def show(self, context: Context[FoundFeatures]) -> None:
        findings, recipe = context.result.findings, context.result.recipe(context.result.kept)
        self.export(context, self.widen(context.open(self.table), recipe))
        context.say(*findings.warnings, *findings.notes, findings.verdict, *(f"  {name}" for name in recipe.features))


@frozen_by_keyword
class TryFeature(FeatureTask):
    """Score one feature of the analyst's own, as the search would."""

    title, is_quick = "Scoring your feature", True
    operator: str
    columns: tuple[str, ...]  # that the operator takes

    def run(self, context: Context[FoundFeatures]) -> None:
        from tabstudio.features.search import try_feature

        context.progress(0, self.title)
        feature = Feature(self.operator, self.columns)
        search = try_feature(context.learning_rows(self.table), self.target, feature, self.settings)
        context.result.offered, context.result.findings = search.offered, search.findings


@frozen_by_keyword
class Transform(TableTask[RowsResult], MakesRows[RowsResult]):
    """Add a recipe's features to rows that it has not seen."""

    title, result_class, is_quick = "Adding features", RowsResult, True
    recipe: Annotated[Path, Reads()] = required("Recipe", "The recipe's file.")

    def run(self, context: Context[RowsResult]) -> None:
        recipe = load_recipe(self.recipe)
        batches = context.open(self.table, recipe.columns).batches()
        self.write_rows(context, (transform(batch, recipe) for batch in batches))
