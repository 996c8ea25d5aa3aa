"""Dates that were saved as one run of digits, and so look like numbers."""

import datetime
from collections.abc import Sequence
from typing import NamedTuple, Self

from tabstudio.table.kinds.centuries import in_century_sql, settle_century
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.kinds.survey import Survey
from tabstudio.table.spelling import Spelling
from tabstudio.table.sql import literal


class _Layout(NamedTuple):
    words: str
    fewest: int | None  # different values that make it plain, or None if only the column's name can
    order: str | None = None  # the choice of `--dates` that stands for it


_YEAR_FIRST = "%Y%m%d"
_MONTHS = "%Y%m"
_LAYOUTS = {
    _YEAR_FIRST: _Layout("year, month, day", 1),
    "%d%m%Y": _Layout("day, month, year", 5, "day-first"),
    "%m%d%Y": _Layout("month, day, year", 5, "month-first"),
    "%Y%m%d%H%M%S": _Layout("year, month, day and time", 5),
    "%Y%m%d%H%M": _Layout("year, month, day and time", 5),
    _MONTHS: _Layout("year, month", 8),
    "%m%Y": _Layout("month, year", None),
    "%y%m%d": _Layout("year, month, day", None),
    "%d%m%y": _Layout("day, month, year", None, "day-first"),
    "%m%d%y": _Layout("month, day, year", None, "month-first"),
}
_DIGITS = r"\d{5,14}(?:\.0)?"
_IN_THOUSANDS = r"\d{1,3}(?:,\d{3})+"
_NO_DATE = r"0+(?:\.0)?"  # what a database writes for a blank


def width_of(layout: str) -> int:
    """How many digits it has."""
    return len(datetime.datetime(2000, 1, 1).strftime(layout))


def layout_of(spelling: Spelling) -> str | None:
    """For `strftime`, if the file wrote its dates as digits."""
    return spelling.digits or (_YEAR_FIRST if spelling.dates == "compact" else None)


def digit_time_sql(cell: str, layout: str, first_year: int | None = None) -> str:
    """A TIMESTAMP. Taken for a number, the cell may have lost a leading zero, or gained `.0` or commas."""
    cell = f"replace({cell}, ',', '')"
    width = width_of(layout)
    shortest = width if layout.startswith("%Y") else width - 1
    digits = f"lpad(split_part({cell}, '.', 1), {width}, '0')"
    time = f"try_strptime({digits}, {literal(layout)})"
    if "%y" in layout:
        time = in_century_sql(time, first_year)
    return rf"CASE WHEN regexp_full_match({cell}, '\d{{{shortest},{width}}}(?:\.0)?') THEN {time} END"


class DigitDates(Notation):
    """Cells such as 20240331, 10142018 or 202403. Its fitting variants are layouts."""

    variants = ("day-first", "month-first")
    option = "dates"
    doubt = "be day-first or month-first"
    what = "date"

    @classmethod
    def recognise(cls, survey: Survey, is_forced: bool) -> Self | None:
        """Digits are dates if they all can be, and if the name says so or too many of them fit for it to be chance."""
        is_named = bool(survey.wish.kind) or survey.hints.is_date
        pattern = "|".join([_DIGITS, _IN_THOUSANDS, _NO_DATE]) if is_named else _DIGITS
        (share,) = survey.ask(f"avg(regexp_full_match(v, {literal(pattern)})::INT)")
        if share < (0.5 if survey.wish.kind else 1) or (survey.hints.is_no_date and not is_named):
            return None
        layouts = [layout for layout in _LAYOUTS if is_named or _LAYOUTS[layout].fewest]
        if survey.hints.is_part_of_a_year and not survey.wish.kind:
            layouts.remove(_MONTHS)
        fits = {layout: fit for layout in layouts if (fit := cls._fit(survey, layout, is_named))}
        if not fits:
            return None
        fitting = tuple(layout for layout, fit in fits.items() if fit == min(fits.values()))
        if not all(_LAYOUTS[layout].order for layout in fitting) or len(fitting) == 1:
            return cls(survey, fitting[:1])
        (example,) = survey.ask("min(v)", where=f"{cls.value_sql(fitting[0])} != {cls.value_sql(fitting[1])}")
        return cls(survey, fitting, example)

    @classmethod
    def _fit(cls, survey: Survey, layout: str, is_named: bool) -> tuple[int, bool, bool, int] | None:
        """How badly the layout fits, if it does. Taking the days for the years would spread them over decades."""
        value = cls.value_sql(layout)
        if not is_named and not survey.may_fit(value):
            return None
        is_read = f"year({value}) BETWEEN {1800 if is_named else 1900} AND 2099 OR year({value}) = 9999"
        counted = f"NOT blank AND NOT regexp_full_match(v, {literal(_NO_DATE)})" if is_named else "NOT blank"
        distinct, read, years = survey.ask(
            "count(*)", f"count(*) FILTER ({is_read})", f"count(DISTINCT year({value}))", where=counted
        )
        needed = (distinct or 0) / 2 if survey.wish.kind else distinct
        if not read or read < needed or (not is_named and read < (_LAYOUTS[layout].fewest or 0)):
            return None
        is_new = layout_of(survey.wish.spelling) not in (None, layout)
        return distinct - read, is_new, "%y" in layout, years

    @classmethod
    def value_sql(cls, variant: str) -> str:
        return digit_time_sql("v", variant)

    def decide(self, preferred: Sequence[str | None]) -> tuple[str, Spelling]:
        by_order = {_LAYOUTS[layout].order: layout for layout in self.fitting}
        return super().decide([by_order.get(order) for order in preferred if order])

    def describe(self, variant: str) -> tuple[str, Spelling]:
        survey, layout = self.survey, _LAYOUTS[variant]
        survey.note(f"Read dates as {layout.words}", self.option if layout.order else None)
        kind = survey.wish.kind or ("timestamp" if "%H" in variant else "date")
        if variant == _YEAR_FIRST:
            return kind, Spelling(dates="compact")
        first_year = settle_century(survey, self.value_sql(variant), "NOT blank") if "%y" in variant else None
        return kind, Spelling(digits=variant, first_year=first_year)
