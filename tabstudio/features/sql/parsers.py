"""Read numbers, times and durations from text, in SQL without regular expressions, which SQLite lacks.

Each function takes the name of a trimmed text, and gives that of its value on the scale of `as_numbers`.
"""

import re
import string
from typing import NamedTuple

from tabstudio.features.sql.query import Query
from tabstudio.table.kinds.base import DAY
from tabstudio.table.kinds.centuries import USUAL_FIRST_YEAR
from tabstudio.table.kinds.digit_dates import layout_of, width_of
from tabstudio.table.spelling import Spelling

_DIGITS = string.digits
_NARROW = dict(zip("０１２３４５６７８９．，－＋％：／−\u202f\u00a0", "0123456789.,-+%:/-  "))
_CURRENCY_WORDS = ("us$", "r$", "usd", "eur", "gbp", "chf", "kr", "zł")
_AROUND_A_NUMBER = " +-()%$€£¥￥₹₩₽₺"
_BETWEEN_DATE_PARTS = string.ascii_lowercase + "-/., 年月日"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_number(query: Query, text: str, spelling: Spelling) -> str:
    """Such as 1200, $1,200.50 or (3)."""
    database, let = query.database, query.let
    point, group = (",", ".") if spelling.decimal == "comma" else (".", ",")
    text = let(database.replaced(_narrow(query, text), dict.fromkeys(_CURRENCY_WORDS, "$")))
    lead = _leading(text, _AROUND_A_NUMBER)
    is_negative = f"{database.position(lead, '-')} + {database.position(lead, '(')} > 0 OR {text} LIKE '%-'"
    bare = let(database.replaced(database.trim(text, _AROUND_A_NUMBER), dict.fromkeys("'’ ", group)))
    whole = let(_leading(bare, _DIGITS + group))
    ungrouped = f"replace({whole}, '{group}', '') || replace(substr({bare}, length({whole}) + 1), '{point}', '.')"
    is_grouped_well = f"{whole} NOT LIKE '%{group}%' OR ({whole} LIKE '_%{group}___' AND {whole} NOT LIKE '0%')"
    has_late_group = f"substr({bare}, length({whole}) + 1) LIKE '%{group}%'"
    is_too_long = f"{database.position(whole, group)} > 4"
    digits = let(f"CASE WHEN ({is_grouped_well}) AND NOT ({has_late_group} OR {is_too_long}) THEN {ungrouped} END")
    return let(f"CASE WHEN {is_negative} THEN -1 ELSE 1 END * {database.number(digits)}")


def read_time(query: Query, text: str, spelling: Spelling) -> str:
    """Such as 2024-03-31, 31/03/24 1:05 PM, 5 Mar 2024 or 20240331."""
    if layout := layout_of(spelling):
        return _digit_time(query, text, layout, spelling)
    database, let = query.database, query.let
    text = _narrow(query, text)
    colon = database.position(text, ":")
    day = let(f"CASE WHEN {colon} > 0 THEN rtrim(substr({text}, 1, {colon} - 1), '{_DIGITS}') ELSE {text} END")
    midnight = _midnight(query, day, spelling)

    rest = let(f"substr({text}, length({day}) + 1)")
    clock = _clock(query, rest)
    zone = let(f"replace(ltrim({clock.rest}, ' apmzutcg'), ':', '')")
    hours, minutes = (_number(query, f"substr({zone}, {start}, 2)") for start in (2, 4))
    sign = f"CASE substr({zone}, 1, 1) WHEN '-' THEN -1 WHEN '+' THEN 1 END"
    offset = f"CASE WHEN {zone} = '' THEN 0 ELSE {sign} * ({hours} * 60 + coalesce({minutes}, 0)) END"
    since_midnight = f"({clock.lead} * 60 + {clock.middle} - {offset}) * 60 + coalesce({clock.last}, 0)"
    microseconds = f"({midnight} + {since_midnight}) * 1e6 + round({clock.fraction} * 1e6)"
    return let(f"CASE WHEN {rest} = '' THEN {midnight} WHEN {clock.lead} <= 24 THEN ({microseconds}) / 1e6 END")


