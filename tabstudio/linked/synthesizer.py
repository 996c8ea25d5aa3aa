"""A fitted flat file whose rows belong together."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tabstudio.linked.parts import Part
from tabstudio.linked.sheets import Sheet
from tabstudio.linked.structure import Structure
from tabstudio.rules.base import Rule
from tabstudio.rules.dates import DatePart
from tabstudio.rules.ranges import Range
from tabstudio.storage import documents, formats
from tabstudio.synthesis import synthesizer as plain
from tabstudio.synthesis.registry import FOR_FEW_ROWS, engine_class
from tabstudio.synthesis.synthesizer import Synthesizer, SynthesizerInfo
from tabstudio.table.table import Table

Cell = float | str | None


@dataclass(frozen=True)
class Roster:
    """A fixed set of entities, such as tickers or branches, that are lookups and stay the real ones."""

    cells: dict[str, list[Cell]] | None  # None if they are subjects, and only their number stays
    counts: list[int]  # of each one's children
    times: list[list[float]] | None  # of each series' rows

    @classmethod
    def of(cls, sheets: list[Sheet], times: np.ndarray | None, is_keyed: bool) -> "Roster":
        """From the first two parts of a file. `times` are those of a series' rows."""
        table, parents = sheets[0].table, sheets[1].parents
        kept = (column.name for column in table.columns if column.role == "plain")
        cells = {name: [None if v != v else v for v in table.values(name).tolist()] for name in kept}
        counts = np.bincount(parents, minlength=len(table))
        if times is None:
            return cls(cells, counts.tolist(), None)
        by_series = np.split(times[np.lexsort((times, parents))], counts.cumsum()[:-1])
        return cls(None if is_keyed else cells, counts.tolist(), [np.unique(each).tolist() for each in by_series])

    def put(self, drawn: Table) -> Table:
        """The real entities' plain cells in place of the drawn ones."""
        for name, values in (self.cells or {}).items():
            drawn = drawn.put(name, np.array(values, float) if drawn.column(name).is_ordered else values)
        return drawn


@dataclass(frozen=True)
class Layout:
    """How a file is put together again."""

    structure: Structure
    roster: Roster | None
    rows_a_subject: float


@dataclass(frozen=True)
class LinkedSynthesizer(Synthesizer):
    """Its parts draw the rows. Its own engine is a copula, which serves only to complete a partial table."""

    layout: Layout
    parts: tuple[Part, ...]  # the coarsest first

    @property
    def structure(self) -> Structure:
        return self.layout.structure

    @property
    def row_by_row(self) -> Synthesizer:
        """The fit that draws each row alone."""
        note = f"A partial table is completed row by row, here by the {FOR_FEW_ROWS} engine."
        info = replace(self.info, settings=replace(self.info.settings, engine=FOR_FEW_ROWS), notes=[note])
        return Synthesizer(info, self.engine, self.real)

    def open_ended(self) -> "LinkedSynthesizer":
        """For rows past the real period, without the found upper bounds of what grows with time."""
        names = following_time(self.info.rules.enabled, self.structure.time)
        names |= {self.structure.time or "", *(column.name for column in self.columns if column.is_time)}

        def opened(info: SynthesizerInfo) -> SynthesizerInfo:
            is_bound = (isinstance(rule, Range) and rule.found and rule.column in names for rule in info.rules.rules)
            rules = (replace(rule, high=None) if bound else rule for rule, bound in zip(info.rules.rules, is_bound))  # type: ignore[call-arg]
            return replace(info, rules=replace(info.rules, rules=tuple(rules)))

        parts = tuple(part.with_info(opened(part.synthesizer.info)) for part in self.parts)
        return replace(self, info=opened(self.info), parts=parts)

    def write_into(self, folder: Path) -> None:
        super().write_into(folder)
        documents.save_in(folder, formats.LINKED, self.layout)
        for number, part in enumerate(self.parts):
            part.save(folder / f"part-{number}")


def following_time(rules: list[Rule], time: str | None) -> set[str]:
    """The columns that number rows, or that are a part of their time."""
    counters = {rule.column for rule in rules if rule.numbered(np.empty(0)) is not None}
    return counters | {rule.column for rule in rules if isinstance(rule, DatePart) and time in rule.columns}


def load_synthesizer(path: str | Path) -> Synthesizer:
    """Open the folder that `Synthesizer.save` wrote.

    >>> ts.fit_synthesizer(orders, ts.Fitting(engine="copula")).save("fit")
    >>> len(ts.synthesize(ts.load_synthesizer("fit")).table())
    300
    """
    folder = Path(path)
    if (folder / formats.RELEASE.file_name).exists():
        from tabstudio.synthesis.private.synthesizer import PrivateSynthesizer

        return PrivateSynthesizer.load(folder)
    if not (folder / formats.LINKED.file_name).exists():
        return plain.load_synthesizer(path)
    whole, layout = plain.load_synthesizer(path, with_engine=False), documents.load_in(folder, formats.LINKED, Layout)
    engine = engine_class(FOR_FEW_ROWS).load(folder) if whole.info.has_engine else None
    count = max(len(layout.structure.levels), 1) + 1
    parts = tuple(Part.load(folder / f"part-{number}") for number in range(count))
    return LinkedSynthesizer(whole.info, engine, whole.real, layout, parts)
