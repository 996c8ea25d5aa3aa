"""An even time axis: the days, weeks, months or years in which a column of dates is charted."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Period:
    """A length of the calendar. Periods are numbered, from the one that holds the start of 1970."""

    unit: str  # NumPy's letter for it
    length: int = 1  # in units
    lead: int = 0  # how many units before 1970 that period starts

    def numbers(self, seconds: np.ndarray) -> np.ndarray:
        """Of the periods in which these times lie. None may be blank."""
        times = np.floor(seconds).astype(np.int64).astype("datetime64[s]")
        return (times.astype(f"datetime64[{self.unit}]").astype(np.int64) + self.lead) // self.length

    def name(self, number: int) -> str:
        """Such as 2024-03, 2024 Q1 or 1960–1969. A week, and any part of a day, is named by its start."""
        start = np.array(number * self.length - self.lead).astype(f"datetime64[{self.unit}]")
        if self.unit == "Y" and self.length > 1:
            return f"{start}–{start + self.length - 1}"
        if self.unit == "M" and self.length == 3:
            return f"{start.astype('datetime64[Y]')} Q{number % 4 + 1}"
        return str(start).replace("T", " ")


_LONGEST_FIRST = (
    *(Period("Y", years, 1970 % years) for years in (1000, 100, 50, 20, 10, 5, 2, 1)),
    Period("M", 3),
    Period("M"),
    Period("D", 7, 3),  # from Monday
    Period("D"),
    *(Period("m", minutes) for minutes in (360, 60, 15, 5, 1)),
    *(Period("s", seconds) for seconds in (10, 1)),
)


def fitting_period(seconds: np.ndarray, most: int) -> Period:
    """The shortest of which `most` cover the times, but none shorter than it takes to tell them all apart."""
    times = np.unique(seconds)
    chosen = _LONGEST_FIRST[0]
    for period in _LONGEST_FIRST:
        numbers = period.numbers(times)
        if numbers[-1] - numbers[0] >= most:
            break
        chosen = period
        if period.length == 1 and (np.diff(numbers) > 0).all():
            break
    return chosen
