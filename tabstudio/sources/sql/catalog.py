"""What an SQL database declares about a table, in terms that are the same for all of them."""

import re
from dataclasses import dataclass
from typing import Literal

from tabstudio.table.database import Link

Sort = Literal[
    "integer",
    "decimal",
    "float",
    "boolean",
    "text",
    "uuid",
    "binary",
    "date",
    "timestamp",
    "zoned timestamp",
    "time",
    "interval",
    "other",  # such as JSON, an array or an enum, which only its own database can check
    "any",  # no type was declared
]
CALENDAR_SORTS = ("date", "timestamp", "zoned timestamp")

# The first that matches all of a type's name, without its sizes.
_SORTS: dict[str, Sort] = {
    r"": "any",
    r"(unsigned )?u?(tiny|small|medium|big ?|huge)?int(eger|\d+)?( unsigned)?": "integer",
    r"numeric|decimal|number": "decimal",
    r"real|float\d*|double( precision)?": "float",
    r"bool(ean)?": "boolean",
    r"(\w+ )?n?(var)?char(acter|2)?( varying)?( (collate|character set) .*)?|\w*text|n?clob|string": "text",
    r"uuid|uniqueidentifier": "uuid",
    r"\w*blob|bytea|(var)?binary|image": "binary",
    r"date": "date",
    r"timestamptz|timestamp with time zone|datetimeoffset": "zoned timestamp",
    r"timestamp(_\w+| without time zone)?|(small)?datetime2?": "timestamp",
    r"time( without time zone)?": "time",
    r"interval( \w+)*": "interval",
}


@dataclass(frozen=True)
class SqlType:
    """A column's type."""

    sort: Sort
    sizes: tuple[int, ...] = ()  # the length of a text, the digits and places of a decimal, or the bits of an integer
    declared: str = ""  # as `dialect` spells it
    dialect: str | None = None  # None for a type that TabStudio chose
    labels: tuple[str, ...] = ()  # of an enum that has a name of its own

    @classmethod
    def parse(cls, declared: str, dialect: str) -> "SqlType":
        """From text such as NUMERIC(10,2)."""
        name = " ".join(re.sub(r"\([\d\s,]*\)", " ", declared.lower()).split())
        sort: Sort = next((_SORTS[pattern] for pattern in _SORTS if re.fullmatch(pattern, name)), "other")
        in_brackets = re.search(r"\(([\d\s,]*)\)", declared)
        sizes = tuple(map(int, re.findall(r"\d+", in_brackets[1]))) if in_brackets else ()
        if sort == "integer":
            sizes = ({"smallint": 16, "tinyint": 16, "int": 32, "integer": 32}.get(name, 64),)
        return cls(sort, sizes if sort in ("integer", "decimal", "text") else (), declared, dialect)


@dataclass(frozen=True)
class Field:
    """A column, as it is declared."""

    name: str
    type: SqlType = SqlType("any")
    is_required: bool = False  # NOT NULL


@dataclass(frozen=True)
class Definition:
    """A table, as it is declared."""

    name: str
    fields: tuple[Field, ...]
    key: tuple[str, ...] = ()
    unique: tuple[tuple[str, ...], ...] = ()
    links: tuple[Link, ...] = ()
