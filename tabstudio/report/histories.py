"""Measure synthetic entities, each with all the rows under it, against real ones."""

from collections.abc import Iterator, Mapping

import numpy as np

from tabstudio.progress import Progress, silent
from tabstudio.report.attacks import Suspects
from tabstudio.report.detecting import Grouped, detect
from tabstudio.report.history_figures import Histories, SubjectTest
from tabstudio.report.history_verdicts import FEWEST_UNSEEN
from tabstudio.report.paths import group_paths
from tabstudio.report.sides import Sides
from tabstudio.report.spreads import SAME_OR_NOT, Measured, Spread, spread, unit_of
from tabstudio.report.summaries import MAX_COLUMNS, steps, summary
from tabstudio.report.tiers import Tie, Tiers, handed_down, history_walk, subjects_of
from tabstudio.report.verdicts import FEWEST_FOR_A_DETECTOR
from tabstudio.report.versus import ColumnShares
from tabstudio.synthesis.fitting import FEW_ROWS
from tabstudio.table.table import Table

ENOUGH_UNSEEN = 200  # subjects; with fewer, a detector is shown the training ones too
FEWEST_FOR_AN_ATTACK = 8  # subjects on each side
ATTACKED = 20_000  # rows of each side


class HistoryComparison:
    """Real tiers beside synthetic ones. `unseen` marks the real rows that the engine never saw, by tier."""

    def __init__(self, real: Tiers, synthetic: Tiers, unseen: Mapping[str, np.ndarray]) -> None:
        self.real, self.synthetic, self.unseen = real, synthetic, unseen
        self.found = Histories()

    def measure(self, progress: Progress = silent) -> Histories:
        """All figures."""
        for place, (name, tier) in enumerate(self.real.items()):
            progress(place / len(self.real), f"Comparing the {tier.nouns} with the real ones")
            if tier.tie:
                self._follow(name)
            if self._stands_alone(name):
                self._judge_whole(name)
        return self.found

    def count(self, name: str, tie: Tie, drawn_tie: Tie) -> None:
        """Add the chart of how many rows of a tier each parent has."""
        sides = []
        for tiers, each, groups in zip((self.real, self.synthetic), (tie, drawn_tie), self._groups(tie.parent)):
            counts = np.bincount(each.rows[each.rows >= 0], minlength=len(tiers[tie.parent]))
            sides.append(Measured(counts.astype(float), groups))
        nouns = self.real[name].nouns
        title = f"{nouns[0].upper()}{nouns[1:]} for each {self.real[tie.parent].noun}{tie.by}"
        chart = spread(title, sides[0], sides[1], subjects_of(self.real, tie.parent))
        self._add(self.found.counts, chart, f"the number of {nouns}")

    def attack(self, name: str, rows: tuple[Table, Table], is_whole: bool) -> bool:
        """Add the privacy tests on a tier's real and synthetic `rows`. True if they were enough to rule a leak out."""
        real, drawn = map(Grouped, rows, self._groups(name))
        parts = real.take(np.flatnonzero(~self.unseen[name])), real.take(np.flatnonzero(self.unseen[name])), drawn
        counts = [len(np.unique(part.groups)) for part in parts]
        columns = real.rows.varied().columns
        if columns and min(counts) >= FEWEST_FOR_AN_ATTACK:
            tables, groups = zip(*(part.shuffled(ATTACKED) for part in parts))
            suspects = Suspects(Sides(*(table.select(columns) for table in tables)), Sides(*groups))
            of = self.real[name].histories if is_whole else self.real[name].nouns
            test = SubjectTest(of, counts[1], len(columns), suspects.membership(), *suspects.nearness())
            self.found.subject_tests.append(test)
        return not columns or (counts[1] >= FEWEST_UNSEEN and min(counts) >= FEWEST_FOR_AN_ATTACK)

    def _judge_whole(self, name: str) -> None:
        """Each subject with all the rows under it."""
        tier, size, drawn_size = self.real[name], len(self.real[name]), len(self.synthetic[name])
        if not size:
            return
        rows = summary(self.real, name), summary(self.synthetic, name)
        children = self._children(name)
        is_judged = self._detect(f"whole {tier.histories}" if children else tier.nouns, name, rows)
        if not is_judged:
            sizes = f"{size:,} real and {drawn_size:,} synthetic {tier.nouns}"
            self.found.unjudged.append(f"{sizes} are too few to train a detector.")
        if not self.attack(name, rows, is_whole=bool(children)):
            sizes = f"{self.unseen[name].sum():,} unseen and {drawn_size:,} synthetic {tier.nouns}"
            self.found.untested.append(f"{sizes} are too few to test whether one is given away.")

    def _follow(self, name: str) -> None:
        """A tier's rows under their parents, and from each to the next."""
        tier = self.real[name]
        drawn_tie = self.synthetic[name].tie
        assert tier.tie and drawn_tie
        self.count(name, tier.tie, drawn_tie)
        for column, chart in self._changes(name):
            is_time = column == tier.time
            self._add(self.found.gaps if is_time else self.found.changes, chart, "their gaps" if is_time else column)
        self.found.paths.extend(group_paths(self.real, self.synthetic, name))
        if tier.cells.columns and not self._stands_alone(name):
            rows = steps(self.real, name), steps(self.synthetic, name)
            if not self._detect(f"{tier.nouns}, each beside its parent and the one before", name, rows) and len(tier):
                self.found.unjudged.append(f"Too few subjects have {tier.nouns} to train a detector on those.")

    def _changes(self, name: str) -> Iterator[tuple[str, Spread | None]]:
        tier, sides = self.real[name], (self.real, self.synthetic)
        walks = [history_walk(tiers, name)[0] for tiers in sides]
        groups = [each[walk.rows] for each, walk in zip(self._groups(name), walks)]
        subjects = subjects_of(self.real, name).take(walks[0].rows)
        for column in sorted(tier.cells.columns, key=lambda column: column.name != tier.time)[:MAX_COLUMNS]:
            changes = [walk.changes(tiers[name].cells, column.name) for tiers, walk in zip(sides, walks)]
            unit, size = unit_of(column, changes[0])
            title = f"{column.name} from one {tier.noun} to the next{unit}"
            real, drawn = (Measured(side / size, each) for side, each in zip(changes, groups))
            yield column.name, spread(title, real, drawn, subjects, () if column.is_ordered else SAME_OR_NOT)

    def _add(self, charts: list[ColumnShares], chart: Spread | None, where: str) -> None:
        if chart:
            charts.append(chart.shares)
            if chart.is_off:
                self.found.departures.append(chart.departure(where))

    def _detect(self, of: str, name: str, rows: tuple[Table, Table]) -> bool:
        """False if the rows are of too few subjects."""
        real, drawn = map(Grouped, rows, self._groups(name))
        unseen = real.take(np.flatnonzero(self.unseen[name]))
        if len(np.unique(unseen.groups)) >= ENOUGH_UNSEEN:
            real = unseen
        if len(np.unique(real.groups)) < FEW_ROWS or len(np.unique(drawn.groups)) < FEWEST_FOR_A_DETECTOR:
            return False
        if real.rows.columns:
            self.found.detections.append(detect(of, real, drawn))
        return True

    def _children(self, name: str) -> list[str]:
        return [child for child, tier in self.real.items() if tier.tie and tier.tie.parent == name]

    def _stands_alone(self, name: str) -> bool:
        """Whether a tier's entities are tested as subjects: it has no parent, or too few and has children itself."""
        tie = self.real[name].tie
        return not tie or (len(self.real[tie.parent]) < FEW_ROWS and bool(self._children(name)))

    def _groups(self, name: str) -> list[np.ndarray]:
        """For the real rows and the synthetic ones, the subject that each belongs to."""
        tiers = self.real[name], self.synthetic[name]
        tie = self.real[name].tie
        if not tie or self._stands_alone(name):
            return [np.arange(len(tier)) for tier in tiers]
        return [handed_down(above, tier.parents) for tier, above in zip(tiers, self._groups(tie.parent))]
