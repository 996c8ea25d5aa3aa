"""The century of a year that is written with two digits."""

import datetime
from collections.abc import Iterable, Sequence

from tabstudio.table import sql
from tabstudio.table.kinds.survey import Survey

USUAL_FIRST_YEAR = 1969  # of the hundred years that `%y` stands for

# What a year of distance from today counts against a reading, beside each year that the column would span.
_AGO = 0.5
_AHEAD_BY_TENSE = {"past": 1_000.0, "future": 0.5, None: 2.0}
_MATCHES_A_NEIGHBOUR = -300


def in_century_sql(time: str, first_year: int | None) -> str:
    """A time that was read with `%y`, moved into the hundred years that start with `first_year`."""
    if first_year in (None, USUAL_FIRST_YEAR):
        return time
    return sql.let("t", time, f"t - to_years((floor((year(t) - {first_year:d}) / 100) * 100)::INT)")


def settle_century(survey: Survey, time: str, where: str) -> int | None:
    """The first year, if the cells that meet `where` have any, with a note. `time` is the SQL that reads them."""
    (years,) = survey.ask(f"list(DISTINCT year({time}) % 100) FILTER ({time} IS NOT NULL)", where=where)
    if not years:
        return None
    first_year = survey.first_year
    if first_year is None:
        spans = (other.year_span for other in survey.neighbours)
        first_year = likeliest_first_year(years, survey.hints.tense, [span for span in spans if span])
    survey.note(f"Read two-digit years as {first_year} to {first_year + 99}", "first_year")
    return first_year


def likeliest_first_year(years: Iterable[int], tense: str | None, neighbours: Sequence[tuple[int, int]]) -> int:
    """Years lie close together, near today and seldom far ahead, or else in the span of a column with whole years.

    The hundred years leave as much room before the column's as after them, for the rows of a later file.
    """
    today = datetime.date.today().year
    years = list(years)

    def span_from(first_year: int) -> tuple[int, int]:
        placed = [first_year + (year - first_year) % 100 for year in years]
        return min(placed), max(placed)

    def cost(span: tuple[int, int]) -> float:
        low, high = span
        distance = _AHEAD_BY_TENSE[tense] * (high - today) if high > today else _AGO * (today - high)
        overlap = max((_overlap(span, other) for other in neighbours), default=0)
        has_match = overlap >= 0.5 and high - low == narrowest
        return high - low + distance + _MATCHES_A_NEIGHBOUR * overlap * has_match

    spans = sorted({span_from(first_year) for first_year in range(today - 250, today + 1)})
    narrowest = min(high - low for low, high in spans)
    low, high = min(spans, key=cost)
    return low - (99 - (high - low)) // 2


def _overlap(first: tuple[int, int], second: tuple[int, int]) -> float:
    """The share of the years in either span that are in both."""
    lows, highs = zip(first, second)
    return (min(highs) - max(lows) + 1) / (max(highs) - min(lows) + 1)
