"""The kinds whose values are text: labels, yes/no, free text and identifiers."""

import re
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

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
_MANY_NAMES = 100  # in a column, from which on two of them may differ in case alone
_MANY_SPACES = 50  # cells
_MAX_MERGED = 5_000
_MAX_LABEL_SPACES = 20  # a paragraph is no label, however often it was copied


def _text_sql(cell: str, exact_text: bool) -> str:
    """Trimmed, and without the apostrophe that guards a formula, as a spreadsheet reads it."""
    if exact_text:
        return f"nullif({cell}, '')"
    return rf"regexp_replace({sql.trimmed(cell)}, '^''([-+=@].)', '\1')"


def _may_be_namesakes(*spellings: str) -> bool:
    """Such as Lafayette and LaFayette: each is written with care, and one has a capital within a word."""
    are_careful = all(spelling[0].isupper() and not spelling.isupper() for spelling in spellings)
    return are_careful and any(re.search(r"[a-z][A-Z][a-z]", spelling) for spelling in spellings)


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
            "count(*) FILTER (n > 1)",
            r"avg(regexp_matches(v, '\d')::INT)",
            f"sum(n) FILTER (raw != {value})",
            where="true",
        )
        if tidied:
            survey.note("Removed spaces around text, or an apostrophe before a formula,", "exact_text")
        kind = survey.wish.kind or self._kind(*(figure or 0 for figure in figures)).name
        merged = self._case_variants(value) if kind in (Label.name, YesNo.name) and not survey.exact_text else {}
        if (figures[1] or 0) > _MANY_NAMES:
            merged = {rare: usual for rare, usual in merged.items() if not _may_be_namesakes(rare, usual)}
        if merged:
            rare, usual = next(iter(merged.items()))
            example = f' such as "{rare}" with "{usual}",'
            survey.note(f"Merged labels that differ only in case,{example}", "exact_text", example)
        if survey.wish.kind is None and survey.count and not survey.has_codes:
            self._note_near_misses()
        booleans = self._booleans(value, merged) if kind in (Label.name, YesNo.name) else None
        if booleans and survey.wish.spelling.booleans:  # a model knows them as its own file spelled them
            merged = self._respelled(value, survey.wish.spelling.booleans)
            booleans = survey.wish.spelling.booleans
        spaces = survey.wish.spelling.spaces
        if not survey.wish.is_inherited:
            spaces = self._spaces() if kind == Label.name and not (tidied or survey.exact_text) else None
        return kind, Spelling(merged=merged, booleans=booleans, spaces=spaces)

    def _spaces(self) -> Literal["blank", "label"] | None:
        """Many cells of spaces, where no label is padded, are meant: as its blanks, or beside those as a value."""
        survey = self.survey
        counts = survey.rows("SELECT position, sum(n) FROM cells WHERE v IS NULL AND raw != '' GROUP BY ALL")
        spaces, empty = counts[0][0] if counts else 0, survey.cells.empties.get(survey.position, 0)
        least = max(_MANY_SPACES, (survey.count + spaces + empty) / 100)
        if spaces < least or 0 < empty < least:
            return None
        if empty:
            self.survey.note("Kept cells of spaces as a label, apart from the empty cells,")
        return "label" if empty else "blank"

    def _booleans(self, value: str, merged: dict[str, str]) -> tuple[str, str] | None:
        """The column's words for true and false, if it has no others."""
        (are_booleans,) = self.survey.ask(f"bool_and(lower({value}) IN ('true', 'false'))", where="true")
        if not are_booleans:
            return None
        words = {word.lower(): word for word in self._labels(value) if word not in merged}
        return words.get("true", "true"), words.get("false", "false")

    def _respelled(self, value: str, booleans: tuple[str, str]) -> dict[str, str]:
        words = dict(zip(("true", "false"), booleans))
        return {word: words[word.lower()] for word in self._labels(value) if word not in booleans}

    def _labels(self, value: str) -> list[str]:
        return sorted(self.survey.ask(f"list(DISTINCT {value})", where="true")[0])

    def _kind(
        self, cells: int, distinct: int, spaces: float, length: float, repeated: int, with_digits: float
    ) -> type[Kind]:
        """In free text a few stock phrases repeat, and in a catalogue many different labels do.

        Of the different cells, `repeated` occur more than once, and the share `with_digits` hold a digit.
        """
        hints = self.survey.hints
        if distinct == 2:
            return YesNo
        never_repeats = distinct == cells > 2
        if hints.is_postcode:
            return Label
        if hints.is_id and (distinct > 50 or never_repeats):
            return Identifier
        is_catalogue = repeated >= 0.4 * distinct and spaces >= 0.5 and not hints.is_prose
        are_codes = spaces < 0.5 and with_digits > 0.5
        are_things = hints.is_thing and not are_codes and repeated >= max(3, 0.05 * distinct)
        if (is_catalogue or are_things) and spaces < _MAX_LABEL_SPACES:
            return Label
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


class Codes(Notation):
    """Codes that a program took for numbers, as in 10009.0, in a column that is wished to be no number."""

    @classmethod
    def recognise(cls, survey: Survey, is_forced: bool) -> Self | None:
        """Short ones such as 2.0 may be versions. Those of an earlier file are read as they were there."""
        if not survey.wish.kind:
            return None
        are_codes, has_points, longest = survey.ask(
            r"bool_and(regexp_full_match(v, '\d+(?:\.0)?'))", "bool_or(suffix(v, '.0'))", "max(strlen(v))"
        )
        were_numbers = survey.wish.spelling.decimal if survey.wish.is_inherited else longest >= len("100.0")
        return cls(survey, cls.variants) if are_codes and has_points and were_numbers else None

    @classmethod
    def value_sql(cls, variant: str) -> str:
        return "v"

    def describe(self, variant: str) -> tuple[str, Spelling]:
        self.survey.note("Read numbers as codes")
        return self.survey.wish.kind or Label.name, Spelling(decimal="point")


class _HeldAsText(Kind):
    """Cells that the file wrote as numbers, such as 1.0 for a flag or an id, are held as plain digits."""

    notations: ClassVar[tuple[type[Notation], ...]] = (Codes, Words)

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        if spelling.decimal:
            return rf"regexp_replace({digits_sql(sql.trimmed(cell), spelling.decimal)}, '^(-?\d+)\.0*$', '\1')"
        value = _text_sql(cell, exact_text)
        if spelling.spaces == "label":
            value = f"coalesce({value}, CASE WHEN {cell} != '' THEN ' ' END)"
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

    def to_arrow(self, values: pd.Series, spelling: Spelling) -> pa.Array:
        """True and false are stored as booleans."""
        if spelling.booleans:
            return pa.array(values.str.lower().map({"true": True, "false": False}), pa.bool_(), from_pandas=True)
        return super().to_arrow(values, spelling)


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
    notations = (Words,)
    is_free_text = True
    role = "text"


class Identifier(_HeldAsText):
    """A code that names a row or a thing, which models leave aside."""

    name = "identifier"
    is_identifier = True
    role = "key"
