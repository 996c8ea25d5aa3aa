"""The kinds whose values are text: labels, yes/no, free text and identifiers."""

from collections.abc import Sequence
from typing import ClassVar, Self

import pandas as pd
import pyarrow as pa

from tabstudio.table import sql
from tabstudio.table.kinds.base import Kind
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.kinds.numbers import Numbers, digits_sql, missing_number_sql
from tabstudio.table.kinds.survey import Survey
from tabstudio.table.kinds.times import TIME_PATTERN
from tabstudio.table.spelling import Spelling
from tabstudio.table.sql import literal
from tabstudio.wording import counted

_NEAR_MISSES = {"numbers": r"[-+($€£]*\d[\d.,]*[%)€]?", "dates": TIME_PATTERN}
_MAX_MERGED = 5_000


def _text_sql(cell: str, exact_text: bool) -> str:
    """Trimmed, and without the apostrophe that guards a formula, as a spreadsheet reads it."""
    if exact_text:
        return f"nullif({cell}, '')"
    return rf"regexp_replace({sql.trimmed(cell)}, '^''([-+=@].)', '\1')"


class Words(Notation):
    """Any cell at all. A column is read so if no other notation fits."""

    @classmethod
    def recognise(cls, survey: Survey, is_forced: bool) -> Self:
        return cls(survey, cls.variants)

    @classmethod
    def value_sql(cls, variant: str) -> str:
        return "v"

    def decide(self, preferred: Sequence[str | None]) -> tuple[str, Spelling]:
        """No cell becomes a blank, not even NA."""
        return self.describe("")

    def describe(self, variant: str) -> tuple[str, Spelling]:
        """The kind follows from how many cells differ and how many words they have."""
        survey = self.survey
        value = _text_sql("raw", survey.exact_text)
        *figures, tidied = survey.ask(
            "sum(n)",
            f"count(DISTINCT {value if survey.exact_text else f'lower({value})'})",
            "avg(length(v) - length(replace(v, ' ', '')))",
            "avg(strlen(v))",
            f"sum(n) FILTER (raw != {value})",
            where="true",
        )
        if tidied:
            survey.note("Removed spaces around text, or an apostrophe before a formula,", "exact_text")
        kind = survey.wish.kind or self._kind(*(figure or 0 for figure in figures)).name
        merged = self._case_variants(value) if kind in (Label.name, YesNo.name) and not survey.exact_text else {}
        if merged:
            rare, usual = next(iter(merged.items()))
            example = f' such as "{rare}" with "{usual}",'
            survey.note(f"Merged labels that differ only in case,{example}", "exact_text", example)
        if survey.wish.kind is None and survey.count and not survey.has_codes:
            self._note_near_misses()
        return kind, Spelling(merged=merged)

    def _kind(self, cells: int, distinct: int, spaces: float, length: float) -> type[Kind]:
        if distinct == 2:
            return YesNo
        never_repeats = distinct == cells > 2
        if self.survey.is_named_like_an_id and (distinct > 50 or never_repeats):
            return Identifier
        if distinct > 0.6 * cells and (distinct >= 20 or (never_repeats and spaces >= 3)):
            return Identifier if spaces < 0.5 else Text
        return Text if distinct > 100 and (spaces >= 6 or length > 80) else Label

    def _case_variants(self, value: str) -> dict[str, str]:
        """Each rarer spelling of a label, with the usual one."""
        labels = f"SELECT position, {value} AS label, sum(n) AS n FROM cells WHERE {self.survey.kept} GROUP BY ALL"
        alike = "PARTITION BY position, lower(replace(label, chr(160), ' ')) ORDER BY n DESC, label"
        pairs = self.survey.rows(
            f"SELECT position, label, first(label) OVER ({alike}) AS usual FROM ({labels}) "
            "QUALIFY label != usual ORDER BY label"
        )
        return {rare: usual for rare, usual in pairs[:_MAX_MERGED]}  # noqa: C416

    def _note_near_misses(self) -> None:
        """A few stray cells keep a column from being numbers or dates. Name one."""
        for what, pattern in _NEAR_MISSES.items():
            is_stray = f"NOT blank AND NOT regexp_full_match(lower(v), {literal(pattern)})"
            strays, stray = self.survey.ask("sum(n)", "min(v)", where=is_stray)
            if not strays:
                self.survey.note(f"Kept cells as text, as no one way of writing {what} fits them all,")
            elif strays <= 0.2 * self.survey.count:
                example = f' such as "{stray}"'
                self.survey.note(f"Kept {what} as text because of {counted(strays, 'cell')}{example}", None, example)


class _HeldAsText(Kind):
    """Cells that the file wrote as numbers, such as 1.0 for a flag or an id, are held as plain digits."""

    notations: ClassVar[tuple[type[Notation], ...]] = (Words,)

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        if spelling.decimal:
            return rf"regexp_replace({digits_sql(sql.trimmed(cell), spelling.decimal)}, '^(-?\d+)\.0*$', '\1')"
        value = _text_sql(cell, exact_text)
        if not spelling.merged:
            return value
        rare = ", ".join(map(literal, spelling.merged))
        usual = ", ".join(map(literal, spelling.merged.values()))
        return f"coalesce([{usual}][list_position([{rare}], {value})], {value})"

    def missing_sql(self, cell: str, missing: tuple[str, ...], spelling: Spelling) -> str:
        return missing_number_sql(cell, missing, spelling.decimal)


class Label(_HeldAsText):
    """One of a set of names, such as a city."""

    name = "label"
    is_label = True


class YesNo(Label):
    """A label with two values, whichever they are."""

    name = "yes/no"
    notations = (Numbers, Words)

    def to_arrow(self, values: pd.Series, spelling: Spelling) -> pa.Array:
        """Flags that the file wrote as numbers are stored as numbers."""
        return super().to_arrow(pd.to_numeric(values).astype(float) if spelling.decimal else values, spelling)


class Text(_HeldAsText):
    """Free text, which models leave aside."""

    name = "text"
    is_free_text = True
    role = "text"


class Identifier(_HeldAsText):
    """A code that names a row or a thing, which models leave aside."""

    name = "identifier"
    is_identifier = True
    role = "key"
