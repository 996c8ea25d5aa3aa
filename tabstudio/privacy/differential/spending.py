"""The budgets that the fits of one stored table have spent. They stay when a run is removed."""

from dataclasses import dataclass
from pathlib import Path

from tabstudio.storage import documents, formats


@dataclass(frozen=True)
class Spending:
    """Whoever sees the results of several fits is bound by the sum of their epsilons, and of their deltas."""

    path: Path

    @property
    def budgets(self) -> list[tuple[float, float]]:
        """Each fit's epsilon and delta."""
        return documents.load(self.path, formats.SPENT, list[tuple[float, float]]) if self.path.exists() else []

    @property
    def epsilon(self) -> float:
        """Of all fits together."""
        return sum(epsilon for epsilon, _ in self.budgets)

    @property
    def delta(self) -> float:
        """Of all fits together."""
        return sum(delta for _, delta in self.budgets)

    def add(self, budget: tuple[float, float]) -> None:
        """Before anything of the fit is kept or shown."""
        documents.save(self.path, formats.SPENT, [*self.budgets, budget])