def read_seconds(query: Query, text: str, spelling: Spelling) -> str:
    """Such as 13:08, 1:08 PM, 27:15:00, 1:02.5 or 1 day 03:15:00."""
    database, let = query.database, query.let
    text = _narrow(query, text)
    word = database.position(text, " day")
    days = _number(query, f"CASE WHEN {word} > 0 THEN substr({text}, 1, {word} - 1) ELSE '0' END")
    signed = let(f"CASE WHEN {word} > 0 THEN ltrim(substr({text}, {word}), ' days,') ELSE {text} END")
    clock = _clock(query, let(f"CASE WHEN {signed} = '' THEN '0:00' ELSE ltrim({signed}, '+-') END"))
    half = database.replaced(clock.rest, {" ": "", ".": ""})
    is_minutes_first = "1 = 1" if spelling.durations == "minutes-first" else f"{clock.has_fraction}"
    unit = f"CASE WHEN {clock.last} IS NULL AND {half} = '' AND {is_minutes_first} THEN 1 ELSE 60 END"
    whole = f"({clock.lead} * 60 + coalesce({clock.middle}, 0)) * {unit} + coalesce({clock.last}, 0)"
    sign = f"CASE WHEN {signed} LIKE '-%' THEN -1 ELSE 1 END"
    microseconds = f"{days} * {DAY} * 1e6 + {sign} * (({whole}) * 1e6 + round({clock.fraction} * 1e6))"
    is_valid = f"{half} IN ('am', 'pm') OR ({half} = '' AND {clock.middle} IS NOT NULL)"
    return let(f"CASE WHEN {is_valid} THEN ({microseconds}) / 1e6 END")


def _narrow(query: Query, text: str) -> str:
    """In lower case, with ASCII's digits and marks. SQLite cannot nest many more calls than half of these."""
    pairs = list(_NARROW.items())
    text = query.let(query.database.replaced(f"lower({text})", dict(pairs[:10])))
    return query.let(query.database.replaced(text, dict(pairs[10:])))


def _leading(text: str, characters: str) -> str:
    """The start of the text, for as long as it has only these characters."""
    return f"substr({text}, 1, length({text}) - length(ltrim({text}, '{characters}')))"


def _number(query: Query, digits: str) -> str:
    return query.let(query.database.number(query.let(digits)))


class _Clock(NamedTuple):
    lead: str  # on a clock of 24 hours
    middle: str
    last: str
    fraction: str
    has_fraction: str
    rest: str  # the text after the figures


def _clock(query: Query, text: str) -> _Clock:
    database, let = query.database, query.let
    figures = let(f"replace({_leading(text, _DIGITS + ':.,')}, ',', '.')")
    rest = let(f"substr({text}, length({figures}) + 1)")
    after_lead = let(f"ltrim({figures}, '{_DIGITS}')")
    point = database.position(figures, ".")
    lead = _number(query, _leading(figures, _DIGITS))

    def sixtieths(start: int, form: str) -> str:
        fits = f"{after_lead} LIKE '{form}' AND substr({after_lead}, {start}, 1) IN ('0', '1', '2', '3', '4', '5')"
        return _number(query, f"CASE WHEN {fits} THEN substr({after_lead}, {start}, 2) END")

    middle, last = sixtieths(2, ":__%"), sixtieths(5, ":__:__%")
    fraction = _number(query, f"CASE WHEN {point} > 0 THEN substr({figures}, {point}) ELSE '0' END")
    half = f"substr(ltrim({rest}), 1, 1)"
    in_half = f"{lead} - 12 * floor({lead} / 12)"
    hour = let(f"CASE {half} WHEN 'a' THEN {in_half} WHEN 'p' THEN {in_half} + 12 ELSE {lead} END")
    return _Clock(hour, middle, last, fraction, f"{point} > 0", rest)


