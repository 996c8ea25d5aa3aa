"""Look for real values in synthetic rows. The hashes that they are checked against are those of all real rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tabstudio.privacy.hashing import HashSet
from tabstudio.privacy.policy import Policy, Secret, What
from tabstudio.table.table import Table
from tabstudio.wording import counted

_REFUSED = ("extreme value", "real point")  # the engine may draw these, so its rows are checked for them


@dataclass(frozen=True)
class Exposure:
    """How many real values of one sort stand in a column of the synthetic table."""

    column: str
    what: What
    values: int  # different ones
    cells: int

    def __str__(self) -> str:
        return f"{counted(self.values, self.what)} in {self.column} ({counted(self.cells, 'cell')})"


def worst_first(exposures: Iterable[Exposure]) -> list[Exposure]:
    """Those that were found. Rare labels come last, as the standard level lets them stay."""
    found = (exposure for exposure in exposures if exposure.cells)
    return sorted(found, key=lambda exposure: (exposure.what == "rare label", -exposure.values))


class RealValues:
    """A policy's secrets, with the hashes of their real values."""

    def __init__(self, policy: Policy, hashes: Mapping[str, np.ndarray]) -> None:
        self.policy = policy
        self._real = {secret: HashSet(hashes[secret.key]) for secret in policy.secrets}

    def found(self, secret: Secret, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows that hold a real value of the secret, and its hash in each."""
        rows, hashes = self.policy.hashes(secret, table)
        is_real = self._real[secret].has(hashes)
        return rows[is_real], hashes[is_real]

    def refused(self, table: Table, given: Table | None) -> np.ndarray:
        """True for each row with an extreme or a real point, other than in the cells that the analyst gave."""
        refused = np.zeros(len(table), bool)
        for secret in self.policy.secrets:
            if secret.what in _REFUSED:
                name, is_exposed = secret.columns[0], np.zeros(len(table), bool)
                is_exposed[self.found(secret, table)[0]] = True
                for tail in self.policy.tails.get(name, ()):
                    is_exposed |= tail.is_out_of_bounds(table.numbers(name))
                refused |= is_exposed & ~given.recorded(name) if given else is_exposed
        return refused


class Audit:
    """Counts the real values in each batch that is exported."""

    def __init__(self, real: RealValues) -> None:
        self._real = real
        self._cells: Counter[Secret] = Counter()
        self._values: dict[Secret, np.ndarray] = defaultdict(lambda: np.empty(0, np.uint64))

    def count(self, table: Table) -> None:
        """Add a batch."""
        for secret in self._real.policy.secrets:
            rows, hashes = self._real.found(secret, table)
            self._cells[secret] += len(rows)
            self._values[secret] = np.union1d(self._values[secret], hashes)

    @property
    def exposures(self) -> list[Exposure]:
        """One for each secret, also where nothing was found."""
        return [
            Exposure(" and ".join(secret.columns), secret.what, len(self._values[secret]), self._cells[secret])
            for secret in self._real.policy.secrets
        ]
