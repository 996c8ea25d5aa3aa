"""From a model's sketch to a schema. Rules and tendencies are those that its sample rows show."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.invention import naming
from tabstudio.invention.field import Field
from tabstudio.invention.outline import Outline
from tabstudio.invention.samples import label_of, numbers_in, sampled_field
from tabstudio.rules.base import Rule
from tabstudio.rules.blanks import BlankWhen
from tabstudio.rules.dates import Duration
from tabstudio.rules.steps import Resolution, nearest_multiples

_USUAL_GAPS = {"days": "1 to 30", "hours": "1 to 3", "minutes": "10 to 120"}  # where the samples give none
_CLEAR_TREND = 0.85  # as a rank correlation, or as a share of the variance
_STILL_OPEN = (
    "open",
    "new",
    "pending",
    "in progress",
    "ongoing",
    "active",
    "assigned",
    "on hold",
    "scheduled",
    "unpaid",
    "in transit",
)
_MANY_LABELS = 4  # in the sample rows


@dataclass(frozen=True)
class Sketch:
    """The model's answers as it gave them."""

    names: list[str]
    samples: dict[str, list[str]]  # the cells of the sample rows, by column
    ranges: dict[str, str] = dataclasses.field(default_factory=dict)  # such as "2 to 180", by column

    def field(self, name: str) -> Field | None:
        """As its samples and its range have it."""
        return sampled_field(name, self.samples.get(name, []), self.ranges.get(name, ""))

    @property
    def quantities(self) -> list[str]:
        """The columns whose samples are numbers or times of day."""
        fields = map(self.field, self.samples)
        return [field.name for field in fields if field and field.column.is_ordered and not field.column.is_time]


@dataclass(frozen=True)
class _Change:
    """More that a schema could say, with the fields that must change for it."""

    fields: tuple[Field, ...] = ()
    rule: str | Rule | None = None
    tendency: str = ""

    def made_in(self, outline: Outline) -> Outline:
        """The schema as it was, if the change does not fit it."""
        by_name = {field.name: field for field in (*outline.fields, *self.fields)}
        tendencies = (*outline.tendencies, self.tendency) if self.tendency else outline.tendencies
        changed = replace(outline, fields=tuple(by_name.values()), tendencies=tendencies).with_rule(self.rule)
        try:
            changed.checked_rules()
        except InputError:
            return outline
        return changed


def _fields(sketch: Sketch) -> Iterator[Field]:
    """Without those that repeat another."""
    later_times = {span.end for span in naming.spans(sketch.names)}
    seen: list[list[str]] = []
    for name in sketch.names:
        cells = sketch.samples.get(name, [])
        if field := naming.settled_field(name, is_first=name == sketch.names[0]):
            yield field
        elif name in later_times:
            yield Field(name, "time of day", values="00:00 to 23:59")
        elif cells and not any(np.mean(np.equal(cells, other)) > 0.6 for other in seen):
            seen.append(cells)
            yield from filter(None, [sketch.field(name)])


def _computed(field: Field) -> Field:
    return replace(field, values="", typical="")


