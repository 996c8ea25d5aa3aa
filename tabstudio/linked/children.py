"""Draw the rows of some parents, until each passes the rules about one row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.linked.histories.base import DrawnRows, Wanted, positions, run_lengths
from tabstudio.linked.parts import Part
from tabstudio.linked.series import Grid, Paths
from tabstudio.rules.base import Rule
from tabstudio.rules.ruleset import Finding
from tabstudio.synthesis.repair import repair
from tabstudio.synthesis.sampling import REDRAWS, RowSampler
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.validation import DRAWN_AGAIN
from tabstudio.table.columns import from_numbers
from tabstudio.table.conditions import Condition, meets
from tabstudio.table.kinds.base import DAY, as_numbers
from tabstudio.table.table import Table, row_hashes

_FEW_VALUES = 300
_FIRST_PULL = 0.004
_REDRAWS_OF_A_REPEAT = 12  # the last free value of a key within a parent takes some finding


@dataclass(frozen=True)
class Brood:
    """Some parents, and what is asked of their rows. It has a seed of its own, so it is the same wherever it runs."""

    wanted: Wanted
    seed: tuple[int, ...]
    steered: Sequence[Condition] = ()  # too rare to wait for, so their cells are given
    paths: Paths | None = None


@dataclass(frozen=True)
class Children:
    """Rows beside their parents' cells, with placeholders for what will be made up."""

    table: Table
    parents: np.ndarray
    streams: np.ndarray  # equal for the rows of one recurring payment
    findings: list[Finding]


def draw_children(shared: tuple[Part, Drawing], brood: Brood) -> Children:
    """A row whose key keeps repeating another's is left out."""
    part, settings = shared
    return _Drawer(part, settings, brood).children()


