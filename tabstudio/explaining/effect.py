"""What a what-if comes to, in words and figures."""

from dataclasses import dataclass

from tabstudio.explaining.outcome import Outcome
from tabstudio.wording import counted, listed

CAUTION = (
    "This is the model's view, and not a cause. It shows how rows with these values differed in the past, and making "
    "the change need not have this effect."
)


@dataclass(frozen=True)
class Effect:
    """The mean prediction of a group before and after its change."""

    outcome: Outcome
    changes: list[str]
    conditions: list[str]
    rows: int
    before: float
    after: float
    change: float  # as `Outcome.changes` gives it
    flagged: tuple[int, int] | None  # before and after, if there is a threshold
    unlike: dict[str, int]  # for each reason why changed rows are unlike any real one, how many

    @property
    def sentence(self) -> str:
        """The answer."""
        outcome = self.outcome
        group = counted(self.rows, "row") + (f" where {' and '.join(self.conditions)}" if self.conditions else "")
        flagged = " The flagged rows go from {:,} to {:,}.".format(*self.flagged) if self.flagged else ""
        return (
            f"With {' and '.join(self.changes)} in the {group}, the {outcome.name} goes from "
            f"{outcome.in_words(self.before)} to {outcome.in_words(self.after)} on average "
            f"({outcome.change_in_words(self.change)}).{flagged}"
        )

    @property
    def warning(self) -> str | None:
        """If some changed rows are unlike any real one."""
        if not self.unlike:
            return None
        reasons = listed((f"{why} ({count:,})" for why, count in self.unlike.items()), 3)
        return (
            f"The change makes {sum(self.unlike.values()):,} of the {counted(self.rows, 'row')} unlike any real one, "
            f"where the model can only guess: {reasons}."
        )
