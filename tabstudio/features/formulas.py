"""A feature as a tree of operators."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tabstudio.features.base import Operator
from tabstudio.features.operators import band_operator, operator_named


@dataclass(frozen=True)
class Timeline:
    """The columns that say whose a row is, and when. With no entity, the whole table is one history."""

    entity: tuple[str, ...]  # several if it takes a store and a product, say
    time: str

    @property
    def columns(self) -> list[str]:
        """Their names."""
        return [*self.entity, self.time]

    @property
    def whose(self) -> str:
        """Words to follow "rows"."""
        return " with the same " + " and ".join(f'"{name}"' for name in self.entity) if self.entity else ""


@dataclass(frozen=True)
class Feature:
    """The name of an operator, and the columns or other features that it is applied to."""

    operator: str
    inputs: tuple["Feature | str", ...]
    label: str | None = None  # the class that a target encoding or a share counts
    over: Timeline | None = None  # for an operator over earlier rows, whose inputs are columns
    width: float | None = None  # of a band

    @property
    def operation(self) -> Operator:
        """The operator itself."""
        return band_operator(self.width) if self.width else operator_named(self.operator)

    def __str__(self) -> str:
        formula = self._formula()
        has_outer_brackets = self.operation.formula.startswith("(")
        return formula[1:-1] if has_outer_brackets else formula

    def _formula(self) -> str:
        operands = [operand if isinstance(operand, str) else operand._formula() for operand in self.inputs]
        formula = self.operation.formula.format(*operands, **self._timeline_words("by"))
        return formula if self.label is None else f"{formula} for {self.label}"

    @property
    def sentence(self) -> str:
        """The formula in words."""
        return self._in_words(self.operation.sentence)

    def _clause(self) -> str:
        """The sentence as it reads inside another."""
        template = self.operation.sentence
        return f"({self._in_words(template[0].lower() + template[1:])})"

    def _in_words(self, template: str) -> str:
        operands = [operand if isinstance(operand, str) else operand._clause() for operand in self.inputs]
        words = template.format(*operands, **self._timeline_words("with the same"))
        return words if self.label is None else f"{words}, counting the class {self.label}"

    def _timeline_words(self, preposition: str) -> dict[str, str]:
        if not self.over:
            return {}
        entity = " and ".join(self.over.entity)
        return {"time": self.over.time, "by": f" {preposition} {entity}" if entity else ""}

    def steps(self) -> Iterator["Feature"]:
        """Every feature within this one, inner ones first."""
        for operand in self.inputs:
            if isinstance(operand, Feature):
                yield from operand.steps()
        yield self

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it is computed from."""
        return columns_of([self])

    @property
    def timeline(self) -> Timeline | None:
        """Along which it looks back, if any of its steps does."""
        return next((step.over for step in self.steps() if step.over), None)


Operand = Feature | str  # a feature, or the name of a column


def steps_of(features: Iterable[Feature]) -> list[Feature]:
    """The features and those within them, each once and after those that it is computed from."""
    return list(dict.fromkeys(step for feature in features for step in feature.steps()))


def columns_of(features: Iterable[Feature]) -> list[str]:
    """The names of the columns that the features are computed from, each once."""
    operands: list[Operand] = []
    for step in steps_of(features):
        operands += [*step.inputs, *(step.over.columns if step.over else [])]
    return list(dict.fromkeys(operand for operand in operands if isinstance(operand, str)))
