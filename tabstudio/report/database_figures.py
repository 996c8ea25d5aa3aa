"""The figures of a report on linked tables. None of them holds a real row."""

from dataclasses import dataclass, replace

from tabstudio.report.departures import Departure
from tabstudio.report.history_figures import Histories
from tabstudio.report.history_verdicts import judge_histories, privacy_with_histories
from tabstudio.report.verdicts import REAL_VALUES, TOO_CLOSE, Checks, Verdict, is_grave, judge_cells, judge_validity
from tabstudio.report.versus import ColumnShares, Versus
from tabstudio.rules.ruleset import Finding
from tabstudio.synthesis.validation import Coincidences
from tabstudio.wording import counted, listed

ABOUT_INTEGRITY = "Counted on the tables themselves. An orphan points to a row that does not exist."
ABOUT_RELATIONS = (
    "How strongly a column goes with one of its parent's, for the strongest of each link: 0 is not at all, 1 is fully, "
    "and below 0 is the other way round from the real tables."
)


@dataclass(frozen=True)
class TableFigures:
    """One table that was made new."""

    name: str
    real_rows: int
    rows: int
    shapes: list[ColumnShares]
    departures: list[Departure]
    findings: list[Finding]
    checks: Checks
    coincidences: Coincidences | None = None

    @property
    def rows_that_came_back(self) -> str | None:
        """A sentence on the commonplace real rows that new ones equal, if some were unseen."""
        if not (self.coincidences and self.coincidences.unseen):
            return None
        of_learned, of_unseen = self.coincidences.shares
        return (
            f"In {self.name}, {of_learned:.1%} of the commonplace training rows come back, against {of_unseen:.1%} of "
            "the unseen ones."
        )


@dataclass(frozen=True)
class KeptTable:
    """A lookup, whose rows are the real ones."""

    name: str
    rows: int
    private: list[str]  # its columns of personal details or points


@dataclass(frozen=True)
class Fault:
    """How many rows break a key or a link, in the real tables and in the synthetic ones."""

    table: str
    what: str  # such as "Orphans"
    where: str
    real: int
    synthetic: int


@dataclass(frozen=True)
class Relation:
    """How strongly a child's column goes with its parent's: 0 is not at all, and below 0 is the other way round."""

    link: str
    parent_column: str
    child_column: str
    strength: Versus
    is_lost: bool


@dataclass(frozen=True)
class DatabaseReport:
    """How realistic, valid and private a synthetic database is."""

    tables: list[TableFigures]
    lookups: list[KeptTable]
    integrity: list[Fault]
    relations: list[Relation]  # the strongest of each link
    histories: Histories
    notes: list[str]

    @property
    def rows(self) -> int:
        """That were made new."""
        return sum(table.rows for table in self.tables)

    @property
    def size(self) -> str:
        """In a sentence."""
        return f"{counted(self.rows, 'new row')} in {counted(len(self.tables), 'table')}."

    @property
    def contents(self) -> list[tuple[str, int, int, str]]:
        """Each table's name, its real and its synthetic number of rows, and what these rows are."""
        made = [(table.name, table.real_rows, table.rows, "Made new") for table in self.tables]
        return made + [(each.name, each.rows, each.rows, "Real: a lookup, kept as it is") for each in self.lookups]

    @property
    def verdict(self) -> list[Verdict]:
        """Realistic, valid and private, in that order."""
        return [judge_histories(self.histories, self.departures), self._validity(), self._privacy()]

    @property
    def summary(self) -> str:
        """The verdicts' headings in a line."""
        return " ".join([self.size, *(f"{verdict.heading}." for verdict in self.verdict)])

    @property
    def departures(self) -> list[Departure]:
        """Of each table's columns, then of the relations across links."""
        of_columns = [
            Departure(f"{table.name}.{departure.column}", f"In {table.name}: {departure.text}")
            for table in self.tables
            for departure in table.departures
        ]
        of_relations = [
            Departure(
                each.child_column,
                f"{each.child_column} goes with {each.parent_column} at a strength of {each.strength.synthetic:.2f}, "
                f"against {each.strength.real:.2f} in the real tables.",
            )
            for each in self.relations
            if each.is_lost
        ]
        return of_columns + of_relations

    @property
    def kept(self) -> str:
        """A sentence about the lookups, if there are any."""
        names = listed(lookup.name for lookup in self.lookups)
        return f"Kept as they are, so their rows are real: {names}." if self.lookups else ""

    def _validity(self) -> Verdict:
        rules = judge_validity([finding for table in self.tables for finding in table.findings], self.rows)
        kept = {lookup.name for lookup in self.lookups}
        faults = [fault for fault in self.integrity if fault.synthetic]
        if made := [fault for fault in faults if fault.table not in kept or fault.synthetic > fault.real]:
            sentences = (f"{fault.what} in {fault.where}: {counted(fault.synthetic, 'row')}." for fault in made[:2])
            return Verdict(False, "Not valid", "").adding(*sentences, rules.text)
        if faults:
            return rules.adding("The new tables have no orphan, repeated key or cycle. A lookup keeps its real ones.")
        return rules.adding("There is no orphan, repeated key or cycle.")

    def _privacy(self) -> Verdict:
        for lookup in self.lookups:
            if lookup.private:
                text = (
                    f"{lookup.name} is a lookup, so its rows are real, and {listed(lookup.private)} may be personal. "
                    "Have the table made new, or if that is no secret, set the role to plain."
                )
                return privacy_with_histories(Verdict(False, f"{REAL_VALUES} {lookup.name}", text), self.histories)
        if not self.rows:
            return Verdict(False, "Nothing was made new", self.kept)
        exposures = [
            replace(exposure, column=f"{table.name}.{exposure.column}")
            for table in self.tables
            for exposure in table.checks.exposures
        ]
        weaknesses = (f"In {table.name}: {table.checks.weakness}" for table in self.tables if table.checks.weakness)
        cells = judge_cells(exposures, next(weaknesses, None))
        copied = (table for table in self.tables if table.coincidences and table.coincidences.is_beyond_chance)
        if (table := next(copied, None)) and not is_grave(cells):
            cells = Verdict(False, TOO_CLOSE, table.rows_that_came_back or "").adding(cells.text)
        return privacy_with_histories(cells, self.histories).adding(self.kept)
