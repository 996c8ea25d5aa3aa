"""Settings for turning predictions into decisions."""

from tabstudio.errors import InputError
from tabstudio.settings import Settings, frozen, setting

EVEN_ODDS = 0.5


def label_setting() -> str | None:
    """The field that says which of a target's labels is meant."""
    return setting(None, "Label of interest", "Whose chance counts. Of two, the default is yes, or else the rarer.")


def where_setting() -> tuple[str, ...]:
    """The field that picks a group of rows."""
    return setting((), "Only rows where", "A condition such as plan = basic or age >= 40.")


@frozen
class Deciding(Settings):
    """Which label is looked for, and from which chance on a row is flagged."""

    label: str | None = label_setting()
    threshold: float | None = setting(None, "Threshold", "Flag the rows with at least this chance.", 0, 1)
    false_alarm_cost: float | None = setting(
        None, "Cost of a false alarm", "Of flagging a row that does not have the label.", 0
    )
    miss_cost: float | None = setting(None, "Cost of a miss", "Of not flagging a row that has the label.", 0)

    @property
    def costs(self) -> tuple[float, float] | None:
        """Of a false alarm and of a miss, if both are given."""
        if self.false_alarm_cost is None or self.miss_cost is None:
            return None
        return self.false_alarm_cost, self.miss_cost

    @property
    def cutoff(self) -> float | None:
        """The threshold, or the chance from which flagging a row costs less than leaving it. None if not asked for."""
        return self.costs[0] / sum(self.costs) if self.costs else self.threshold

    def check(self) -> None:
        """Refuse choices that give no threshold, or two."""
        if (self.false_alarm_cost is None) != (self.miss_cost is None):
            raise InputError("Give both costs (--false-alarm-cost and --miss-cost), or a threshold (--threshold).")
        if self.costs and self.threshold is not None:
            raise InputError("The two costs decide the threshold. Give them or --threshold, not both.")
        if self.costs and not 0 < sum(self.costs) < float("inf"):
            raise InputError("The costs must be finite, and at least one must be above 0.")


@frozen
class Selection(Settings):
    """Which rows are predicted, and in which order."""

    where: tuple[str, ...] = where_setting()
    unknown_only: bool = setting(False, "Only rows without the target", "Leave out the rows whose target is recorded.")
    rank: bool = setting(False, "Rank the rows", "Put the highest chance or number first.")
    lowest_first: bool = setting(False, "Lowest first", "Rank the rows the other way round.")
    top: int | None = setting(None, "Rows at most", "Rank the rows, and keep only the first so many.", 1)
    to_label: int | None = setting(
        None, "Rows to label", "List so many rows without the target: those whose labels would teach most.", 1, 500
    )

    @property
    def is_ranked(self) -> bool:
        """Whether the order is that of the predictions."""
        return self.rank or self.lowest_first or self.top is not None

    @property
    def is_everything(self) -> bool:
        """Whether it is the file's rows as they stand."""
        return not (self.is_ranked or self.where or self.unknown_only or self.to_label)

    def check(self) -> None:
        """Refuse two orders at once."""
        if self.to_label and self.is_ranked:
            raise InputError("--to-label has an order of its own. Leave out --rank, --lowest-first and --top.")


@frozen
class Reasoning(Settings):
    """How many reasons each row gets, and how closely they are worked out."""

    reasons: int = setting(0, "Reasons for each row", "The cells that move its prediction most.", 0, 1_000)
    thorough: bool = setting(
        False, "Thorough reasons", "Hide 15 times as many sets of cells. That is exact with up to 10 other columns."
    )


@frozen
class Scenario(Settings):
    """What is changed, and in which rows."""

    where: tuple[str, ...] = where_setting()
    set: tuple[str, ...] = setting((), "Set", "Give a column one value, as in plan = premium.")
    shift: tuple[str, ...] = setting(
        (), "Shift", "Move a column, as in price +5 or price -10%. Dates move by days, and times by minutes."
    )