def _midnight(query: Query, text: str, spelling: Spelling) -> str:
    """Of a date with up to three runs of digits, and perhaps the name of a month."""
    let = query.let
    runs, rest = [], text
    for _ in range(3):
        rest = let(f"ltrim({rest}, '{_BETWEEN_DATE_PARTS}')")
        runs.append(let(_leading(rest, _DIGITS)))
        rest = f"ltrim({rest}, '{_DIGITS}')"
    first, second, third = runs
    by_name = " ".join(f"WHEN {text} LIKE '%{name}%' THEN '{number}'" for number, name in enumerate(_MONTHS, 1))
    named = let(f"CASE {by_name} END")
    in_order = (second, first) if spelling.dates == "month-first" else (first, second)

    def by_form(year_and_name: str, name: str, year_first: str, year_last: str) -> str:
        starts_with_year = f"length({first}) = 4"
        with_name = f"CASE WHEN {starts_with_year} THEN {year_and_name} ELSE {name} END"
        in_figures = f"WHEN {starts_with_year} THEN {year_first} ELSE {year_last}"
        return let(f"CASE WHEN {named} IS NOT NULL THEN {with_name} {in_figures} END")

    year = by_form(first, second, first, third)
    month = by_form(named, named, second, in_order[1])
    day = by_form(f"coalesce(nullif({second}, ''), '1')", first, f"coalesce(nullif({third}, ''), '1')", in_order[0])
    return _date(query, year, month, day, spelling)


def _date(query: Query, year_digits: str, month_digits: str, day_digits: str, spelling: Spelling) -> str:
    """NULL for a day that the calendar lacks."""
    database, let = query.database, query.let
    year, month, day = (_number(query, digits) for digits in (year_digits, month_digits, day_digits))
    first_year = spelling.first_year or USUAL_FIRST_YEAR
    in_century = f"{year} + 100 * ceil(({first_year} - {year}) / 100)"
    year = let(f"CASE length({year_digits}) WHEN 4 THEN nullif({year}, 0) WHEN 2 THEN {in_century} END")
    month = let(f"CASE WHEN {month} BETWEEN 1 AND 12 THEN {month} END")
    midnight = let(f"{database.start_of_month(year, month)} + ({day} - 1) * {DAY}")
    next_month = database.start_of_month(year, f"({month} + 1)")
    return let(f"CASE WHEN {year} + {month} > 0 AND {day} >= 1 AND {midnight} < {next_month} THEN {midnight} END")


def _digit_time(query: Query, text: str, layout: str, spelling: Spelling) -> str:
    """Taken for a number, the cell may have lost a leading zero, or gained `.0` or commas."""
    let, width = query.let, width_of(layout)
    digits = let(
        f"replace(CASE WHEN {text} LIKE '%.0' THEN substr({text}, 1, length({text}) - 2) ELSE {text} END, ',', '')"
    )
    shorter = "" if layout.startswith("%Y") else f" WHEN {width - 1} THEN '0' || {digits}"
    widened = f"CASE length({digits}) WHEN {width} THEN {digits}{shorter} END"
    padded = let(f"CASE WHEN ltrim({digits}, '{_DIGITS}') = '' THEN {widened} END")
    parts, start = {}, 1
    for code in re.findall("%(.)", layout):
        length = 4 if code == "Y" else 2
        parts[code] = let(f"substr({padded}, {start}, {length})")
        start += length
    first_day = f"CASE WHEN {padded} IS NOT NULL THEN '1' END"
    midnight = _date(query, parts.get("Y") or parts["y"], parts["m"], parts.get("d", first_day), spelling)
    clock = [f"{unit} * {_number(query, parts[code])}" for code, unit in zip("HMS", (3600, 60, 1)) if code in parts]
    return let(" + ".join([midnight, *clock]))
