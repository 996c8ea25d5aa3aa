"""Tasks that search for features, or apply a recipe."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated

from tabstudio.features.applying import gather_history, history_of, widen, widen_batches
from tabstudio.features.findings import Findings
from tabstudio.features.formulas import Feature
from tabstudio.features.history import History
from tabstudio.features.recipe import Recipe, load_recipe
from tabstudio.features.settings import Querying, Searching
from tabstudio.features.sql import to_sql
from tabstudio.features.sql.query import table_name
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.loading import LoadedTable
from tabstudio.storage import formats
from tabstudio.storage.replacing import write_text
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context, MakesRows, OptionalInput, TableTask, out_setting, required, table_output
from tabstudio.tasks.inputs import TableFile
from tabstudio.tasks.paths import Reads, Writes
from tabstudio.tasks.results import Document, RowsResult
from tabstudio.tasks.splitting import split_remarks, with_timeline
from tabstudio.wording import counted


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
        return widen_batches(loaded, recipe, self.settings)

    def widened_table(self, recipe: Recipe) -> Iterator[Table]:
        """`widen`, for a caller that does not have the table open."""
        with self.table.open() as loaded:
            yield from self.widen(loaded, recipe)

    def _prepare(self, context: Context[FoundFeatures]) -> tuple[Table, Searching, History | None]:
        """The rows to learn from, the settings with their entity and time, and the history behind a sample."""
        table, loaded = context.learning_rows(self.table), context.open(self.table)
        history = history_of(loaded) if loaded.schema.sampling_note else None
        return table, with_timeline(self.settings, table), history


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
    querying: Querying = Querying()

    def rows_made(self, size: int | None) -> int | None:
        return size

    def check(self) -> None:
        super().check()
        table_name(self.querying.sql_table)

    def run(self, context: Context[FoundFeatures]) -> None:
        from tabstudio.features.search import search_features

        table, settings, history = self._prepare(context)
        context.say(*split_remarks(table, self.target, settings.split))
        search = search_features(table, self.target, settings, history=history, progress=context.progress)
        context.result.offered, context.result.findings = search.offered, search.findings
        if self.recipe:
            search.recipe.save(self.recipe)
        if self.sql:
            write_text(self.sql, to_sql(search.recipe, self.querying.sql_table, self.querying.dialect))

    def show(self, context: Context[FoundFeatures]) -> None:
        findings, recipe = context.result.findings, context.result.recipe(context.result.kept)
        self.export(context, self.widen(context.open(self.table), recipe))
        context.say(*findings.warnings, *findings.notes, findings.verdict, *(f"  {name}" for name in recipe.features))
        if self.recipe or self.sql:
            context.say(*recipe.cautions)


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
        table, settings, history = self._prepare(context)
        search = try_feature(table, self.target, feature, settings, history)
        context.result.offered, context.result.findings = search.offered, search.findings


@frozen_by_keyword
class Transform(TableTask[RowsResult], MakesRows[RowsResult]):
    """Add a recipe's features to rows that it has not seen."""

    title, result_class, is_quick = "Adding features", RowsResult, True
    recipe: Annotated[Path, Reads()] = required("Recipe", "The recipe's file.")
    history: OptionalInput = setting(
        None, "History", "Earlier rows, for a recipe that looks back. Without it, only the rows of FILE are used."
    )

    def rows_made(self, size: int | None) -> int | None:
        return size

    def run(self, context: Context[RowsResult]) -> None:
        recipe = load_recipe(self.recipe)
        loaded = context.open(self.table, recipe.columns)
        history = self._history(context, recipe, loaded)
        self.write_rows(context, (widen(batch, recipe, history) for batch in loaded.batches()))

    def _history(self, context: Context[RowsResult], recipe: Recipe, loaded: LoadedTable) -> History:
        """The rows to look back in, and a word on which they are."""
        earlier = None
        if recipe.timeline and self.history:
            file, _ = self.table.as_file()
            earlier = context.resources.enter_context(TableFile(self.history, file.reading).open(recipe.columns))
        history, counted_twice = gather_history(recipe, loaded.batches(), earlier.batches() if earlier else None)
        if self.history and not recipe.timeline:
            context.say("No feature of this recipe looks at earlier rows, so the history was not read.")
        elif recipe.timeline and not self.history:
            context.say(
                f"Features of earlier rows{recipe.timeline.whose} were computed from these rows alone. If there were "
                "rows before them, pass those too. (--history)"
            )
        elif counted_twice:
            context.say(
                f"{counted(counted_twice, 'row')} of the table also stand in the history, and count twice. If they are "
                "the same events, take them out of the history."
            )
        return history
