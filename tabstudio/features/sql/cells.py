"""A column of the analyst's own table, read as `transform` reads it: from text, or from any type that suits it."""

import datetime
from dataclasses import replace

from tabstudio.features.sql import parsers
from tabstudio.features.sql.query import Field, Query
from tabstudio.features.vocabulary import Vocabulary
from tabstudio.sources.hints import hints_of
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY
from tabstudio.table.kinds.centuries import USUAL_FIRST_YEAR
from tabstudio.table.kinds.clocks import HOUR
from tabstudio.table.kinds.digit_dates import layout_of
from tabstudio.table.kinds.numbers import Number
from tabstudio.table.spelling import Spelling
from tabstudio.table.sql import BLANK_WORDS, SPACES, one_of

_PARSERS = {
    None: parsers.read_number,
    "calendar": parsers.read_time,
    "clock": parsers.read_seconds,
    "length": parsers.read_seconds,
}
_CENTURY = 36_525 * DAY  # of those that hold the leap day of 2000
_REPLACEMENTS_A_STEP = 12  # SQLite cannot nest many more calls


def ordered_field(query: Query, column: Column) -> Field:
    """On the scale of `as_numbers`."""
    if column.type.time_scale is None:
        number = _number(query, column)
        return Field(_unless_missing(query, column, number, number), is_text=False)
    if column.is_time:
        seconds = _most_read(query, [_read(query, column, spelling) for spelling in _spellings_of_time(column)])
        seconds = _in_century(query, column, seconds)
    elif column.is_number and not column.spelling.durations:
        seconds = _duration(query, column)
    else:
        seconds = _read(query, column, column.spelling)
    return Field(_unless_missing(query, column, seconds, None), is_text=False)


def text_field(query: Query, column: Column, vocabulary: Vocabulary, shows_new_labels: bool) -> Field:
    """Spelled as in training. With `shows_new_labels`, those that training lacked get one spelling too."""
    database, let = query.database, query.let
    raw, trimmed = _texts(query, column)
    guards = ", ".join(database.constant(f"'{mark}") for mark in "-+=@")
    is_guarded = f"substr({trimmed}, 1, 2) IN ({guards}) AND length({trimmed}) > 2"
    text = let(f"CASE WHEN {is_guarded} THEN substr({trimmed}, 2) ELSE {trimmed} END")
    number = _number(query, replace(column, kind=Number.name)) if vocabulary.has_numbers else None
    label = text
    if number:
        label = let(f"CASE WHEN NOT {one_of(text, BLANK_WORDS)} THEN coalesce({database.as_label(number)}, {text}) END")
    label = _unless_missing(query, column, label, number)
    if vocabulary.by_folded:
        folded = Field(_folded(query, label, "".join(vocabulary.by_folded)), is_text=True)
        keys, labels = ([[word] for word in words] for words in zip(*vocabulary.by_folded.items()))
        (known,), join = query.lookup([folded], keys, labels)
        new = _usual_spelling(query, label, folded) if shows_new_labels else label
        label = let(f"coalesce({known}, {new})", join)
    if vocabulary.exact:
        exact = ", ".join(map(database.constant, vocabulary.exact))
        label = let(f"CASE WHEN {raw} IN ({exact}) THEN {raw} WHEN {text} IN ({exact}) THEN {text} ELSE {label} END")
    return Field(label, is_text=True)


def _texts(query: Query, column: Column) -> tuple[str, str]:
    """The cell as text, and that without its outer spaces, which is NULL if it has nothing else."""
    raw = query.let(query.database.as_text(query.cell(column.name)))
    spaces = query.database.trim(raw, SPACES)
    return raw, query.let(f"nullif({spaces}, '')")


def _read(query: Query, column: Column, spelling: Spelling) -> str:
    kind = column.type
    if query.database.has_own_reader:
        return query.let(kind.field_sql(query.cell(column.name), spelling))
    value = _PARSERS[kind.time_scale](query, _texts(query, column)[1], spelling)
    if kind.period:
        return query.let(f"CASE WHEN {value} BETWEEN 0 AND {kind.period} THEN {value} END")
    return query.let(f"floor({value} / {DAY}) * {DAY}") if kind.is_time and not kind.has_clock else value


def _number(query: Query, column: Column) -> str:
    """A value that the database has read already has a decimal point."""
    point, comma = (_read(query, column, Spelling(decimal=mark)) for mark in ("point", "comma"))
    from_text = _most_read(query, [comma, point] if column.spelling.decimal == "comma" else [point, comma])
    return query.let(f"CASE WHEN {query.database.is_text(query.cell(column.name))} THEN {from_text} ELSE {point} END")


