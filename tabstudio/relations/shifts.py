"""How one row's prediction differs before and after an experiment, in the target's own unit."""

from dataclasses import dataclass, replace

import numpy as np

from tabstudio.model.encoding import Coder
from tabstudio.model.inference import interval
from tabstudio.model.model import Prediction
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column, as_text, from_numbers
from tabstudio.table.kinds.base import DAY
from tabstudio.wording import counted

COVERED = 0.9  # as by the interval of a number
SAME_WIDTH = 0.02  # as a share


@dataclass(frozen=True)
class Estimate:
    """An expected value and its 90% interval, on the scale of `as_numbers`, and the three as they are written."""

    numbers: tuple[float, ...]  # low, expected, high
    words: tuple[str, ...]

    @property
    def width(self) -> float:
        """Of the interval."""
        return self.numbers[2] - self.numbers[0]


@dataclass(frozen=True)
class Shift:
    """What became of the prediction. A label has no estimates."""

    sentence: str
    estimates: dict[str, Estimate]  # "Before" and "After"


def shift_between(before: Prediction, after: Prediction, coder: Coder) -> Shift:
    """From two predictions for one row."""
    if isinstance(coder.bins, LabelBins):
        shift = Shift(_label_sentence(before, after, coder.column.name, coder.bins), {})
    else:
        shift = _number_shift(before, after, coder, coder.bins)
    was, now = (f"{prediction.blank[0]:.0%}" for prediction in (before, after))
    if was == now:
        return shift
    return replace(shift, sentence=f"{shift.sentence} The chance that it is blank goes from {was} to {now}.")


def _label_sentence(before: Prediction, after: Prediction, name: str, bins: LabelBins) -> str:
    was, now = (bins.label_chances(prediction.chances)[0] for prediction in (before, after))
    likeliest = int(was.argmax())
    chance = f"The chance that {name} is {bins.labels[likeliest]}"
    points = 100 * (now[likeliest] - was[likeliest])
    if abs(points) < 0.05:
        return f"{chance} stays at {was[likeliest]:.1%}."
    sentence = (
        f"{chance} {'rises' if points > 0 else 'falls'} by {abs(points):.1f} percentage points, from "
        f"{was[likeliest]:.1%} to {now[likeliest]:.1%}."
    )
    if now.argmax() != likeliest:
        sentence += f" The likeliest is now {bins.labels[now.argmax()]}, at {now.max():.1%}."
    needed_before, needed_after = (int((np.sort(chances)[::-1].cumsum() < COVERED).sum()) + 1 for chances in (was, now))
    if needed_before != needed_after:
        sentence += f" To be {COVERED:.0%} sure takes {counted(needed_after, 'label')}, where it took {needed_before}."
    return sentence


def _number_shift(before: Prediction, after: Prediction, coder: Coder, bins: NumberBins) -> Shift:
    places = max(0, 2 - int(np.floor(np.log10(coder.scale))))  # three digits of the column's standard deviation

    def estimate(prediction: Prediction) -> Estimate:
        low, high = interval(prediction, bins)
        numbers = float(low[0]), float(prediction.mean[0]), float(high[0])
        return Estimate(numbers, tuple(_value(number, coder.column, places) for number in numbers))

    was, now = estimate(before), estimate(after)
    change = now.numbers[1] - was.numbers[1]
    size = _difference(abs(change), coder.column, places)
    if size == _difference(0, coder.column, places):
        moves = f"stays at {was.words[1]}"
    else:
        moves = f"{'rises' if change > 0 else 'falls'} by {size}, from {was.words[1]} to {now.words[1]}"
    width_before, width_after = (_difference(each.width, coder.column, places) for each in (was, now))
    if width_before == width_after or abs(now.width - was.width) <= SAME_WIDTH * was.width:
        widens = f"stays about {width_before} wide"
    else:
        widens = f"{'widens' if now.width > was.width else 'narrows'}, from a width of {width_before} to {width_after}"
    return Shift(f"The expected {coder.column.name} {moves}. Its 90% interval {widens}.", {"Before": was, "After": now})


def _value(number: float, column: Column, places: int) -> str:
    if column.type.time_scale:
        return as_text(from_numbers(np.array([round(number)], float), column), column).iloc[0]
    return f"{number:,.{places}f}"


def _difference(size: float, column: Column, places: int) -> str:
    """Between two dates it is in days, and between two times of day a duration."""
    if column.is_time:
        return f"{size / DAY:,.1f} days" if size >= DAY or not column.type.has_clock else f"{size / 3600:.1f} hours"
    if column.type.time_scale:
        return _value(size, Column(column.name, "duration"), places)
    return f"{size:,.{places}f}"
