"""List the candidates, most promising first."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations

from tabstudio.features.formulas import Feature
from tabstudio.features.operators import OPERATORS
from tabstudio.features.values import Values
from tabstudio.table.columns import Column

FEW_VALUES = 100


def roles(column: Column, values: Values) -> set[str]:
    """What operators may take the column for. A number with few values, or a much repeated code, is a label too."""
    distinct = len(values.groups[1])
    repeats = distinct <= min(FEW_VALUES, len(values.series) / 4) or distinct <= len(values.series) / 12
    if column.is_label or (column.kind == "identifier" and distinct <= 0.8 * len(values.series)):
        return {"any", "label"}
    if not column.is_ordered:
        return set()
    return {"any", "time" if column.is_time else "number"} | ({"label"} if repeats else set())


def _applied(
    parts: Sequence[Feature | str], kinds: dict[Feature | str, set[str]], classes: Sequence[str | None]
) -> Iterator[Feature]:
    for op in OPERATORS.values():
        for inputs in [tuple(parts)] if op.symmetric else permutations(parts):
            if len(op.inputs) == len(inputs) and all(need in kinds[part] for need, part in zip(op.inputs, inputs)):
                yield from (Feature(op.name, inputs, label) for label in (classes if op.uses_target else [None]))


def expand(
    kinds: dict[Feature | str, set[str]],
    promise: dict[Feature | str, float],
    classes: Sequence[str | None],
    budget: int,
    new: Sequence[Feature] = (),
) -> list[Feature]:
    """Every operator on every input and pair, or with `new`, on those that include one of them."""
    groups = [*combinations(kinds, 1), *combinations(sorted(kinds, key=lambda part: -promise[part])[:200], 2)]
    place = {part: number for number, part in enumerate(kinds)}
    groups = [tuple(sorted(group, key=place.__getitem__)) for group in groups if not new or set(group) & set(new)]
    groups.sort(key=lambda group: -promise[group[0]] * (promise[group[1]] if group[1:] else 0.05))
    return list(islice((feature for group in groups for feature in _applied(group, kinds, classes)), budget))