def _spellings_of_time(column: Column) -> list[Spelling]:
    """That of training, and then those that another export of the column may have."""
    own = column.spelling
    orders = ("month-first", "day-first") if own.dates == "month-first" else ("day-first", "month-first")
    others = [replace(own, dates=order, digits=None) for order in (*orders, "compact")]  # type: ignore[arg-type]
    return [own, *others] if layout_of(own) else others


def _in_century(query: Query, column: Column, seconds: str) -> str:
    """A database that has read two-digit years itself takes 62 for 2062. Only a year yet to come is taken for that."""
    first_year = column.spelling.first_year
    if not first_year or first_year >= USUAL_FIRST_YEAR:
        return seconds
    too_late = query.database.start_of_month(str(max(first_year + 100, datetime.date.today().year + 2)), "1")
    is_text = query.database.is_text(query.cell(column.name))
    return query.let(f"{seconds} - CASE WHEN NOT {is_text} AND {seconds} >= {too_late} THEN {_CENTURY} ELSE 0 END")


def _duration(query: Query, column: Column) -> str:
    """Where training had no cell such as 3:45, the table and the column's name say what that is, as for the reader."""
    hours, minutes = (_read(query, column, Spelling(durations=lead)) for lead in ("hours-first", "minutes-first"))
    if hints_of(column.name, None, None).is_brief:
        return minutes
    text = _texts(query, column)[1]
    is_short = query.let(f"{minutes} IS NOT NULL AND {text} NOT LIKE '%:%:%' AND {text} NOT LIKE '%day%'")
    with_fraction = f"count(CASE WHEN {is_short} AND ({text} LIKE '%.%' OR {text} LIKE '%,%') THEN 1 END) OVER ()"
    longest_short = f"max(CASE WHEN {is_short} THEN {minutes} END) OVER ()"
    shortest_long = f"min(CASE WHEN NOT {is_short} THEN {minutes} END) OVER ()"
    starts_with_minutes = f"{with_fraction} > 0 OR ({longest_short} < {HOUR} AND {shortest_long} >= {HOUR})"
    return query.let(f"CASE WHEN {starts_with_minutes} THEN {minutes} ELSE {hours} END")


def _most_read(query: Query, readings: list[str]) -> str:
    """The first of the readings that leave the fewest cells of the table unread, as the reader chooses."""
    readings = list(dict.fromkeys(readings))
    if len(readings) == 1:
        return readings[0]
    counts = [query.let(f"count({reading}) OVER ()") for reading in readings]
    cases = []
    for place, reading in enumerate(readings[:-1]):
        is_best = " AND ".join(f"{counts[place]} >= {count}" for count in counts[place + 1 :])
        cases.append(f"WHEN {is_best} THEN {reading}")
    return query.let(f"CASE {' '.join(cases)} ELSE {readings[-1]} END")


def _unless_missing(query: Query, column: Column, value: str, number: str | None) -> str:
    """NULL for a cell that the analyst declared to be a blank. Among numbers, -200 also stands for -200.0."""
    if not column.missing:
        return value
    is_missing = one_of(_texts(query, column)[1], column.missing)
    with_points = [word.replace(",", ".") if column.spelling.decimal == "comma" else word for word in column.missing]
    numbers = Number().parse(with_points).dropna()
    if number and len(numbers):
        is_missing += f" OR {number} IN ({', '.join(map(query.database.constant, numbers))})"
    return query.let(f"CASE WHEN {is_missing} THEN NULL ELSE {value} END")


def _folded(query: Query, text: str, known_letters: str) -> str:
    """`vocabulary.fold`. A database's own `lower` may know only ASCII, so the labels' other letters are spelled out."""
    capitals = {letter.upper(): letter for letter in sorted(set(known_letters)) if not letter.isascii()}
    pairs = [("\u00a0", " "), *((old, new) for old, new in capitals.items() if old != new and old.lower() == new)]
    text = f"lower({text})"
    for start in range(0, len(pairs), _REPLACEMENTS_A_STEP):
        text = query.let(query.database.replaced(text, dict(pairs[start : start + _REPLACEMENTS_A_STEP])))
    return text


def _usual_spelling(query: Query, label: str, folded: Field) -> str:
    count = query.let(f"count(*) OVER (PARTITION BY {label})")
    commonest_first = f"ORDER BY {count} DESC, {label}{query.database.by_bytes}"
    return query.let(f"first_value({label}) OVER (PARTITION BY {folded} {commonest_first})")
