"""SQL that turns a text cell into a typed value, or into NULL where it is none."""

from tabstudio.table.columns import Column, Spelling

# Blank among numbers and dates only: among labels, NA is Namibia.
BLANK_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "null", "nil", "none", "missing", "<na>", "\\n", "?", ".", "..", "..."),
    *("-", "--", "–", "—", "$-", "$ -", "inf", "-inf", "+inf", "infinity", "-infinity"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
)
SPACES = " \t\r\n\u00a0\u202f\u3000"
CURRENCY = r"(?:US\$|R\$|[$€£¥￥₹₩₽₺]|USD|EUR|GBP|CHF|kr|zł)"
PLAIN_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_GAP = "[ \u00a0\u202f]*"

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ORDINAL = r"\d{1,2}(?:st|nd|rd|th)?"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
        r"\d{4} ?年 ?\d{1,2} ?月(?: ?\d{1,2} ?日)?",
        r"\d{4}-\d\d",
        r"\d{1,2}[-/]\d{1,2}[-/](?:\d{4}|\d\d)",
        r"\d{1,2}\. ?\d{1,2}\. ?\d{4}",
        r"\d\d\.\d\d\.\d\d",
        rf"{_ORDINAL}[-/. ]*{_MONTH}[-/., ]*(?:\d{{4}}|\d\d)",
        rf"{_MONTH}[-/. ]+{_ORDINAL}[-/, ]+(?:\d{{4}}|\d\d)",
        rf"{_MONTH}[-. ]+\d{{4}}",
        rf"\d{{4}}-{_MONTH}-\d{{1,2}}",
    ]
)
_CLOCK = r"(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?"
_ZONE = r" ?(z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?"
TIME = rf"{_WEEKDAY}({_DAY})(?:(?:t|,? +){_CLOCK}{_ZONE})?"
ZONED = r":\d\d(?:[.,]\d+)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d)"
ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?)?"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def one_of(cell: str, words: tuple[str, ...]) -> str:
    return f"lower({cell}) IN ({', '.join(literal(word.strip().lower()) for word in words)})" if words else "false"


def trimmed(cell: str) -> str:
    """`trim` with a set of characters is slow, and most cells start and end with none of them."""
    is_padded = f"ascii({cell}) NOT BETWEEN 33 AND 126 OR ascii({cell}[-1]) NOT BETWEEN 33 AND 126"
    return f"CASE WHEN {is_padded} THEN nullif(trim({cell}, {literal(SPACES)}), '') ELSE {cell} END"


def number_text(cell: str, decimal: str) -> str:
    """The number as plain digits: `($1,200.50)` gives `-1200.50`."""
    point, group = (r"\.", ",") if decimal == "point" else (",", r"\.")
    whole = rf"[1-9]\d{{0,2}}(?:[{group}'’ \x{{a0}}\x{{202f}}]\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}|\d+"
    digits = rf"(?:(?:{whole})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d{{1,3}})?"
    amount = rf"(?:{CURRENCY}{_GAP})?{digits}(?:{_GAP}(?:{CURRENCY}|%))?"
    forms = rf"[-+−]?{amount}|{CURRENCY}{_GAP}(?:[-−]{digits}|\({digits}\))|\({amount}\)|{amount}-"
    bare = f"regexp_replace(regexp_extract({cell}, {literal(digits)}), {literal(f'[^-+0-9eE{point}]')}, '', 'g')"
    sign = f"CASE WHEN regexp_matches({cell}, '^[^0-9]*[-−(]|-$') THEN '-' ELSE '' END"
    plain = PLAIN_NUMBER if decimal == "point" else r"-?\d+"
    return (
        f"CASE WHEN regexp_full_match({cell}, {literal(plain)}) THEN {cell} "
        f"WHEN regexp_full_match({cell}, {literal(forms)}) THEN {sign} || replace({bare}, ',', '.') END"
    )


def finite(digits: str) -> str:
    return f"nullif(nullif(try_cast({digits} AS DOUBLE), 'inf'), '-inf')"


def number(cell: str, decimal: str) -> str:
    return finite(number_text(cell, decimal))


