"""A fitted synthesizer: rules, a plan and an engine."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.numpy
from pydantic import Discriminator

from tabstudio.privacy.audit import RealValues
from tabstudio.privacy.differential.guarantee import Guarantee
from tabstudio.privacy.hashing import HashSet
from tabstudio.privacy.policy import Policy
from tabstudio.rules.ruleset import Rules
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import check_contents, writing_folder
from tabstudio.synthesis.engines.base import RowSource
from tabstudio.synthesis.plan import Plan
from tabstudio.synthesis.registry import engine_class
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.bins import Bins
from tabstudio.table.columns import Column
from tabstudio.table.table import Table, row_hashes

UNIQUE_ROWS = "rows"  # the key of their hashes in `Synthesizer.real`
OLD_FIT = (
    "This fit is from an earlier TabStudio, and may copy real ids, points and extreme values. To fit it again, run "
    "synth on the real table without --model, and with --save to keep the new fit."
)


@dataclass(frozen=True)
class SynthesizerInfo:
    """Everything about a synthesizer except its engine and its hashes."""

    settings: Fitting
    size: int  # of the whole real table
    rules: Rules  # one that is switched off here was given up in fitting
    plan: Plan
    engine_columns: tuple[Column, ...]
    constants: dict[str, float | str | None]  # engine columns with one value, which no engine needs to see
    marginals: dict[str, Annotated[Bins, Discriminator("type")]]
    correlations: list[list[float]]
    fingerprint: str
    held_out: list[int]  # rows of the real table that the engine never saw
    notes: list[str]
    policy: Policy | None  # None for a fit of format 1

    @property
    def has_engine(self) -> bool:
        """Whether the rules leave anything to draw."""
        return len(self.constants) < len(self.engine_columns)


@dataclass(frozen=True)
class Synthesizer:
    """All that drawing rows needs. It holds real values, so treat it like the table."""

    info: SynthesizerInfo
    engine: RowSource | None  # None if the rules leave nothing to draw
    real: dict[str, np.ndarray]  # hashes of the unique real rows, and of the real values that must not appear

    @property
    def columns(self) -> tuple[Column, ...]:
        """Of the rows that it draws."""
        return self.info.rules.columns

    @property
    def structure(self) -> Any:
        """The `linked.structure.Structure` that its rows keep. None, as these are each drawn alone."""
        return None

    @property
    def guarantee(self) -> Guarantee | None:
        """What differential privacy promises of it and of its rows. None, as this one holds real values."""
        return None

    def blank_table(self, count: int) -> Table:
        """Rows with its columns and no values."""
        return Table.blank(self.columns, count)

    @cached_property
    def policy(self) -> Policy:
        """What may be drawn and said."""
        return self.info.policy or Policy()

    @cached_property
    def rules(self) -> Rules:
        """With sentences that the policy allows. All that drawing says about a rule comes from these."""
        columns = self.blank_table(0)
        return replace(
            self.info.rules, rules=tuple(self.policy.worded(rule, columns) for rule in self.info.rules.rules)
        )

    @cached_property
    def real_values(self) -> RealValues:
        """What drawn rows are checked against."""
        return RealValues(self.policy, self.real)

    @cached_property
    def real_points(self) -> dict[str, HashSet]:
        """The marks of each place, by its key."""
        return {place.key: HashSet(self.real[place.key]) for place in self.info.plan.places}

    @cached_property
    def _unique_rows(self) -> HashSet:
        return HashSet(self.real[UNIQUE_ROWS])

    def smoothed(self, table: Table, name: str, rng: np.random.Generator) -> Table:
        """With no real extreme among a column's drawn values."""
        return self.policy.smoothed(table, name, rng)

    def is_copy(self, table: Table) -> np.ndarray:
        """True for each row that equals a unique real one in all that is learned."""
        return self._unique_rows.has(learned_hashes(table, self.info.plan))

    def save(self, path: str | Path) -> None:
        """As a folder. Files that are not TabStudio's stay where they are."""
        with writing_folder(Path(path), formats.SYNTHESIZER) as folder:
            self.write_into(folder)

    def write_into(self, folder: Path) -> None:
        """Its files, in an empty folder."""
        documents.save_in(folder, formats.SYNTHESIZER, self.info)
        safetensors.numpy.save_file(self.real, folder / formats.REAL_HASHES)
        if self.engine:
            self.engine.save(folder)


def is_synthesizer(path: Path) -> bool:
    """Whether a folder holds one."""
    return (path / formats.SYNTHESIZER.file_name).exists()


def load_synthesizer_info(folder: Path) -> SynthesizerInfo:
    """Without the engine, and so without its library."""
    return documents.load_in(folder, formats.SYNTHESIZER, SynthesizerInfo)


def load_synthesizer(path: str | Path, with_engine: bool = True) -> Synthesizer:
    """Open the files that `Synthesizer.write_into` wrote."""
    folder = Path(path)
    info = load_synthesizer_info(folder)
    check_contents(folder, formats.SYNTHESIZER)
    with documents.undamaged("synthesizer", path):
        real = safetensors.numpy.load_file(folder / formats.REAL_HASHES)
    has_engine = with_engine and info.has_engine
    return Synthesizer(info, engine_class(info.settings.engine).load(folder) if has_engine else None, real)


def learned_hashes(table: Table, plan: Plan) -> np.ndarray:
    """Of each row without its made-up columns."""
    return row_hashes(table.rows[sorted(set(table.names) - plan.made_up_names)])
