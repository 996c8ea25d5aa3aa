"""Dates and timestamps, in figures or with the month's name, in either order of day and month."""

import datetime
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.table import sql
from tabstudio.table.kinds.base import DAY, Kind, as_numbers
from tabstudio.table.kinds.centuries import in_century_sql, settle_century
from tabstudio.table.kinds.digit_dates import DigitDates, digit_time_sql, layout_of, width_of
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.kinds.survey import Survey
from tabstudio.table.spelling import Spelling
from tabstudio.table.sql import ISO_TIME, literal

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ORDINAL = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = "|".join(
    [
        r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
        r"\d{4} ?年 ?\d{1,2} ?月(?: ?\d{1,2} ?日)?",
        r"\d{4}-\d\d",
        r"\d{1,2}[-/]\d{1,2}[-/](?:\d{4}|\d\d)",
        r"\d{1,2}\. ?\d{1,2}\. ?\d{4}",
        r"\d\d\.\d\d\.\d\d",
        rf"{_ORDINAL}[-/. ]*{_MONTH}[-/., ]*(?:\d{{4}}|\d\d)",
        rf"{_MONTH}[-/. ]+{_ORDINAL}[-/, ]+(?:\d{{4}}|\d\d)",
        rf"{_MONTH}[-. ]+\d{{4}}",
        rf"\d{{4}}-{_MONTH}-\d{{1,2}}",
    ]
)
_CLOCK = r"(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?"
_ZONE = r" ?(z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?"
TIME_PATTERN = rf"{_WEEKDAY}({_DATE})(?:(?:t|,? +){_CLOCK}{_ZONE})?"
_GROUPS = ["day", "hour", "minute", "second", "half", "utc", "sign", "zone_hour", "zone_minute"]
_ZONED = r":\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d)"
_HAS_SHORT_YEAR = r"iso IS NULL AND NOT blank AND NOT regexp_matches(v, '^[^:]*[\d０-９]{4}')"
_FIRST_WORKBOOK_YEAR = 1901  # Excel's calendar starts in 1900, and has that year wrong


def _time_sql(cell: str, variant: str, first_year: int | None = None) -> str:
    """A TIMESTAMP, in UTC if the cell names its zone."""
    groups = f"regexp_extract(lower({sql.narrowed(cell)}), {literal(f'^{TIME_PATTERN}$')}, {_GROUPS})"
    spelled_out = sql.let("p", groups, f"{_day_sql(variant, first_year)} + {_clock_sql()}")
    is_iso = f"regexp_full_match({cell}, {literal(ISO_TIME)})"
    return f"CASE WHEN {is_iso} THEN try_cast({cell} AS TIMESTAMP) ELSE {spelled_out} END"


def _day_sql(variant: str, first_year: int | None) -> str:
    """From the groups `p` of TIME_PATTERN."""
    order = "%d %m" if variant == "day-first" else "%m %d"
    words = r"regexp_replace(regexp_replace(p.day, '(\d)(st|nd|rd|th)', '\1'), '([a-z]{3})[a-z]*', ' \1 ')"
    spaced = f"trim(regexp_replace({words}, '[-/., 年月日]+', ' ', 'g'))"
    with_short_year = f"try_strptime(d, ['{order} %y', '%d %b %y', '%b %d %y'])"
    return sql.let(
        "d",
        spaced,
        rf"CASE WHEN regexp_matches(d, '^\d{{4}}') THEN try_strptime(d, ['%Y %m %d', '%Y %b %d', '%Y %m']) "
        rf"WHEN regexp_matches(d, '\d{{4}}$') THEN try_strptime(d, ['{order} %Y', '%d %b %Y', '%b %d %Y', '%b %Y']) "
        f"ELSE {in_century_sql(with_short_year, first_year)} END",
    )


def _clock_sql() -> str:
    """The time since midnight in UTC, from the groups `p` of TIME_PATTERN."""

    def number(group: str) -> str:
        return f"coalesce(try_cast(replace(p.{group}, ',', '.') AS DOUBLE), 0)"

    hour = number("hour")
    on_a_12_hour_clock = f"{hour} % 12 + 12 * (p.half = 'pm')::INT"
    hours = f"CASE WHEN {hour} > 24 THEN NULL WHEN p.half = '' THEN {hour} ELSE {on_a_12_hour_clock} END"
    offset = f"CASE p.sign WHEN '-' THEN -1 ELSE 1 END * ({number('zone_hour')} * 60 + {number('zone_minute')})"
    seconds = f"(({hours}) * 60 + {number('minute')} - {offset}) * 60 + {number('second')}"
    return f"to_microseconds(round(({seconds}) * 1e6)::BIGINT)"


