"""Recognising how a column's cells are written."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from tabstudio.errors import Ambiguous
from tabstudio.table.kinds.survey import Survey
from tabstudio.table.spelling import Spelling
from tabstudio.wording import counted


@dataclass(frozen=True)
class Notation(ABC):
    """A notation that a column's cells are written in, such as numbers, and the variants of it that fit them all."""

    variants: ClassVar[tuple[str, ...]] = ("",)
    option: ClassVar[str | None] = None  # the field of Reading and of Spelling that chooses among the variants
    doubt: ClassVar[str] = ""  # completes "could ...", if two variants fit
    what: ClassVar[str] = "value"  # that a cell is, if it fits

    survey: Survey
    fitting: tuple[str, ...]
    example: str | None = None  # a cell on which the fitting variants disagree

    @classmethod
    def recognise(cls, survey: Survey, is_forced: bool) -> Self | None:
        """The variants that read every cell. If the analyst chose the kind, those that read the most."""
        variants = [variant for variant in cls.variants if is_forced or survey.may_fit(cls.value_sql(variant))]
        failures = {variant: survey.failures(cls.value_sql(variant))[0] for variant in variants}
        allowed = min(failures.values()) if is_forced else 0
        fitting = tuple(variant for variant, count in failures.items() if count == allowed)
        if len(fitting) < 2:
            return cls(survey, fitting) if fitting else None
        (example,) = survey.ask("min(v)", where=f"({cls.value_sql(fitting[0])}) != ({cls.value_sql(fitting[1])})")
        return cls(survey, fitting, example)

    @classmethod
    @abstractmethod
    def value_sql(cls, variant: str) -> str:
        """The value of a survey's cell, or NULL if this variant cannot read it."""

    @abstractmethod
    def describe(self, variant: str) -> tuple[str, Spelling]:
        """The name of the column's kind, and its spelling."""

    def decide(self, preferred: Sequence[str | None]) -> tuple[str, Spelling]:
        """Describe the column in the first preferred variant that fits, and note the cells that become blanks."""
        survey = self.survey
        variant = next((variant for variant in preferred if variant in self.fitting), None)
        if variant is None and self.example and self.option:
            raise Ambiguous(f'"{survey.name}" could {self.doubt} ({self.example}).', self.option, self.variants)
        variant = variant or self.fitting[0]
        blanks, word = survey.ask("sum(n)", "mode(v)", where="blank")
        if blanks:
            survey.note(f'Read {counted(blanks, "cell")} such as "{word}" as blank')
        self.note_lost(*survey.failures(self.value_sql(variant)))
        return self.describe(variant)

    def note_lost(self, count: int | None, stray: str | None) -> None:
        """Say that so many cells become blanks, if any do."""
        if count:
            example, kind = f' such as "{stray}"', self.survey.wish.kind or self.what
            self.survey.note(f"Read {counted(count, 'cell')}{example} as blank, being no {kind},", None, example)
