"""The "when" of a rule: a source column has one of some values, or is blank."""

from dataclasses import dataclass

import numpy as np

from tabstudio.rules.base import ShowValue
from tabstudio.table.columns import parse_values
from tabstudio.table.table import Table
from tabstudio.wording import listed


@dataclass(frozen=True)
class Cases:
    """The cells of `source` for which a rule applies."""

    source: str
    values: tuple[str, ...]
    when_blank: bool

    def describe(self, show: ShowValue) -> str:
        """Such as "plan is free, trial or blank"."""
        cases = [listed(show(self.source, value) for value in self.values)] if self.values else []
        if self.when_blank:
            cases.append("blank")
        return f"{self.source} is {' or '.join(cases) or 'nothing'}"

    def apply_to(self, table: Table) -> np.ndarray:
        """True for the rows that are one of them."""
        source = table.values(self.source)
        is_listed = source.isin(parse_values(table.column(self.source), list(self.values)))
        return (is_listed | (source.isna() & self.when_blank)).to_numpy()
