"""What differential privacy promises of a fit, and where its budget went. This needs no OpenDP."""

import math
from collections import defaultdict
from dataclasses import dataclass

from tabstudio.wording import counted

DEFAULT_DELTA = 1e-6
LOWEST_EPSILON, HIGHEST_EPSILON = 0.01, 100.0
WEAK_EPSILON = 10.0  # above which the bound says next to nothing
PUBLIC = "Column names, kinds and roles, the way the file is read, and your own rules and conditions count as public."

# The uses of a budget, in the order in which they come.
ENTITY_SIZES = "Rows of each entity"
ROW_COUNT = "Number of rows"
LABELS = "Labels and blanks"
SHAPES = "Shapes of made-up values, and blanks"
EXACT_VALUES = "Frequent exact values"
STEPS = "Decimals and steps"
BINS = "Bounds, bins and blanks"
CHOICE = "Choosing columns to count together"
TOGETHER = "Counts of columns together"


@dataclass(frozen=True)
class Use:
    """One noisy measurement."""

    purpose: str
    columns: tuple[str, ...]
    share: float  # of the budget
    noise: float  # its scale, in rows


@dataclass(frozen=True)
class Guarantee:
    """Every figure in it was given by the analyst, or follows from noisy measurements."""

    epsilon: float
    delta: float
    entity: str | None  # the column that marks a subject; None if each row is one
    entity_rows: int  # the most that were used of any subject
    rows: int  # about as many as the real table has
    rarest_label: int  # about how many real rows a label needs in order to be kept
    serving_epsilon: float | None  # if the table is too small for `epsilon`; infinite if it is so for any
    uses: list[Use]

    @property
    def promise(self) -> str:
        """The bound, and whom it is about."""
        subject = f'all rows of any one "{self.entity}"' if self.entity else "any one row"
        times = math.exp(self.epsilon)
        rounded_up = f"{math.ceil(100 * times) / 100:,g}" if self.epsilon <= WEAK_EPSILON else f"{times:.3g}"
        return (
            f"Adding or removing {subject} makes no outcome more than {rounded_up} times as likely "
            f"(epsilon {self.epsilon:g}), but for a chance of {self.delta:g} (delta)."
        )

    @property
    def scope(self) -> str:
        """What follows from the choice of subject."""
        if not self.entity:
            return "Someone with several rows is protected less. If a column tells them apart, name it as the entity."
        return (
            f'At most {counted(self.entity_rows, "row")} of each "{self.entity}" counted. Someone with several values '
            f'of "{self.entity}" is protected less. The synthetic rows are drawn one by one, each with a key of its '
            "own, so they hold no histories."
        )

    @property
    def weakness(self) -> str | None:
        """Why the bound, though true, protects little."""
        if self.epsilon > WEAK_EPSILON:
            return f"An epsilon above {WEAK_EPSILON:g} promises next to nothing."
        if self.delta * self.rows >= 1:
            return f"With about {self.rows:,} rows, delta should be well below {1 / self.rows:.1g} (--delta)."
        return None

    @property
    def cost(self) -> str:
        """What the noise does to realism, as far as that is known without the real rows."""
        return (
            f"A label or an exact value needs about {self.rarest_label:,} of the roughly {self.rows:,} real rows to be "
            "kept. Rarer labels are pooled or lost, far values are pulled in, and only the strongest ties between "
            "columns stay."
        )

    @property
    def too_small(self) -> str | None:
        """A sentence, if the noise drowns much of the table."""
        if self.serving_epsilon is None:
            return None
        would_serve = f"An epsilon of {self.serving_epsilon:g} would serve"
        if self.serving_epsilon > HIGHEST_EPSILON:
            would_serve = f"No epsilon up to {HIGHEST_EPSILON:g} would serve"
        elif self.serving_epsilon > WEAK_EPSILON:
            would_serve += ", but promises next to nothing"
        return (
            f"The table is too small for epsilon {self.epsilon:g}. {would_serve}. Leaving columns out, or declaring "
            "their labels and ranges as rules, helps too."
        )

    @property
    def shares(self) -> dict[str, float]:
        """Of the budget, by purpose."""
        shares: dict[str, float] = defaultdict(float)
        for use in self.uses:
            shares[use.purpose] += use.share
        return dict(shares)

    @property
    def details(self) -> list[tuple[str, str, float, float]]:
        """For each purpose and its columns, the share of the budget and the least noise on a count."""
        alike: dict[tuple[str, str], list[Use]] = defaultdict(list)
        for use in self.uses:
            alike[use.purpose, " and ".join(use.columns)].append(use)
        return [(*key, sum(use.share for use in uses), min(use.noise for use in uses)) for key, uses in alike.items()]

    def lines(self) -> list[str]:
        """All that is to be said with the rows."""
        spent = "; ".join(f"{purpose.lower()} {share:.0%}" for purpose, share in self.shares.items())
        sentences = [self.promise, self.weakness, self.scope, PUBLIC, f"The budget went to: {spent}.", self.cost]
        return [sentence for sentence in (*sentences, self.too_small) if sentence]
