"""Decide each column's kind and spelling, from all of its cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tabstudio.errors import Ambiguous
from tabstudio.table import parsing
from tabstudio.table.census import FEW, UNUSUAL, Census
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

    def __init__(self, census: Census, position: int, name: str, wish: Wish, reading: Reading) -> None:
        self.census, self.position, self.name, self.wish, self.reading = census, position, name, wish, reading
        self.notes: list[Note] = []
        self.kept = f"v IS NOT NULL AND NOT {parsing.one_of('v', wish.missing)}"
        self.cells, self.coded = self.ask("sum(n)", f"bool_or(regexp_matches(v, {literal(_CODE)}))")
        self.family: str | None = None  # the reading option that this column depends on
        self.ways: list[str] = []
        self.example: str | None = None  # a cell on which the ways disagree
        self._find_ways()

    def ask(self, *figures: str, where: str = "NOT blank") -> tuple[Any, ...]:
        return self.census.figures(self.position, *figures, where=f"{self.kept} AND {where}", alone=self._is_apart)

    @property
    def _is_apart(self) -> bool:
        """Its questions are of no use to other columns."""
        return self.wish.missing != self.reading.missing

    def _parse(self, way: str) -> str:
        if way == "point":
            return f"coalesce(x, {parsing.number('v', way)})"
        if way in WAYS["dates"]:
            return f"coalesce(iso, {parsing.time('v', way)})"
        return parsing.number("v", way) if way == "comma" else parsing.time("v", way)

    def _failures(self, way: str) -> tuple[int, str | None]:
        """How many cells cannot be read this way, and one of them."""
        count, stray = self.ask("sum(n)", "min(v)", where=f"CASE WHEN NOT blank THEN ({self._parse(way)}) IS NULL END")
        return count or 0, stray

    def _may_fit(self, way: str) -> bool:
        """A few cells are enough to rule most ways out, which spares a long column a whole pass."""
        if self.census.sizes[self.position] <= FEW:
            return True
        few = f"(FROM cells WHERE {self.kept} AND NOT blank LIMIT 20)"
        query = f"WITH cells AS {{cells}} SELECT position FROM {few} WHERE ({self._parse(way)}) IS NULL"
        return not self.census.rows(self.position, query)

    def _find_ways(self) -> None:
        kind = self.wish.kind
        if not self.cells or kind in ("label", "text", "identifier"):
            return
        is_time, is_number = kind in ("date", "timestamp"), kind in ("number", "whole number")
        plain, compact, dated, currencies = self.ask(
            r"bool_and(CASE WHEN iso IS NULL THEN regexp_full_match(v, '-?\d+') ELSE false END)",
            r"bool_and(CASE WHEN strlen(v) = 8 THEN v ~ '(19|20)\d\d[01]\d[0-3]\d' ELSE false END)",
            r"bool_and(CASE WHEN iso IS NULL THEN regexp_matches(v, '\d\d') ELSE true END)",
            f"count(DISTINCT CASE WHEN {UNUSUAL} THEN nullif(regexp_extract(v, {literal(parsing.CURRENCY)}), '') END)",
        )
        maybe_day = is_time or (kind is None and not _ID_NAME.search(self.name) and not _NO_DATE_NAME.search(self.name))
        if maybe_day and (compact or (plain and is_time)) and not self._failures("compact")[0]:
            self.family, self.ways = "dates", ["compact"]
        elif is_number or is_time:
            self._try("decimal" if is_number else "dates", forced=True)
        elif plain and not self.coded:
            self.family, self.ways = "decimal", list(WAYS["decimal"])
        elif not (not self.coded and currencies < 2 and self._try("decimal")) and dated and kind is None:
            self._try("dates")

    def _try(self, family: str, forced: bool = False) -> bool:
        ways = [way for way in WAYS[family] if forced or self._may_fit(way)]
        failures = {way: self._failures(way)[0] for way in ways}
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
        lost, stray = self._failures(way)
        if lost and column.kind != "yes/no":
            self.note(f'Read {counted(lost, "cell")} such as "{stray}" as blank, being no {column.kind},')
        return self._as_time(column, way) if self.family == "dates" else self._as_number(column, way)

    def note(self, text: str, option: str | None = None) -> None:
        self.notes.append(Note(text, option))

    def _as_time(self, column: Column, way: Any) -> Column:
        (timed,) = self.ask(f"bool_or(({self._parse(way)})::TIME != TIME '00:00')")
        zoned, ordered, short_year = self.ask(
            f"bool_or(regexp_matches(lower(v), {literal(parsing.ZONED)}))",
            r"bool_or(regexp_matches(v, '^\d{1,2}[-/.] ?\d{1,2}[-/.]'))",
            r"bool_or(NOT regexp_matches(v, '\d{4}'))",
            where="(iso IS NULL OR suffix(v, 'Z')) AND NOT blank",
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
        text = parsing.number_text("v", way)
        text = f"CASE WHEN x IS NULL THEN {text} ELSE v END" if way == "point" else text
        places = "CASE WHEN contains(t, '.') AND NOT contains(lower(t), 'e') THEN strlen(t) - instr(t, '.') ELSE 0 END"
        found = self.census.rows(
            self.position,
            f"WITH cells AS {{cells}} SELECT position, count(DISTINCT y), sum(n), "
            f"bool_and(y = floor(y) AND abs(y) < 1e15), min(y), max(y), min({places}), max({places}), "
            f"min(v) FILTER (v != t) FROM (SELECT position, v, n, {text} AS t, try_cast(t AS DOUBLE) AS y FROM cells "
            f"WHERE NOT {parsing.is_declared_missing('v', column.missing, Spelling(decimal=way))}) "
            "WHERE isfinite(y) GROUP BY ALL",
            self._is_apart,
        )
        distinct, cells, whole, low, high, fewest, most, marked = found[0] if found else (0,) * 8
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
            "sum(n)",
            f"count(DISTINCT {value if exact else f'lower({value})'})",
            "avg(length(v) - length(replace(v, ' ', '')))",
            "avg(strlen(v))",
            f"sum(n) FILTER (raw != {value})",
            where="true",
        )
        if tidied:
            self.note("Removed spaces around text, or an apostrophe before a formula,", "exact_text")
        kind = self.wish.kind or _text_kind(self.name, cells or 0, distinct or 0, spaces or 0, length or 0)
        merged = self._case_variants(value) if kind in ("label", "yes/no") and not exact else {}
        if merged:
            rare, usual = next(iter(merged.items()))
            self.note(f'Merged labels that differ only in case, such as "{rare}" with "{usual}",', "exact_text")
        if self.wish.kind is None and self.cells and not self.coded:
            self._note_near_misses()
        return replace(column, kind=kind, spelling=Spelling(merged=merged))

    def _case_variants(self, value: str) -> dict[str, str]:
        query = (
            "WITH cells AS {cells} SELECT position, label, first(label) OVER (PARTITION BY position, "
            "lower(replace(label, chr(160), ' ')) ORDER BY n DESC, label) AS usual "
            f"FROM (SELECT position, {value} AS label, sum(n) AS n FROM cells WHERE {self.kept} GROUP BY ALL) "
            "QUALIFY label != usual ORDER BY label"
        )
        return {rare: usual for rare, usual in self.census.rows(self.position, query, self._is_apart)[:5_000]}  # noqa: C416

    def is_plain(self, column: Column) -> bool:
        """Whether a bare cast reads every cell as the full parser does."""
        if column.missing or column.spelling.merged:
            return False
        cast, typed = parsing.cast("raw", column), parsing.typed("raw", column, self.reading.exact_text)
        if column.is_number and column.spelling.decimal != "comma":
            typed = f"coalesce({'round(x)' if column.kind == 'whole number' else 'x'}, {typed})"
        elif column.kind == "timestamp" and column.spelling.dates != "compact":
            typed = f"coalesce(iso, {typed})"
        return bool(
            self.census.figures(self.position, f"bool_and({cast} IS NOT DISTINCT FROM {typed})", where="true")[0]
        )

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


@dataclass(frozen=True)
class Decision:
    column: Column
    notes: tuple[Note, ...]  # what reading it that way does to its cells
    is_plain: bool


def decide_columns(
    census: Census, wishes: Sequence[tuple[int, str, Wish]], reading: Reading, separator: str | None
) -> list[Decision]:
    """One for each (position, name, wish)."""
    surveys = [_Survey(census, position, name, wish, reading) for position, name, wish in wishes]
    usual: dict[str, str | None] = {}
    for family, ways in WAYS.items():
        shown = {s.ways[0] for s in surveys if s.family == family and len(s.ways) == 1} & set(ways)
        usual[family] = shown.pop() if len(shown) == 1 else None
    if usual["decimal"] is None:
        # Semicolons go with decimal commas. Elsewhere a point is a decimal point unless the file shows otherwise.
        examples = [s.example for s in surveys if s.family == "decimal" and s.example]
        doubtful = separator == "semicolon" or (separator in ("tab", "pipe") and any("," in e for e in examples))
        usual["decimal"] = None if doubtful else "point"
    columns = [survey.decide(usual) for survey in surveys]
    return [Decision(column, tuple(s.notes), s.is_plain(column)) for s, column in zip(surveys, columns)]
