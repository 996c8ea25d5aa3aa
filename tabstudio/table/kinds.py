"""Decide each column's kind and spelling, from all of its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tabstudio.errors import Ambiguous
from tabstudio.table import parsing
from tabstudio.table.cells import Database
from tabstudio.table.columns import Column, Kind, Spelling
from tabstudio.table.parsing import literal
from tabstudio.table.reading import Note, Reading, counted

_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|key|uuid|guid|nbr|ssn|iban|sku|no)\.?$|^id[\W_]|编号)|[a-z](?:Id|ID)$")
_NO_DATE_NAME = re.compile(r"(?i:amount|price|total|count|population|revenue|version)")
_CODE = r"^-?0\d|^\+\d{9}|^\d{16,}$"  # leading zeros, phone numbers, and more digits than a float keeps
WAYS = {"decimal": ("point", "comma"), "dates": ("day-first", "month-first")}


@dataclass(frozen=True)
class Wish:
    """What the analyst, or the file that a model was trained on, says about a column."""

    kind: Kind | None = None
    missing: tuple[str, ...] = ()
    spelling: Spelling = field(default_factory=Spelling)


class _Survey:
    """One column's distinct cells, and the ways of reading that fit them."""

    def __init__(self, database: Database, position: int, name: str, wish: Wish, reading: Reading) -> None:
        self.database, self.name, self.wish, self.reading = database, name, wish, reading
        self.values, self.notes = f"values_{position}", list[Note]()
        database.execute(
            f"CREATE OR REPLACE TEMP TABLE {self.values} AS SELECT raw, v, n, "
            f"{parsing.one_of('v', parsing.BLANK_WORDS)} "
            f"AS blank FROM (SELECT c{position} AS raw, {parsing.trimmed('raw')} AS v, count(*) AS n FROM cells "
            f"GROUP BY raw) WHERE v IS NOT NULL AND NOT {parsing.one_of('v', wish.missing)}"
        )
        self.cells, self.coded = self.ask("sum(n)", f"bool_or(regexp_matches(v, {literal(_CODE)}))")
        self.family: str | None = None  # the reading option that this column depends on
        self.ways: list[str] = []
        self.example: str | None = None  # a cell on which the ways disagree
        self._find_ways()

    def ask(self, *figures: str, where: str = "NOT blank") -> tuple[Any, ...]:
        return self.database.execute(f"SELECT {', '.join(figures)} FROM {self.values} WHERE {where}").fetchall()[0]

    def _parse(self, way: str) -> str:
        return parsing.number("v", way) if way in WAYS["decimal"] else parsing.time("v", way)

    def _failures(self, way: str, few: bool = False) -> int:
        rows = f"(FROM {self.values} WHERE NOT blank {'LIMIT 20' if few else ''})"
        query = f"SELECT coalesce(sum(n), 0) FROM {rows} WHERE ({self._parse(way)}) IS NULL"
        return self.database.execute(query).fetchall()[0][0]

    def _find_ways(self) -> None:
        kind = self.wish.kind
        if not self.cells or kind in ("label", "text", "identifier"):
            return
        is_time, is_number = kind in ("date", "timestamp"), kind in ("number", "whole number")
        plain, compact, dated, currencies = self.ask(
            r"bool_and(regexp_full_match(v, '-?\d+'))",
            r"bool_and(regexp_full_match(v, '(19|20)\d\d[01]\d[0-3]\d'))",
            r"bool_and(regexp_matches(v, '\d\d'))",
            f"count(DISTINCT nullif(regexp_extract(v, {literal(parsing.CURRENCY)}), ''))",
        )
        maybe_day = is_time or (kind is None and not _ID_NAME.search(self.name) and not _NO_DATE_NAME.search(self.name))
        if maybe_day and (compact or (plain and is_time)) and not self._failures("compact"):
            self.family, self.ways = "dates", ["compact"]
        elif is_number or is_time:
            self._try("decimal" if is_number else "dates", forced=True)
        elif plain and not self.coded:
            self.family, self.ways = "decimal", list(WAYS["decimal"])
        elif not (not self.coded and currencies < 2 and self._try("decimal")) and dated and kind is None:
            self._try("dates")

    def _try(self, family: str, forced: bool = False) -> bool:
        ways = [way for way in WAYS[family] if forced or not self._failures(way, few=True)]
        failures = {way: self._failures(way) for way in ways}
        best = [way for way, count in failures.items() if count == (min(failures.values()) if forced else 0)]
        if not best:
            return False
        self.family, self.ways = family, best
        if len(best) == 2:
            (self.example,) = self.ask("min(v)", where=f"({self._parse(best[0])}) != ({self._parse(best[1])})")
        return True

    def decide(self, usual: dict[str, str | None]) -> Column:
        """`usual` is the way that the rest of the file shows, for each family."""
        column = Column(self.name, self.wish.kind or "label", missing=self.wish.missing)
        if self.family is None:
            return self._as_text(column)
        wanted = [getattr(self.reading, self.family), getattr(self.wish.spelling, self.family), usual[self.family]]
        way: Any = next((way for way in wanted if way in self.ways), None)
        if way is None and self.example:
            options = "day-first or month-first" if self.family == "dates" else "decimal or thousands marks"
            verb = "be" if self.family == "dates" else "have"
            raise Ambiguous(f'"{self.name}" could {verb} {options} ({self.example}).', self.family, WAYS[self.family])
        way = way or self.ways[0]
        blanks, word = self.ask("sum(n)", "mode(v)", where="blank")
        if blanks:
            self.note(f'Read {counted(blanks, "cell")} such as "{word}" as blank')
        lost, stray = self.ask("sum(n)", "min(v)", where=f"NOT blank AND ({self._parse(way)}) IS NULL")
        if lost and column.kind != "yes/no":
            self.note(f'Read {counted(lost, "cell")} such as "{stray}" as blank, being no {column.kind},')
        return self._as_time(column, way) if self.family == "dates" else self._as_number(column, way)

    def note(self, text: str, option: str | None = None) -> None:
        self.notes.append(Note(text, option))

    def _as_time(self, column: Column, way: Any) -> Column:
        value = self._parse(way)
        timed, zoned, ordered, short_year = self.ask(
            f"bool_or(({value})::TIME != TIME '00:00')",
            f"bool_or(regexp_matches(lower(v), {literal(parsing.ZONED)}))",
            r"bool_or(regexp_matches(v, '^\d{1,2}[-/.] ?\d{1,2}[-/.]'))",
            r"bool_or(NOT regexp_matches(v, '\d{4}'))",
        )
        if ordered or way == "compact":
            self.note(f"Read dates as {'year, month, day' if way == 'compact' else way}", "dates" if ordered else None)
        if short_year:
            self.note("Read two-digit years as 1969 to 2068")
        if zoned:
            self.note("Converted times to UTC")
        if timed and self.wish.kind == "date":
            self.note("Left out the time of day")
        dates = way if ordered or way == "compact" else None
        kind = self.wish.kind or ("timestamp" if timed else "date")
        return replace(column, kind=kind, spelling=Spelling(dates=dates, utc=bool(zoned)))

    def _as_number(self, column: Column, way: Any) -> Column:
        places = r"length(regexp_extract(t, '\.(\d*)$', 1))"
        distinct, cells, whole, low, high, fewest, most, marked = self.database.execute(
            f"SELECT count(DISTINCT x), sum(n), bool_and(x = floor(x) AND abs(x) < 1e15), min(x), max(x), "
            f"min({places}), max({places}), min(v) FILTER (v != t) "
            f"FROM (SELECT v, n, {parsing.number_text('v', way)} AS t, try_cast(t AS DOUBLE) AS x FROM {self.values}) "
            f"WHERE isfinite(x) AND NOT {parsing.is_declared_missing('v', column.missing, Spelling(decimal=way))}"
        ).fetchall()[0]
        if marked and way == "comma":
            self.note("Read numbers with a decimal comma", "decimal")
        elif marked:
            self.note("Read numbers without their signs or thousands marks", "decimal")
        if self.wish.kind == "whole number" and distinct and not whole:
            self.note("Rounded to whole numbers")
        kind = self.wish.kind
        if kind is None and whole and not marked and low >= 0 and not most:
            counts_rows = distinct == cells >= 20 and high - low + 1 == cells and low <= 1
            if counts_rows or (_ID_NAME.search(self.name) and (distinct > 50 or distinct == cells > 2)):
                return replace(column, kind="identifier", spelling=Spelling(decimal=way))
        kind = kind or ("yes/no" if distinct == 2 else "whole number" if whole and (most or 0) < 2 else "number")
        return replace(column, kind=kind, spelling=Spelling(way, most if most and fewest == most else None))

    def _as_text(self, column: Column) -> Column:
        if column.is_ordered:
            return column
        exact = self.reading.exact_text
        value = parsing.text("raw", exact)
        cells, distinct, spaces, length, tidied = self.ask(
            "coalesce(sum(n), 0)",
            f"count(DISTINCT {value if exact else f'lower({value})'})",
            "avg(length(v) - length(replace(v, ' ', '')))",
            "avg(strlen(v))",
            f"sum(n) FILTER (raw != {value})",
            where="true",
        )
        if tidied:
            self.note("Removed spaces around text, or an apostrophe before a formula,", "exact_text")
        kind = self.wish.kind or _text_kind(self.name, cells, distinct, spaces or 0, length or 0)
        merged = self._case_variants(value) if kind in ("label", "yes/no") and not exact else {}
        if merged:
            rare, usual = next(iter(merged.items()))
            self.note(f'Merged labels that differ only in case, such as "{rare}" with "{usual}",', "exact_text")
        if self.wish.kind is None and self.cells and not self.coded:
            self._note_near_misses()
        return replace(column, kind=kind, spelling=Spelling(merged=merged))

    def _case_variants(self, value: str) -> dict[str, str]:
        query = (
            "SELECT label, first(label) OVER (PARTITION BY lower(replace(label, chr(160), ' ')) "
            "ORDER BY n DESC, label) AS usual "
            f"FROM (SELECT {value} AS label, sum(n) AS n FROM {self.values} GROUP BY label) "
            "QUALIFY label != usual ORDER BY label LIMIT 5000"
        )
        return dict(self.database.execute(query).fetchall())

    def _note_near_misses(self) -> None:
        """A few stray cells keep a column from being numbers or dates. Name one."""
        for what, pattern in (("numbers", r"[-+($€£]*\d[\d.,]*[%)€]?"), ("dates", parsing.TIME)):
            strays, example = self.ask(
                "sum(n)", "min(v)", where=f"NOT blank AND NOT regexp_full_match(lower(v), {literal(pattern)})"
            )
            if not strays:
                self.note(f"Kept cells as text, as no one way of writing {what} fits them all,")
            elif strays <= 0.2 * self.cells:
                self.note(f'Kept {what} as text because of {counted(strays, "cell")} such as "{example}"')


