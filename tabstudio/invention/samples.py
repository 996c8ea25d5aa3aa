"""A column's kind, values and shape, from the few cells and the range that a language model wrote for it."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudio.invention import naming
from tabstudio.invention.field import Field
from tabstudio.table.roles.known_names import known_names

_NUMBER = r"-?\d{1,11}(\.\d{1,9})?%?"
_CLOCK = r"(?:[\d-]{10}[ T])?(\d{1,2}):\d\d(?::\d\d)? ?([ap]m)?"
_BLANKS = ("", "-", "n/a", "na", "null", "nan", "etc")
_YES, _NO = ("yes", "true", "y"), ("no", "false", "n")
_CODES = "number|no|code|reference|ref|sku|plate|vin|isbn|registration"
_MOSTLY = 2 / 3
_FAR = 3  # as a ratio of two amounts


def numbers_in(cells: Sequence[str]) -> np.ndarray:
    """Blank where a cell is none."""
    return np.array([float(cell.rstrip("%")) if re.fullmatch(_NUMBER, cell) else np.nan for cell in cells])


def label_of(cell: str) -> str:
    """As a table would spell it."""
    return " ".join(cell.replace("_", " ").split())


def sampled_field(name: str, cells: Sequence[str], stated_range: str = "") -> Field | None:
    """None if the cells make no column: they are all alike, or mere placeholders."""
    filled = [cell for cell in cells if label_of(cell).lower() not in _BLANKS]
    ends = [end.strip() for end in stated_range.split(" to ")]

    def matching(pattern: str) -> list[str]:
        found = [cell for cell in filled if re.fullmatch(pattern, cell, re.IGNORECASE)]
        return found if len(found) >= _MOSTLY * len(filled) else []

    is_a_flag = re.match("(is|has|was)_", name) and matching("[01]")
    if is_a_flag or matching("|".join(_YES + _NO)):
        yes = round(20 * (sum(cell.lower() in (*_YES, "1") for cell in filled) + 1) / (len(filled) + 2)) * 5
        return Field(name, "yes/no", shares=f"{yes}, {100 - yes}")
    if len(set(filled)) < 2:
        return None
    if matching(r"\d{4}-\d\d(-\d\d)?|\d\d?/\d\d?/\d{4}"):
        return naming.dates(name)
    if times := matching(_CLOCK):
        return _times_of_day(name, times, ends)
    if naming.ends_with(_CODES, name) and (codes := matching(r"(?=.*\d)(?=.{4})[A-Z\d-]+")):
        return _code(name, codes)
    if numbers := matching(_NUMBER):
        return _quantity(name, numbers, ends)
    if matching(r"\d+ [\w ]+ (st|street|ave|avenue|rd|road|lane|dr|drive|blvd)\.?"):
        return Field(name, "text", role="street address")
    return _labels(name, list(map(label_of, filled)))


def _times_of_day(name: str, cells: list[str], ends: list[str]) -> Field:
    """From the earliest hour among cells and ends to the end of the latest."""
    hours = []
    for hour, half in re.findall(_CLOCK, "\n".join([*cells, *ends]).lower()):
        hours.append(int(hour) % 12 + 12 * (half == "pm") if half else int(hour) % 24)
    end = "23:59" if max(hours) == 23 else f"{max(hours) + 1:02d}:00"
    return Field(name, "time of day", values=f"{min(hours):02d}:00 to {end}")


def _code(name: str, cells: list[str]) -> Field:
    """In the shape of the first. A letter stays where all have it."""
    mask = ""
    for place, letter in enumerate(cells[0]):
        is_shared = all(cell[place : place + 1] == letter for cell in cells)
        mask += "#" if letter.isdigit() else letter if is_shared or not letter.isalpha() else "@"
    return Field(name, "identifier", values=mask, typical=naming.ROWS_A_REFERENCE)


def _round_figure(value: float, width: float, up: bool) -> float:
    """Outwards, to a step that suits both its size and the width of its range."""
    step = 10 ** math.floor(math.log10(min(abs(value) or width, width))) / 2
    return step * (math.ceil(value / step - 1e-9) if up else math.floor(value / step + 1e-9))


def _widened(numbers: np.ndarray, stated: np.ndarray | None) -> tuple[float, float]:
    """A few values show only the middle of a range, and a stated range is often far too wide. This lies between."""
    least, most, width = numbers.min(), numbers.max(), np.ptp(numbers)
    if stated is None:
        low, high = least - width / 2, most + width  # amounts have their tail upwards
        if least >= 0:
            low, high = max(low, least / 2), min(high, 1.6 * most)
    else:
        reach = (_FAR - 1) * max(np.abs(numbers).max(), width)
        low, high = np.clip(stated[0], least - reach, least), np.clip(stated[1], most, most + reach)
    return _round_figure(low, width, up=False), _round_figure(high, width, up=True)


def _lie_far_apart(first: np.ndarray, second: np.ndarray) -> bool:
    are_amounts = min(*first, *second) > 0
    return bool(are_amounts and (first.min() > _FAR * second.max() or second.min() > _FAR * first.max()))


def _quantity(name: str, cells: list[str], ends: list[str]) -> Field | None:
    """Cells that lie far outside the stated range are taken for a slip in the unit."""
    numbers, ends_as_numbers = numbers_in(cells), numbers_in(ends)
    stated = ends_as_numbers if len(ends) == 2 and ends_as_numbers[0] < ends_as_numbers[1] else None
    if not np.ptp(numbers):
        return None
    middle = float(np.median(numbers))
    if stated is not None and _lie_far_apart(numbers, stated):
        cells, numbers, middle = ends, stated, float(f"{np.sqrt(stated.prod()):.2g}")
    least, most = numbers.min(), numbers.max()
    low, high = _widened(numbers, stated)
    is_money = naming.has_word("usd|eur|gbp|price|cost|fee|fare", name)
    places = min(max(len(cell.rstrip("%").partition(".")[2]) for cell in cells), 3)
    places = 2 if is_money and most < 10_000 else places
    if not places:
        low, high = math.floor(low) if stated is not None else max(math.floor(low), min(least, 1)), math.ceil(high)
    if least >= 0 and (
        cells[0].endswith("%") or naming.has_word("percent|percentage|pct|score|rating|stars|marks?|gpa", name)
    ):
        high = min([high, *(top for top in ((4,) if "gpa" in name else (1, 5, 10, 100)) if most <= top)])
    if naming.has_word("year", name) and least > 1000:
        low, high, places = least - 5, max(most, datetime.date.today().year - 1), 0
    if naming.has_word("age", name) and least >= 18:
        low, high = max(low, 18), max(min(high, 95), most)
    typical = min(max(middle, low), high)
    kind = "number" if places else "whole number"
    return Field(name, kind, values=f"{low:.{places}f} to {high:.{places}f}", typical=f"{typical:.{places}f}")


def _labels(name: str, cells: list[str]) -> Field | None:
    first_names = known_names("first", "en_US")
    may_be_people = naming.ends_with("name|by|to|[a-z]+(er|or|ant|ent|ian|ist|ee)", name) and not naming.is_a_creator(
        name
    )
    if may_be_people and np.mean([cell.removeprefix("Dr. ").split()[0] in first_names for cell in cells]) >= _MOSTLY:
        return Field(name, "text", role="full name" if " " in cells[0] else "first name")
    if any(re.match("(ABC|XYZ) ", cell) for cell in cells):  # how a model names firms that it has no name for
        return Field(name, "text", typical=naming.ROWS_A_COMPANY, role="company")
    counts = Counter(pd.Series(cells).groupby(pd.Series(cells).str.casefold()).transform("first"))
    stems = {re.sub(r" ?\d+$| [A-Za-z]$", "", label).casefold() for label in counts}
    is_placeholder = len(stems) == 1 and naming.ends_with("name|type|title|category", name)
    if len(counts) < 2 or is_placeholder:
        return None
    shares = [f"{100 * count / len(cells):.0f}" for count in counts.values()]
    return Field(name, "label", values=", ".join(counts), shares=", ".join(shares) if len(set(shares)) > 1 else "")
