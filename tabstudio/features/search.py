"""A feature search from start to end, after OpenFE (Zhang and others, ICML 2023)."""

from dataclasses import dataclass, replace

from tabstudio.errors import InputError
from tabstudio.features.applying import widen_training
from tabstudio.features.attribution import attribute, rank_features, without_duplicates
from tabstudio.features.confirmation import confirm, confirm_own
from tabstudio.features.describing import describe_feature, describe_search
from tabstudio.features.finalists import find_finalists
from tabstudio.features.findings import Findings, SearchRound
from tabstudio.features.formulas import Feature
from tabstudio.features.history import History
from tabstudio.features.leaks import find_leak
from tabstudio.features.recipe import Recipe
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.settings import Searching
from tabstudio.features.training_set import TrainingSet
from tabstudio.progress import Progress, part, silent
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Search:
    """The result of a search."""

    findings: Findings
    recipe: Recipe  # of the kept features
    table: Table  # the input with the kept features; target encodings are out of fold
    offered: Recipe  # of every ranked feature, in the order of `findings.ranked`


def search_features(
    table: Table,
    target: str,
    settings: Searching | None = None,
    *,
    history: History | None = None,
    progress: Progress = silent,
) -> Search:
    """Find up to `settings.top` new columns that help LightGBM predict `target`.

    `history` is for a task whose table is a sample of a longer one.

    >>> search = ts.search_features(orders, "total", ts.Searching(top=1, depth=1))
    >>> search.table.names[-1]
    'quantity * price'
    >>> search.findings.after < search.findings.before
    True
    """
    settings = settings or Searching()
    progress(0, "Fitting the base model")
    rows = SearchRows(table, target, settings, history)
    finalists, funnel = find_finalists(rows, part(progress, 0.15, 0.55))

    progress(0.55, "Ranking the finalists")
    values = without_duplicates(rows, rows.compute(finalists))
    if values:
        funnel.append(SearchRound("Ranked beside the original columns", len(values)))
    credits = rank_features(rows, values)

    progress(0.75, "Checking on held-out rows")
    confirmation = confirm(rows, {feature: values[feature] for feature in credits}, settings.top)
    funnel.append(SearchRound("Kept", len(confirmation.kept)))

    features = [*confirmation.kept, *(feature for feature in credits if feature not in confirmation.kept)]
    ranked = [describe_feature(rows, confirmation, feature, values[feature], credits[feature]) for feature in features]
    findings = describe_search(rows, confirmation, ranked, funnel)
    leak = find_leak(rows)
    if leak:
        findings = replace(findings, leaks=leak.columns, warnings=[leak.warning])
    return _with_recipes(table, features, findings, settings, history)


def try_feature(
    table: Table, target: str, feature: Feature, settings: Searching | None = None, history: History | None = None
) -> Search:
    """Score one feature of the analyst's own, as the search would."""
    settings = settings or Searching()
    rows = SearchRows(table, target, settings, history)
    if feature.operation.of_earlier_rows:
        feature = _among_candidates(feature, rows)
    else:
        _check_inputs(feature, rows)
    if feature.operation.uses_target and rows.problem.classes:
        feature = replace(feature, label=rows.problem.classes[-1])
    values = rows.compute([feature])
    confirmation = confirm_own(rows, feature, values[feature])
    credit = attribute(rows, values)[feature]
    ranked = describe_feature(rows, confirmation, feature, values[feature], credit)
    findings = describe_search(rows, confirmation, [ranked], funnel=[])
    return _with_recipes(table, [feature], findings, settings, history)


def _among_candidates(feature: Feature, rows: SearchRows) -> Feature:
    """The feature of earlier rows, along the search's own entity and time."""
    for candidate in rows.of_earlier_rows:
        if (candidate.operator, candidate.inputs) == (feature.operator, feature.inputs):
            return candidate
    raise InputError(
        f'"{feature.operator}" cannot be tried here. It needs earlier rows to be in use, a time of the right kind, '
        "and a varying column of numbers or of a few labels, other than the entity and the time."
    )


def _check_inputs(feature: Feature, rows: SearchRows) -> None:
    for name, needed in zip(feature.inputs, feature.operation.inputs):
        input_types = rows.input_types.get(str(name), set())
        if input_types:
            input_types = input_types | {"label"}  # an analyst may group by a column that the search would not
        if needed not in input_types:
            raise InputError(
                f'"{feature.operator}" cannot take "{name}". It needs a varying {needed} column other than the target.'
            )


def _with_recipes(
    table: Table, features: list[Feature], findings: Findings, settings: Searching, history: History | None
) -> Search:
    """Learn the features of `findings.ranked` again, this time from all of `table`."""
    training = TrainingSet.for_features(table, findings.target, features, settings, history)
    offered = Recipe.learn(features, training, table.columns, findings.target).with_labels_of(table)
    names = list(offered.features)
    recipe = offered.only([names[position] for position in findings.kept_positions])
    return Search(findings, recipe, widen_training(table, recipe, settings, history), offered)
