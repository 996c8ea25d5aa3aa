"""Ways in which one column is plainly wrong, which a detector of whole rows can miss."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabstudio.privacy.policy import Policy
from tabstudio.table.table import Table

SURE = 4  # standard errors
MEAN_OFF = 0.3  # as a share of the real mean
SHARE_OFF = 2  # times too rare, or too common
FEWEST_FOR_A_MEAN = 100  # rows, from which a mean counts as off even if chance explains it


@dataclass(frozen=True)
class Departure:
    """One of them, in a sentence that gives no real value away."""

    column: str
    text: str


def find_departures(
    real: Table, synthetic: Table, policy: Policy, entities: np.ndarray | None = None
) -> list[Departure]:
    """The largest first. `entities` has that of each real row, where whole ones are drawn."""
    entities = np.arange(len(real)) if entities is None else entities
    found: list[tuple[float, Departure]] = []
    for column in real.columns:
        found += _of_shares(real, synthetic, column.name, policy, entities)
        if column.is_number and column.role == "plain":
            found += _of_mean(real.numbers(column.name), synthetic.numbers(column.name), column.name, policy, entities)
    return [departure for _, departure in sorted(found, key=lambda pair: -pair[0])]


def _design_effect(values: np.ndarray, entities: np.ndarray) -> float:
    """How many rows say as much about the mean as one would, if the rows of an entity were not alike."""
    deviations = values - values.mean()
    return max(1, round(float((np.bincount(entities, deviations) ** 2).sum() / max((deviations**2).sum(), 1e-300)), 2))


def _of_shares(
    real: Table, synthetic: Table, name: str, policy: Policy, entities: np.ndarray
) -> Iterator[tuple[float, Departure]]:
    """The label, or the blank, whose share has moved most."""
    is_label = real.column(name).is_label
    sides = [table.rows[name] if is_label else table.rows[name].notna() for table in (real, synthetic)]
    expected = sides[0].value_counts(normalize=True, dropna=False)
    drawn = sides[1].value_counts(normalize=True, dropna=False).reindex(expected.index, fill_value=0)
    # On the scale of the square root, a share's standard error does not depend on the share.
    errors = 2 * np.abs(drawn**0.5 - expected**0.5) / (1 / len(real) + 1 / len(synthetic)) ** 0.5
    factors = np.maximum(drawn / expected, expected / np.maximum(drawn, 0.5 / len(synthetic)))
    is_off = (errors > SURE + 1) & (factors > SHARE_OFF)
    for place in np.flatnonzero(is_off):
        is_held = sides[0].isin([expected.index[place]]).to_numpy(float)
        is_off.iloc[place] = errors.iloc[place] / _design_effect(is_held, entities) ** 0.5 > SURE + 1
    if is_off.any():
        worst = int((errors * is_off).argmax())
        label = expected.index[worst]
        if isinstance(label, str):
            subject = f'{name} is "{policy.show(real, name, label)}"'
        else:
            subject = f"{name} has a value" if not is_label and label else f"{name} is blank"
        shares = f"{drawn.iloc[worst]:.1%} of the rows, against {expected.iloc[worst]:.1%} of the real ones"
        yield float(factors.iloc[worst]), Departure(name, f"{subject} in {shares}.")


def _of_mean(
    real: np.ndarray, drawn: np.ndarray, name: str, policy: Policy, entities: np.ndarray
) -> Iterator[tuple[float, Departure]]:
    """A mean near zero is off by a large share of itself for no reason, so there it takes more than chance."""
    entities = entities[~np.isnan(real)]
    real, drawn = real[~np.isnan(real)], drawn[~np.isnan(drawn)]
    if not len(real) or not len(drawn) or not real.any():
        return
    scale = np.abs(real).max()  # so that no square overflows
    real, drawn = real / scale, drawn / scale
    mean, difference = real.mean(), drawn.mean() - real.mean()
    effect = _design_effect(real, entities)
    error = (effect * real.var() * (1 / len(real) + 1 / len(drawn))) ** 0.5
    has_one_sign = abs(mean) > np.abs(real).mean() / 4
    is_beyond_chance = abs(difference) > max(SURE * error, 0.1 * np.abs(real).mean())
    if abs(difference) > MEAN_OFF * abs(mean) and (
        is_beyond_chance or (has_one_sign and len(drawn) / effect >= FEWEST_FOR_A_MEAN)
    ):
        direction = "lower" if difference < 0 else "higher"
        off = abs(difference) / max(abs(mean), 1e-3 * abs(difference))
        # With the synthetic mean at hand, a figure would give the real sum away, and with it the subject who makes it.
        is_withheld = any(tail.gives_way for tail in policy.tails.get(name, ()))
        amount = "far" if is_withheld or off >= 1 else f"about {round(off, 1):.0%}"
        yield 1 + off, Departure(name, f"The mean of {name} is {amount} {direction} than the real one.")