class _Drawer:
    def __init__(self, part: Part, settings: Drawing, brood: Brood) -> None:
        assert part.rows
        self.part, self.info, self.brood = part, part.info, brood
        self.rng = np.random.default_rng(brood.seed)
        self.sampler = RowSampler(part.synthesizer, settings, self.rng)
        self.drawn = self._with_paths(part.rows.draw(brood.wanted, settings, self.rng))
        parents = self.drawn.parents
        self.order = np.lexsort((-np.arange(len(parents)), parents)) if self.info.runs_back else np.arange(len(parents))

    def _with_paths(self, drawn: DrawnRows) -> DrawnRows:
        """A row that is drawn again stays by its series' path, and moves towards the middle a little more each time."""
        paths, timeline = self.brood.paths, self.brood.wanted.timeline
        if not paths or not timeline or drawn.times is None:
            return drawn
        grid = Grid.of(drawn.parents, timeline.calendar.ticks(drawn.times), len(self.brood.wanted.counts))
        own, names = paths.restored(drawn.own, grid, timeline.calendar), [path.column.name for path in paths.paths]

        middles = own[names].groupby(drawn.parents).transform("median")
        tries = np.zeros(len(own))

        def again(rows: np.ndarray, known: pd.DataFrame) -> pd.DataFrame:
            parts = drawn.again(rows, known.drop(columns=names, errors="ignore"))
            pull = np.minimum(_FIRST_PULL * 2 ** tries[rows], 1)
            tries[rows] += 1
            for path in paths.paths:
                values, middle = (as_numbers(each[path.column.name].iloc[rows]) for each in (own, middles))
                parts[path.column.name] = from_numbers(values + pull * (middle - values), path.column)
            return parts

        return replace(drawn, own=own, again=again)

    def children(self) -> Children:
        given = self._supplied()
        table = self.sampler.candidates.completed(self.drawn.own, given) if len(given) else given
        table, given = table.take(self.order), given.take(self.order)
        if len(table):
            table = self._valid(*self._across_rows(table, given))
        is_kept = ~np.any([np.zeros(len(table), bool), *(rule.broken(table) for rule in self._keys)], 0)
        firsts = np.arange(len(table)) if self.drawn.firsts is None else self.drawn.firsts
        rows = self.order[is_kept]
        return Children(table.where(is_kept), self.drawn.parents[rows], firsts[rows], self.sampler.tally.all_findings)

    @property
    def _keys(self) -> list[Rule]:
        return [rule for rule in self.sampler.rules if rule.unique_columns]

    def _supplied(self) -> Table:
        """The parent's cells, the time, the row's number and its balance."""
        info, drawn, synthesizer = self.info, self.drawn, self.part.synthesizer
        given, context = synthesizer.blank_table(len(drawn.parents)), self.brood.wanted.context.take(drawn.parents)
        for column in context.columns:
            given = given.with_column(given.column(column.name), context.rows[column.name])
        if info.time and drawn.times is not None:
            given = given.put(info.time, np.where(self.rng.random(len(given)) < info.undated, np.nan, drawn.times))
            own_rules = [rule for rule in self.sampler.rules if rule.columns == [info.time]]
            # Rows that come before the real period's first hour, or after its last, move into it together.
            moves = repair(given, own_rules, self.sampler.plan, set()).table.values(info.time) - given.values(info.time)
            by_day = moves.groupby([drawn.parents, drawn.times // DAY])
            moves = by_day.transform("max").clip(lower=0) + by_day.transform("min").clip(upper=0)
            given = given.put(info.time, given.values(info.time) + moves * given.column(info.time).type.has_clock)
            given = repair(given, own_rules, self.sampler.plan, set()).table
        if info.balance and drawn.balances is not None:
            given = given.put(info.balance, drawn.balances)
            for rule in synthesizer.rules.enabled:
                given = rule.snap(given, info.balance) if rule.columns == [info.balance] else given
        places = positions(drawn.parents)
        for rule in synthesizer.rules.enabled:
            numbers = rule.numbered(
                run_lengths(drawn.parents) - 1 - places if rule.column in info.counts_back else places
            )
            if numbers is not None and rule.column in info.supplied and rule.column != info.time:
                given = given.put(rule.column, numbers)
        return given

    def _across_rows(self, table: Table, given: Table) -> tuple[Table, Table]:
        """Mend what ties the rows together. Those cells are then given, so that no later draw undoes it."""
        plan, tally = self.sampler.plan, self.sampler.tally
        for rule in tally.in_force:
            if rule.is_of_one_row or plan.made_up_names & set(rule.columns):
                continue
            if rule.column == self.info.balance:
                kept = [
                    name for name in rule.columns if name not in self.info.supplied and table.column(name).is_number
                ]
            elif rule.column not in self.info.supplied:
                broken, kept = rule.broken(table), [name for name in rule.columns if name not in self.info.supplied]
                tally[rule].repaired(rule.remedy, int(broken.sum()))
                table = rule.repair(table, broken, plan.repair_context(set(self.info.supplied)))
            else:
                continue
            for name in kept:
                given = given.with_column(given.column(name), table.rows[name])
        return table, given

    def _valid(self, table: Table, given: Table) -> Table:
        candidates, tally, synthesizer = self.sampler.candidates, self.sampler.tally, self.part.synthesizer
        rows = np.flatnonzero(~meets(table, self.brood.steered))
        if len(rows):
            cells = candidates.cells_meeting(self.brood.steered, len(table))
            for name in {condition.column.name for condition in self.brood.steered} - set(self.info.supplied):
                given = given.put(name, cells.values(name), ~meets(table, self.brood.steered))
            table = self._drawn_again(table, given, rows)
        # What no draw can change is left to whoever checks whole subjects.
        rules = [rule for rule in self.sampler.rules if set(rule.columns) - set(self.info.supplied)]
        rounds = 2 * REDRAWS if self.brood.paths else REDRAWS
        for number in range(_REDRAWS_OF_A_REPEAT):
            faults = [(rule, rule.broken(table)) for rule in (rules if number < rounds else self._keys)]
            is_refused = np.any([np.zeros(len(table), bool), *(broken for _, broken in faults)], 0)
            is_copy = synthesizer.is_copy(table) & ~is_refused & (number < rounds)
            if number == 0:
                tally.copies.repaired(DRAWN_AGAIN, int(is_copy.sum()))
                for rule, broken in faults:
                    tally[rule].repaired(DRAWN_AGAIN, int(broken.sum()))
            if number < rounds:
                is_refused |= is_copy | synthesizer.real_values.refused(table, given)
            if not is_refused.any():
                break
            with_free_values = self._with_free_values(table, given) if number else given
            table = self._drawn_again(table, with_free_values, np.flatnonzero(is_refused))
        fixed = {name for name in given.names if given.recorded(name).any()}
        return mended(table, rules, self.sampler, fixed, self.info.supplied)

    def _with_free_values(self, table: Table, given: Table) -> Table:
        """A row that keeps repeating a label within its parent, as a course, is given one that the parent lacks."""
        for rule in self._keys:
            drawn = [name for name in rule.unique_columns if name not in self.info.supplied]
            others = [name for name in rule.unique_columns if name in self.info.supplied]
            if len(drawn) == 1 and table.rows[drawn[0]].nunique() <= _FEW_VALUES:
                values = _free_values(
                    row_hashes(table.rows[others]), table.values(drawn[0]), rule.broken(table), self.rng
                )
                given = given.put(drawn[0], values, values.notna().to_numpy())
        return given

    def _drawn_again(self, table: Table, given: Table, rows: np.ndarray) -> Table:
        candidates, given = self.sampler.candidates, given.take(rows)
        parts = self.drawn.again(self.order[rows], candidates.known_parts(len(rows), given))
        return table.with_rows(rows, candidates.completed(parts, given))


def _free_values(groups: np.ndarray, values: pd.Series, repeats: np.ndarray, rng: np.random.Generator) -> pd.Series:
    """For each repeat a value that its group does not have, the common ones rather. Other rows are blank."""
    used = pd.DataFrame({"group": groups, "value": values})
    options = used.loc[repeats, ["group"]].drop_duplicates().merge(values.value_counts().reset_index(), "cross")
    options = options.set_axis(["group", "value", "count"], axis=1).merge(used, "left_anti", ["group", "value"])
    options = options.iloc[np.argsort(rng.exponential(size=len(options)) / options["count"].to_numpy())]
    wanting, offered = (side.assign(turn=side.groupby("group").cumcount()) for side in (used[repeats], options))
    chosen = wanting.drop(columns="value").merge(offered, "left", ["group", "turn"])
    return chosen["value"].set_axis(wanting.index).reindex(values.index)


def mended(table: Table, rules: Sequence[Rule], sampler: RowSampler, fixed: set[str], kept: Sequence[str]) -> Table:
    """With the rules repaired as far as they can be, away from `fixed`, and never in the columns `kept`."""
    repaired = repair(table, rules, sampler.plan, fixed | set(kept))
    if not repaired.mended:
        return table
    result = repaired.recorded_in(sampler.tally)
    for name in kept:
        result = result.with_column(table.column(name), table.rows[name])
    return result