def _text_kind(name: str, cells: int, distinct: int, spaces: float, length: float) -> Kind:
    if distinct == 2:
        return "yes/no"
    mostly_distinct = distinct > 0.6 * cells and (distinct >= 20 or (distinct == cells > 2 and spaces >= 3))
    if _ID_NAME.search(name) and (distinct > 50 or distinct == cells > 2):
        return "identifier"
    if mostly_distinct:
        return "identifier" if spaces < 0.5 else "text"
    return "text" if distinct > 100 and (spaces >= 6 or length > 80) else "label"


def decide_columns(
    database: Database, wishes: Sequence[tuple[int, str, Wish]], reading: Reading, separator: str | None
) -> list[tuple[Column, list[Note]]]:
    """For each (position, name, wish): the column, and what reading it that way does to its cells."""
    surveys = [_Survey(database, position, name, wish, reading) for position, name, wish in wishes]
    usual: dict[str, str | None] = {}
    for family, ways in WAYS.items():
        shown = {s.ways[0] for s in surveys if s.family == family and len(s.ways) == 1} & set(ways)
        usual[family] = shown.pop() if len(shown) == 1 else None
    if usual["decimal"] is None:
        # Semicolons go with decimal commas. Elsewhere a point is a decimal point unless the file shows otherwise.
        examples = [s.example for s in surveys if s.family == "decimal" and s.example]
        doubtful = separator == "semicolon" or (separator in ("tab", "pipe") and any("," in e for e in examples))
        usual["decimal"] = None if doubtful else "point"
    decided = [(survey.decide(usual), survey.notes) for survey in surveys]
    for survey in surveys:
        database.execute(f"DROP TABLE {survey.values}")
    return decided
