"""List the candidates, most promising first."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations

from tabstudio.features.base import InputType, ordered_types_of
from tabstudio.features.formulas import Feature, Operand
from tabstudio.features.operators import OPERATORS
from tabstudio.features.values import Values
from tabstudio.table.columns import Column

FEW_VALUES = 100
MAX_PAIRED = 200  # operands that are tried in pairs
UNPAIRED_PRIORITY = 0.05  # an operand on its own ranks as if it had a partner of this priority


def input_types_of(column: Column, values: Values) -> set[InputType]:
    """What operators may take the column for. A number with few values, or a much repeated code, is a label too."""
    row_count = len(values.series)
    value_count = len(values.distinct)
    is_repeated_code = column.type.is_identifier and value_count <= 0.8 * row_count
    if column.is_label or is_repeated_code:
        return {"any", "label"}
    if not column.is_ordered:
        return set()
    input_types: set[InputType] = {"any", *ordered_types_of(column)}
    if value_count <= min(FEW_VALUES, row_count / 4) or value_count <= row_count / 12:
        input_types.add("label")
    return input_types


def expand(
    input_types: dict[Operand, set[InputType]],
    priorities: dict[Operand, float],
    encoded_classes: Sequence[str | None],
    budget: int,
    required: Sequence[Feature] = (),
) -> list[Feature]:
    """Every operator on every operand and pair, up to `budget`. With `required`, on those that have one of them."""
    operand_sets = _operand_sets(list(input_types), priorities)
    if required:
        required_set = set(required)
        operand_sets = [operands for operands in operand_sets if required_set.intersection(operands)]
    candidates = (
        feature for operands in operand_sets for feature in _features_of(operands, input_types, encoded_classes)
    )
    return list(islice(candidates, budget))


def _operand_sets(operands: list[Operand], priorities: dict[Operand, float]) -> list[tuple[Operand, ...]]:
    """Single operands and pairs, by the product of their priorities. A pair keeps the order of `operands`."""

    def priority(chosen: tuple[Operand, ...]) -> float:
        partner = priorities[chosen[1]] if len(chosen) == 2 else UNPAIRED_PRIORITY
        return priorities[chosen[0]] * partner

    positions = {operand: position for position, operand in enumerate(operands)}
    strongest = sorted(operands, key=priorities.__getitem__, reverse=True)[:MAX_PAIRED]
    singles = [(operand,) for operand in operands]
    pairs = [tuple(sorted(pair, key=positions.__getitem__)) for pair in combinations(strongest, 2)]
    return sorted([*singles, *pairs], key=priority, reverse=True)


def _features_of(
    operands: tuple[Operand, ...], input_types: dict[Operand, set[InputType]], encoded_classes: Sequence[str | None]
) -> Iterator[Feature]:
    """Every operator that can take exactly these operands."""
    # A group's statistic of earlier values would hold later ones. And the last digit of a running mean depends on the
    # order in which a database adds, so it must not decide a step.
    looks_back = any(isinstance(operand, Feature) and operand.timeline for operand in operands)
    for operator in OPERATORS.values():
        if len(operator.inputs) != len(operands) or (looks_back and (operator.statistic or operator.is_stepped)):
            continue
        orders = [operands] if operator.symmetric else permutations(operands)
        labels = encoded_classes if operator.uses_target else [None]
        for inputs in orders:
            if all(needed in input_types[operand] for needed, operand in zip(operator.inputs, inputs)):
                yield from (Feature(operator.name, inputs, label) for label in labels)