def _months(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    for field in outline.fields:
        if field.column.is_time and naming.ends_with("month", field.name):
            yield _Change(rule=Resolution(column=field.name, unit="month"))


def _spans(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    """An end follows its start, and a length of time beside them is the time between."""
    fields = {field.name: field for field in outline.fields}
    for span in naming.spans(sketch.names):
        length = sketch.field(span.length)
        is_usable = length is not None and length.column.is_number and length.bounds[0] >= 0
        gap = length.values if length and is_usable else _USUAL_GAPS[span.unit]
        end = fields[span.end]
        end = replace(end, values="" if end.column.is_time else end.values, skew="right")
        yield _Change((end,), tendency=f"{span.end} is {gap} {span.unit} after {span.start}")
        if length and is_usable and span.length in fields:
            is_exact = length.kind == "number"
            rule = Duration(column=length.name, start=span.start, end=span.end, unit=span.unit, exact=is_exact)
            yield _Change((_computed(length),), rule)


def _numbers(outline: Outline, sketch: Sketch) -> dict[Field, np.ndarray]:
    """The samples of each column of numbers that is drawn for itself."""
    drawn = (field for field in outline.fields if field.column.is_number and field.name not in outline.computed_from)
    return {field: numbers_in(sketch.samples[field.name]) for field in drawn}


def _formulas(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    """A model's arithmetic slips, so half of the rows will do."""
    for (first, a), (second, b), (result, c) in combinations(_numbers(outline, sketch).items(), 3):
        for sign, computed in (("*", a * b), ("+", a + b), ("-", a - b)):
            if np.mean(np.isclose(computed, c, rtol=0.005) & (a != c) & (b != c)) >= 0.5:
                kind = "number" if "number" in (first.kind, second.kind) else result.kind
                fields = (replace(_computed(result), kind=kind),)
                yield _Change(fields, f"{result.name} = {first.name} {sign} {second.name}")


def _trends(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    """Each number rises with the first earlier one that it clearly follows."""
    numbers = list(_numbers(outline, sketch).items())
    for place, (field, values) in enumerate(numbers):
        for source, others in numbers[:place]:
            if pd.Series(values).corr(pd.Series(others), "spearman") >= _CLEAR_TREND:
                yield _Change(tendency=f"{field.name} rises strongly with {source.name}")
                break


def _orders(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    """Between numbers of one unit whose ranges overlap, as clicks and views do."""
    for (lower, lows), (upper, highs) in permutations(_numbers(outline, sketch).items(), 2):
        shares_a_unit = lower.name.split("_")[-1] == upper.name.split("_")[-1]
        if shares_a_unit and (lows < highs).all() and lower.bounds[1] > upper.bounds[0]:
            yield _Change(rule=f"{lower.name} <= {upper.name}")


def _unfinished(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    """What is still open has no date of its ending."""
    statuses = [field for field in outline.fields if field.kind == "label" and naming.ends_with("status", field.name)]
    for status, field in product(statuses[:1], outline.fields):
        still_open = tuple(label for label in status.labels if label.lower() in _STILL_OPEN)
        if field.column.is_time and naming.is_an_ending(field.name) and 0 < len(still_open) < len(status.labels):
            yield _Change(rule=BlankWhen(column=field.name, source=status.name, values=still_open))


def _levels(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    """A number depends on the first label that accounts for it in the samples, as a score does on a grade."""
    for field, values in _numbers(outline, sketch).items():
        if any(tendency.column == field.name for tendency in outline.stated_tendencies):
            continue
        for source in (other for other in outline.fields if other.kind == "label"):
            groups = pd.Series(values).groupby(pd.Series(map(label_of, sketch.samples[source.name])))
            explained = groups.transform("mean").var() / pd.Series(values).var()
            if groups.ngroups <= _MANY_LABELS and explained >= _CLEAR_TREND:
                medians = groups.median().dropna()
                typical = nearest_multiples(medians.to_numpy(), float(field.step))
                cases = "; ".join(f"{label} = {value:.12g}" for label, value in zip(medians.index, typical))
                yield _Change(tendency=f"{field.name} depends on {source.name}: {cases}")
                break


def _cases(field: Field, source: Field, pairs: set[tuple[str, str]]) -> _Change:
    allowed = {label: [own for own in field.labels if (label, own) in pairs] for label in source.labels}
    cases = "; ".join(f"{label} = {', '.join(labels)}" for label, labels in allowed.items() if labels)
    return _Change(tendency=f"{field.name} depends on {source.name}: {cases}")


def _label_pairs(outline: Outline, sketch: Sketch) -> Iterator[_Change]:
    """A make keeps the models that it has in the samples. Where two columns list places, a row goes to another.

    In so few rows, any two columns of many labels seem to go together, so their names must say so too.
    """
    for source, field in combinations((field for field in outline.fields if field.kind == "label"), 2):
        pairs = {(label_of(a), label_of(b)) for a, b in zip(sketch.samples[source.name], sketch.samples[field.name])}
        if len(set(source.labels) & set(field.labels)) > 1 and all(a != b for a, b in pairs):
            yield _cases(field, source, set(permutations({*source.labels, *field.labels}, 2)))
        elif naming.belongs_to(field.name, source.name) or naming.belongs_to(source.name, field.name):
            yield _cases(field, source, pairs)


def outline_of(about: str, sketch: Sketch) -> Outline:
    """A valid schema, whatever the model wrote."""
    outline = Outline(about, tuple(_fields(sketch)) or (Field("id", "identifier"),))
    for changes in (_months, _spans, _formulas, _trends, _orders, _levels, _label_pairs, _unfinished):
        for change in changes(outline, sketch):
            outline = change.made_in(outline)
    return outline
