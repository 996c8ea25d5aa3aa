"""Telling a row of units, such as kg or EUR, from a row of data."""

import re
from collections.abc import Mapping

_SYMBOL = (
    r"[kMGTcmdhnµμu]?(?:g|m|l|L|s|Wh?|V|Ah?|J|N|Pa|Hz|B|bar|mol|cal|t)|°\s?[CFK]?|[CFK℃%‰$€£¥#Ω]|[kKmM][$€£]|[$€£][kKmM]"
    r"|[kKMT]?(?:EUR|USD|GBP|CHF|JPY|CNY|RMB|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL|MXN)|[万亿千]?(?:元|人|吨|件|个)"
    r"|(?i:h|hrs?|min|sec|d|yrs?|lbs?|oz|ft|in|mi|gal|ha|hp|psi|mph|mpg|kph|rpm|bpm|ppm|ppb|pct|pcs|mmhg|db|stk|stück"
    r"|deg(?:rees?)?[ _]?[cf]?|percent|count|utc|[ymd]{2,4}(?:[-/.][ymd]{2,4}){1,2}|hh:mm(?::ss)?"
    r"|(?:second|minute|hour|day|week|month|year|unit|piece|person|point|euro|dollar|pound|mile|tonne|ton"
    r"|(?:kilo|centi|milli)?(?:gram|metre|meter|litre|liter)|thousand|million|billion)s?)"
)
_SCALE = r"(?:1[,. ]?|')?000s? (?=[A-Za-z])|1/"  # 1000 USD or 1/min, but not the values 100% and 1.000 €
_UNIT = re.compile(rf"(?:in )?(?:{_SCALE})?(?:{_SYMBOL})(?:\^?-?[23²³])?(?: ?(?:[/·*]|per |of ).+)?")
_BRACKETED = re.compile(r"[(\[（](\D+|.*[^\W\d].*)[)\]）]")  # but not the negative number ($3)
_LONGEST = 30  # characters


def bare_unit(cell: str) -> str:
    """Trimmed, and without the brackets around it."""
    bracketed = _BRACKETED.fullmatch(cell.strip())
    return (bracketed[1] if bracketed else cell).strip()


def are_units(cells: Mapping[int, str], typed: Mapping[int, str]) -> bool:
    """Whether a row's filled cells give units. `typed` has the positions of the columns of numbers and dates.

    None of these may hold a value, and half must hold a known unit or words in brackets.
    """
    measured = [cell for position, cell in cells.items() if position in typed]
    unknown = [cell for cell in measured if not (_UNIT.fullmatch(cell) or _BRACKETED.fullmatch(cell))]
    if not measured or any(len(cell) > _LONGEST for cell in measured) or len(unknown) * 2 > len(measured):
        return False
    has_value = any(re.search(r"(?<![^\W\d])\d", cell) for cell in unknown)
    # One word beside a label, as in "Ann, (absent)", is more likely a remark on a row of data.
    is_one_remark = len(measured) == 1 and len(cells) > 1 and not _UNIT.fullmatch(bare_unit(measured[0]))
    return not (has_value or is_one_remark)