def _let(name: str, value: str, body: str) -> str:
    """Name a value, so that it is computed once."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"


def time(cell: str, dates: str) -> str:
    """A TIMESTAMP, in UTC if the cell names its zone."""
    if dates == "compact":
        return f"CASE WHEN regexp_full_match({cell}, '\\d{{8}}') THEN try_strptime({cell}, '%Y%m%d') END"
    order = "%d %m" if dates == "day-first" else "%m %d"
    fields = ["day", "hour", "minute", "second", "half", "utc", "sign", "zone_hour", "zone_minute"]
    parts = f"regexp_extract(lower(replace({cell}, '\u202f', ' ')), {literal(f'^{TIME}$')}, {fields})"
    words = r"regexp_replace(regexp_replace(p.day, '(\d)(st|nd|rd|th)', '\1'), '([a-z]{3})[a-z]*', ' \1 ')"
    spaced = f"trim(regexp_replace({words}, '[-/., 年月日]+', ' ', 'g'))"
    day = _let(
        "d",
        spaced,
        rf"CASE WHEN regexp_matches(d, '^\d{{4}}') THEN try_strptime(d, ['%Y %m %d', '%Y %b %d', '%Y %m']) "
        rf"WHEN regexp_matches(d, '\d{{4}}$') THEN try_strptime(d, ['{order} %Y', '%d %b %Y', '%b %d %Y', '%b %Y']) "
        f"ELSE try_strptime(d, ['{order} %y', '%d %b %y', '%b %d %y']) END",
    )
    hour, minute, second, zone_hour, zone_minute = (
        f"coalesce(try_cast(replace(p.{name}, ',', '.') AS DOUBLE), 0)"
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    hours = (
        f"CASE WHEN {hour} > 24 THEN NULL WHEN p.half = '' THEN {hour} ELSE {hour} % 12 + 12 * (p.half = 'pm')::INT END"
    )
    offset = f"CASE p.sign WHEN '-' THEN -1 ELSE 1 END * ({zone_hour} * 60 + {zone_minute})"
    clock = f"to_microseconds(round(((({hours}) * 60 + {minute} - {offset}) * 60 + {second}) * 1e6)::BIGINT)"
    return (
        f"CASE WHEN regexp_full_match({cell}, {literal(ISO)}) THEN try_cast({cell} AS TIMESTAMP) "
        f"ELSE {_let('p', parts, f'{day} + {clock}')} END"
    )


def text(cell: str, exact: bool) -> str:
    """Trimmed, and without the apostrophe that guards a formula, as a spreadsheet reads it."""
    if exact:
        return f"nullif({cell}, '')"
    return rf"regexp_replace({trimmed(cell)}, '^''([-+=@].)', '\1')"


def is_declared_missing(cell: str, missing: tuple[str, ...], spelling: Spelling) -> str:
    """Among numbers, -200 also stands for -200.0."""
    same = one_of(trimmed(cell), missing)
    if missing and spelling.decimal:
        values = ", ".join(
            f"coalesce({number(literal(m), spelling.decimal)}, {number(literal(m), 'point')})" for m in missing
        )
        same += f" OR list_contains([{values}], {number(trimmed(cell), spelling.decimal)})"
    return f"coalesce({same}, false)"


def typed(cell: str, column: Column, exact: bool = False) -> str:
    spelling = column.spelling
    if column.is_number:
        value = number(trimmed(cell), spelling.decimal or "point")
        value = f"try_cast(round({value}) AS BIGINT)" if column.kind == "whole number" else value
    elif column.is_time:
        value = time(trimmed(cell), spelling.dates or "day-first")
        value = f"date_trunc('day', {value})::TIMESTAMP" if column.kind == "date" else value
    elif spelling.decimal:
        value = rf"regexp_replace({number_text(trimmed(cell), spelling.decimal)}, '^(-?\d+)\.0*$', '\1')"
    else:
        value = text(cell, exact)
        if spelling.merged:
            rare, usual = (", ".join(map(literal, side)) for side in (spelling.merged, spelling.merged.values()))
            value = f"coalesce([{usual}][list_position([{rare}], {value})], {value})"
    if column.missing:
        return f"CASE WHEN NOT {is_declared_missing(cell, column.missing, spelling)} THEN {value} END"
    return value


def cast(cell: str, column: Column) -> str:
    """Far quicker than `typed`, for a column whose every cell is known to give the same value either way."""
    if column.is_time:
        return f"try_cast({cell} AS TIMESTAMP)"
    if column.is_number:
        return f"try_cast({cell} AS {'BIGINT' if column.kind == 'whole number' else 'DOUBLE'})"
    return f"nullif({cell}, '')"
