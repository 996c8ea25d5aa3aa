"""A synthesizer that is made of a release and of declarations. No real row comes here, so it may be shared."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from tabstudio.privacy.differential.columns import spelled
from tabstudio.privacy.differential.guarantee import Guarantee
from tabstudio.privacy.differential.shapes import replacements
from tabstudio.privacy.policy import Policy, hashes_key
from tabstudio.rules.dates import DatePart
from tabstudio.rules.ruleset import Rules
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import check_contents
from tabstudio.synthesis.fitting import EngineFit
from tabstudio.synthesis.planning import plan_without_reshaping
from tabstudio.synthesis.private.declarations import Declarations
from tabstudio.synthesis.private.engine import NoisyCounts, Population
from tabstudio.synthesis.private.release import Release
from tabstudio.synthesis.synthesizer import UNIQUE_ROWS, Synthesizer, SynthesizerInfo, load_synthesizer_info
from tabstudio.table.table import Table

_STAND_IN_ROWS = 20_000


@dataclass(frozen=True)
class PrivateSynthesizer(Synthesizer):
    """It knows no real value, so no row is drawn again for equalling a real one."""

    release: Release

    @classmethod
    def of(cls, release: Release, declarations: Declarations) -> Self:
        """Whatever a fit looks up in the real rows, this one looks up in rows that are drawn from the release."""
        variables = {variable.column: variable for variable in release.variables}
        columns = tuple(spelled(column, variables[column.name]) for column in declarations.columns)
        population, rng = Population.of(release, columns), np.random.default_rng(0)
        stand_in = population.draw(Table.blank(columns, _STAND_IN_ROWS), rng)
        # Days are counted too coarsely to tell which month has which name.
        rules = [rule if isinstance(rule, DatePart) else rule.completed(stand_in) for rule in declarations.rules]
        made_up = replacements(stand_in, release.variables, declarations.limits.masks)
        plan = plan_without_reshaping(stand_in, rules, made_up)
        notes = [*release.notes, *filter(None, [declarations.caution])]
        fit = EngineFit(declarations.settings, plan.take_out(stand_in, rules, rng), notes=notes)
        info = fit.info(stand_in, Rules(tuple(rules), columns), plan, Policy(), release.guarantee.rows)
        return cls._drawing_from(population, info)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Open the folder that `save` wrote."""
        check_contents(folder, formats.SYNTHESIZER)
        info, release = load_synthesizer_info(folder), documents.load_in(folder, formats.RELEASE, Release)
        with documents.undamaged("synthesizer", folder):
            return cls._drawing_from(Population.of(release, info.rules.columns), info)

    @classmethod
    def _drawing_from(cls, population: Population, info: SynthesizerInfo) -> Self:
        names = [column.name for column in info.engine_columns if column.name not in info.constants]
        engine = NoisyCounts(population, info.plan, info.rules.enabled, names)
        no_hashes = {key: np.empty(0, np.uint64) for key in (UNIQUE_ROWS, *map(hashes_key, info.plan.made_up_names))}
        return cls(replace(info, fingerprint=""), engine, no_hashes, population.release)

    @property
    def guarantee(self) -> Guarantee:
        return self.release.guarantee

    def write_into(self, folder: Path) -> None:
        assert self.engine
        documents.save_in(folder, formats.SYNTHESIZER, self.info)
        self.engine.save(folder)
