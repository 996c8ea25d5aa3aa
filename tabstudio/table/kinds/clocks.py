"""Times of day and durations. Both are held as seconds."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.table import sql
from tabstudio.table.kinds.base import DAY, Kind
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.kinds.survey import Survey
from tabstudio.table.spelling import Spelling
from tabstudio.table.sql import literal

HOUR = 3600
# The lead is hours, or in a cell of two parts it can be minutes. Only 1 PM goes without a second part.
_PATTERN = (
    r"^(?:(-?\d{1,5}) days?,? )?([-+]?)(\d{1,6})(?::([0-5]\d)(?::([0-5]\d))?(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)?$"
)
_GROUPS = ["days", "sign", "lead", "middle", "last", "fraction", "half"]
_TWO_PARTS = r"[-+]?\d+:\d\d(?:[.,]\d+)?"
_HOURS_FIRST, _MINUTES_FIRST = "hours-first", "minutes-first"
_DAWN = 5 * HOUR  # little happens before it, so cells that mostly lie below it are lengths of time
_NIGHT = 21 * HOUR  # unless the others lie after this, as bedtimes do


def _seconds_sql(cell: str, variant: str) -> str:
    """`_seconds`, in SQL."""

    def number(group: str) -> str:
        return f"coalesce(try_cast(p.{group} AS DOUBLE), 0)"

    lead = f"CASE WHEN p.half = '' THEN {number('lead')} ELSE {number('lead')} % 12 + 12 * (p.half = 'p')::INT END"
    in_minutes = f"p.last = '' AND p.half = '' AND ({variant == _MINUTES_FIRST} OR p.fraction != '')"
    whole = f"({lead} * 60 + {number('middle')}) * CASE WHEN {in_minutes} THEN 1 ELSE 60 END + {number('last')}"
    clock = f"CASE p.sign WHEN '-' THEN -1 ELSE 1 END * ({whole} + ('0.' || p.fraction)::DOUBLE)"
    latest_hour = "CASE p.half WHEN 'p' THEN 23 ELSE 12 END"  # some programs write 13:08 PM
    is_valid = f"CASE WHEN p.half = '' THEN p.middle != '' ELSE {number('lead')} <= {latest_hour} END"
    groups = f"regexp_extract(lower({sql.narrowed(cell)}), {literal(_PATTERN)}, {_GROUPS})"
    return sql.let("p", groups, f"CASE WHEN {is_valid} THEN round({number('days')} * {DAY} + {clock}, 6) END")


def _seconds(text: str) -> float:
    """Of 13:08, 1:08 PM, 27:15:00, 1:02.5 or 1 day 03:15:00."""
    match = re.match(_PATTERN, text.strip().lower())
    if not match:
        return np.nan
    days, sign, lead, middle, last, fraction, half = match.groups("")
    is_valid = int(lead) <= (23 if half == "p" else 12) if half else bool(middle)
    if not is_valid:
        return np.nan
    hours = int(lead) % 12 + 12 * (half == "p") if half else int(lead)
    in_minutes = fraction and not last and not half
    whole = (hours * 60 + int(middle or 0)) * (1 if in_minutes else 60) + int(last or 0)
    return round(int(days or 0) * DAY + (-1 if sign == "-" else 1) * (whole + float(f"0.{fraction}")), 6)


class Clocks(Notation):
    """Cells such as 13:08, 1:08 PM or 27:15:00."""

    variants = (_HOURS_FIRST, _MINUTES_FIRST)
    option = "durations"

    @classmethod
    def recognise(cls, survey: Survey, is_forced: bool) -> Self | None:
        """Both variants read the same cells, and the likelier comes first. Scores and ratios stay labels."""
        if not is_forced:
            (may_be_clocks,) = survey.ask(
                "bool_and(CASE WHEN x IS NULL AND iso IS NULL THEN regexp_matches(v, '[:：]|(?i)m.?$') ELSE false END)"
            )
            value = cls.value_sql(_HOURS_FIRST)
            if survey.hints.is_ratio or not may_be_clocks or not survey.may_fit(value) or survey.failures(value)[0]:
                return None
        return cls(survey, cls.variants[::-1] if cls._starts_with_minutes(survey) else cls.variants)

    @classmethod
    def _starts_with_minutes(cls, survey: Survey) -> bool:
        """The name says so, or the hours are written only where there are some, as in 59:10 beside 1:02:03."""
        is_short, value = f"regexp_full_match(v, {literal(_TWO_PARTS)})", cls.value_sql(_MINUTES_FIRST)
        longest_short, shortest_long, has_fractions = survey.ask(
            f"max({value}) FILTER ({is_short})",
            f"min({value}) FILTER (NOT {is_short})",
            f"bool_or({is_short} AND regexp_matches(v, '[.,]'))",
        )
        if longest_short is None:
            return False
        is_mixed = shortest_long is not None and longest_short < HOUR <= shortest_long
        return bool(has_fractions or is_mixed or survey.hints.is_brief)

    @classmethod
    def value_sql(cls, variant: str) -> str:
        return _seconds_sql("v", variant)

    def decide(self, preferred: Sequence[str | None]) -> tuple[str, Spelling]:
        """A time of day that was asked for leaves out the cells that no clock shows."""
        survey = self.survey
        if survey.wish.kind == TimeOfDay.name:
            where = f"NOT blank AND {self.value_sql(_HOURS_FIRST)} NOT BETWEEN 0 AND {DAY}"
            self.note_lost(*survey.ask("sum(n)", "min(v)", where=where))
        return super().decide(preferred)

    def describe(self, variant: Any) -> tuple[str, Spelling]:
        survey = self.survey
        has_seconds, has_two_parts, is_bare, places = survey.ask(
            r"bool_or(regexp_matches(v, ':\d\d[:.,]\d'))",
            f"bool_or(regexp_full_match(v, {literal(_TWO_PARTS)}))",
            r"bool_or(regexp_matches(v, '^[-+]?\d:[\d:.,]+$'))",
            r"max(strlen(regexp_extract(v, '[.,](\d+)', 1)))",
        )
        declared = survey.hints.kind if survey.hints.kind in (TimeOfDay.name, Duration.name) else None
        kind = survey.wish.kind or declared or self._kind().name
        is_ambiguous = kind == Duration.name and has_two_parts
        if is_ambiguous:
            parts = "minutes and seconds" if variant == _MINUTES_FIRST else "hours and minutes"
            survey.note(f"Read durations of two parts as {parts}", self.option)
        lead = "h" if is_bare else "hh"
        clock = f"{lead}:mm:ss" if has_seconds or (is_ambiguous and variant == _MINUTES_FIRST) else f"{lead}:mm"
        return kind, Spelling(
            places=min(places or 0, 6) or None, clock=clock, durations=variant if is_ambiguous else None
        )

    def _kind(self) -> type[Kind]:
        """The cells speak first, then the name, and then the hours that the cells would be."""
        value = self.value_sql(_HOURS_FIRST)
        has_half, is_beyond_a_day, share_before_dawn, share_at_night = self.survey.ask(
            "bool_or(regexp_matches(v, '(?i)m.?$'))",
            rf"bool_or({value} NOT BETWEEN 0 AND {DAY} OR regexp_matches(v, 'day|^\d+:\d\d[.,]\d'))",
            f"sum(n * ({value} < {_DAWN})::INT) / sum(n)",
            f"sum(n * ({value} >= {_NIGHT})::INT) / sum(n)",
        )
        hints = self.survey.hints
        if is_beyond_a_day or has_half:
            return Duration if is_beyond_a_day else TimeOfDay
        if hints.is_length or hints.is_moment:
            return Duration if hints.is_length else TimeOfDay
        return Duration if share_before_dawn > 0.6 and share_at_night < 0.05 else TimeOfDay


class _Seconds(Kind):
    """What is written as on a clock."""

    notations: ClassVar[tuple[type[Notation], ...]] = (Clocks,)
    is_ordered = True

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        return _seconds_sql(sql.trimmed(cell), spelling.durations or _HOURS_FIRST)

    def cast_sql(self, cell: str) -> str:
        return f"epoch(try_cast({cell} AS INTERVAL))"

    def field_sql(self, field: str, spelling: Spelling) -> str:
        """DuckDB shows a Parquet file's durations as microseconds."""
        number = f"try_cast({field}::VARCHAR AS DOUBLE)"
        written = super().field_sql(field, spelling)
        typed = f"WHEN 'DOUBLE' THEN {number} WHEN 'BIGINT' THEN {number} / 1e6"
        interval = f"WHEN 'INTERVAL' THEN {self.cast_sql(f'{field}::VARCHAR')}"
        return f"CASE typeof({field}) {typed} {interval} ELSE {written} END"

    def from_numbers(self, numbers: np.ndarray) -> pd.Series:
        return super().from_numbers(np.round(numbers, 6))

    def parse(self, texts: list[str]) -> pd.Series:
        return pd.Series([_seconds(text) for text in texts], dtype=float)

    def to_text(self, values: pd.Series, spelling: Spelling, as_read: bool) -> pd.Series:
        """With seconds if the file had them, or if a value needs them."""
        clock, places = spelling.clock or "hh:mm:ss", spelling.places or 0
        known = values.dropna().round(places)
        whole, fractions = np.divmod((known.abs() * 10**places).round().astype(np.int64), 10**places)

        def digits(numbers: pd.Series, width: int) -> pd.Series:
            return numbers.astype("str").str.zfill(width)

        lead_width = clock.count("h")
        text = digits(whole // HOUR, lead_width) + ":" + digits(whole // 60 % 60, 2)
        if as_read and spelling.durations == _MINUTES_FIRST:
            text = text.where(whole >= HOUR, digits(whole // 60, lead_width))
        if clock.endswith("ss") or (whole % 60).any():
            text = text + ":" + digits(whole % 60, 2)
        if places:
            text = text + "." + digits(fractions, places)
        return text.where(known >= 0, "-" + text).reindex(values.index).astype("str")

    def to_workbook(self, values: pd.Series, spelling: Spelling) -> list[Any]:
        """As parts of a day. Excel cannot show a negative time, so that is text."""
        cells = (values / DAY).astype(object).where(values.notna(), None)
        return cells.mask(values < 0, self.to_text(values, spelling, as_read=False)).tolist()


def _microseconds(seconds: pd.Series) -> pa.Array:
    return pa.array((seconds * 1e6).round(), pa.int64(), from_pandas=True)


class TimeOfDay(_Seconds):
    """The seconds since midnight. The end of the day can be written as 24:00."""

    name = "time of day"
    example = "a time such as 13:08"
    example_range = "09:00 to 17:00"
    time_scale = "clock"
    period = DAY
    workbook_format = "hh:mm:ss"

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        seconds = super().read_sql(cell, spelling, exact_text)
        return sql.let("s", seconds, f"CASE WHEN s BETWEEN 0 AND {DAY} THEN s END")

    def from_numbers(self, numbers: np.ndarray) -> pd.Series:
        """What lies past midnight is a time on the next day."""
        return super().from_numbers(np.where(numbers == DAY, DAY, numbers % DAY))

    def parse(self, texts: list[str]) -> pd.Series:
        seconds = super().parse(texts)
        return seconds.where(seconds.between(0, DAY))

    def to_arrow(self, values: pd.Series, spelling: Spelling) -> pa.Array:
        return _microseconds(values % DAY).cast(pa.time64("us"))

    def to_workbook(self, values: pd.Series, spelling: Spelling) -> list[Any]:
        return super().to_workbook(values % DAY, spelling)


class Duration(_Seconds):
    """A length of time. It is a measurement like any number: it can be added up, and its extremes are private."""

    name = "duration"
    example = "a duration such as 1:30:00"
    example_range = "0:05:00 to 2:00:00"
    is_number = True
    time_scale = "length"
    workbook_format = "[h]:mm:ss"

    def spelled_out(self, text: str, spelling: Spelling) -> str:
        match = re.fullmatch(r"([-+]?)(\d+):(\d\d)", text.strip())
        if not match or spelling.durations != _MINUTES_FIRST:
            return text
        hours, minutes = divmod(int(match[2]), 60)
        return f"{match[1]}{hours}:{minutes:02d}:{match[3]}"

    def to_arrow(self, values: pd.Series, spelling: Spelling) -> pa.Array:
        return _microseconds(values).cast(pa.duration("us"))