class Dates(Notation):
    """Cells such as 2024-03-31, 31/03/24 1:05 PM or 5 Mar 2024."""

    variants = ("day-first", "month-first")
    option = "dates"
    doubt = "be day-first or month-first"

    @classmethod
    def recognise(cls, survey: Survey, is_forced: bool) -> Self | None:
        """A cell without two digits in a row rules it out, which spares most columns the slow pattern."""
        (may_be_dates,) = survey.ask(
            r"bool_and(CASE WHEN iso IS NULL THEN x IS NULL AND regexp_matches(v, '[\d０-９]{2}') ELSE true END)"
        )
        return super().recognise(survey, is_forced) if is_forced or may_be_dates else None

    @classmethod
    def value_sql(cls, variant: str) -> str:
        """An ISO time has been read already."""
        return f"coalesce(iso, {_time_sql('v', variant)})"

    def describe(self, variant: Any) -> tuple[str, Spelling]:
        """A column is of dates if every time is at midnight, unless it is declared to have times."""
        survey = self.survey
        (has_clock,) = survey.ask(f"bool_or(({self.value_sql(variant)})::TIME != TIME '00:00')")
        is_zoned, needs_order = survey.ask(
            f"bool_or(regexp_matches(lower(v), {literal(_ZONED)}))",
            r"bool_or(regexp_matches(v, '^\d{1,2}[-/.] ?\d{1,2}[-/.]'))",
            where="(iso IS NULL OR suffix(v, 'Z')) AND NOT blank",
        )
        if needs_order:
            survey.note(f"Read dates as {variant}", self.option)
        first_year = settle_century(survey, _time_sql("v", variant), _HAS_SHORT_YEAR)
        if is_zoned:
            survey.note("Converted times to UTC")
        if has_clock and survey.wish.kind == Date.name:
            survey.note("Left out the time of day")
        kind = survey.wish.kind or (Timestamp if has_clock or survey.hints.kind == Timestamp.name else Date).name
        order = variant if needs_order else None
        return kind, Spelling(dates=order, utc=bool(is_zoned), first_year=first_year, zone=survey.hints.zone)


class Timestamp(Kind):
    """A moment, to the microsecond."""

    name = "timestamp"
    notations = (DigitDates, Dates)
    example = "a date such as 2024-03-31"
    example_range = "2024-01-01 to 2024-12-31"
    is_ordered = is_time = has_clock = True
    time_scale = "calendar"
    workbook_format = "yyyy-mm-dd hh:mm:ss"

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        if layout := layout_of(spelling):
            return digit_time_sql(sql.trimmed(cell), layout, spelling.first_year)
        return _time_sql(sql.trimmed(cell), spelling.dates or "day-first", spelling.first_year)

    def cast_sql(self, cell: str) -> str:
        return f"try_cast({cell} AS TIMESTAMP)"

    def counted_sql(self, spelling: Spelling, exact_text: bool) -> str:
        value = super().counted_sql(spelling, exact_text)
        return f"coalesce(iso, {value})" if self.has_clock and not layout_of(spelling) else value

    def number_sql(self, value: str) -> str:
        return f"epoch({value})"

    def from_numbers(self, numbers: np.ndarray) -> pd.Series:
        seconds = np.nan_to_num(numbers)
        whole = np.floor(seconds)
        microseconds = whole.astype(np.int64) * 10**6 + np.round((seconds - whole) * 1e6).astype(np.int64)
        return pd.Series(microseconds.astype("datetime64[us]")).mask(np.isnan(numbers))

    def spelled_out(self, text: str, spelling: Spelling) -> str:
        layout = layout_of(spelling)
        if not layout or "%y" in layout or not text.isdigit() or len(text) < width_of(layout) - 1:
            return text
        try:
            return datetime.datetime.strptime(text.zfill(width_of(layout)), layout).isoformat()
        except ValueError:
            return text

    def parse(self, texts: list[str]) -> pd.Series:
        stamps = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        return pd.Series(as_numbers(stamps.tz_localize(None).to_series()))

    def to_text(self, values: pd.Series, spelling: Spelling, as_read: bool) -> pd.Series:
        layout = layout_of(spelling)
        if as_read and layout and "%y" not in layout and self.has_clock == ("%H" in layout):
            return values.dt.strftime(layout).astype("str")
        if not self.has_clock:
            return _iso_text(values, "D")
        stamps = values.dropna().to_numpy("datetime64[us]")
        has_fractions = (stamps.astype(np.int64) % 10**6).any()
        text = _iso_text(values, "us" if has_fractions else "s")
        return text + "Z" if spelling.utc else text.str.replace("T", " ")

    def to_arrow(self, values: pd.Series, spelling: Spelling) -> pa.Array:
        """In the zone that the file had."""
        stamps = super().to_arrow(values, spelling)
        if spelling.zone or (spelling.utc and self.has_clock):
            return stamps.cast(pa.timestamp("us", spelling.zone or "UTC"))
        return stamps if self.has_clock else stamps.cast(pa.date32())

    def to_workbook(self, values: pd.Series, spelling: Spelling) -> list[Any]:
        """A workbook knows no zones."""
        cells = super().to_workbook(values, Spelling())
        return [str(cell) if cell and cell.year < _FIRST_WORKBOOK_YEAR else cell for cell in cells]


class Date(Timestamp):
    """A day, held as its midnight."""

    name = "date"
    has_clock = False
    step = DAY
    finer = Timestamp.name
    workbook_format = "yyyy-mm-dd"

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        return f"date_trunc('day', {super().read_sql(cell, spelling, exact_text)})::TIMESTAMP"

    def from_numbers(self, numbers: np.ndarray) -> pd.Series:
        return super().from_numbers(np.round(numbers / DAY) * DAY)


def _iso_text(values: pd.Series, unit: Any) -> pd.Series:
    text = np.datetime_as_string(values.to_numpy("datetime64[us]"), unit)
    return pd.Series(text, values.index, dtype="str").mask(values.isna())
