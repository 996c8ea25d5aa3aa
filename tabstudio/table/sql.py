"""Pieces of DuckDB SQL over a text cell, which every kind uses."""

# Blank among numbers and dates only: among labels, NA is Namibia.
BLANK_WORDS = (
    *("na", "n/a", "n.a.", "nan", "nat", "null", "nil", "none", "missing", "<na>", "\\n", "?", ".", "..", "..."),
    *("-", "--", "–", "—", "$-", "$ -", "inf", "-inf", "+inf", "infinity", "-infinity"),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"),
)
SPACES = " \t\r\n\u00a0\u202f\u3000"
# As programs write them. Most cells are so, and are spared the slow patterns.
PLAIN_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
ISO_TIME = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?Z?)?"


def literal(text: str) -> str:
    """Any text as a string constant."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def one_of(cell: str, words: tuple[str, ...]) -> str:
    """Whether the cell is one of `words`, in any letter case."""
    if not words:
        return "false"
    return f"lower({cell}) IN ({', '.join(literal(word.strip().lower()) for word in words)})"


def trimmed(cell: str) -> str:
    """`trim` with a set of characters is slow, and most cells start and end with none of them."""
    is_padded = f"ascii({cell}) NOT BETWEEN 33 AND 126 OR ascii({cell}[-1]) NOT BETWEEN 33 AND 126"
    return f"CASE WHEN {is_padded} THEN nullif(trim({cell}, {literal(SPACES)}), '') ELSE {cell} END"


def narrowed(cell: str) -> str:
    """With the full-width digits and marks of East Asian keyboards, and the narrow space, as those of ASCII."""
    return f"translate({cell}, '０１２３４５６７８９．，－＋％：／\u202f', '0123456789.,-+%:/ ')"


def finite(digits: str) -> str:
    """Plain digits as a DOUBLE, or NULL if they overflow one."""
    return f"nullif(nullif(try_cast({digits} AS DOUBLE), 'inf'), '-inf')"


def let(name: str, value: str, body: str) -> str:
    """Name a value, so that it is computed once."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"
