"""What ties the rows of one table together: entities within entities, lookups, and time."""

from dataclasses import dataclass

from tabstudio.wording import counted


@dataclass(frozen=True)
class Level:
    """Entities such as customers, or orders within them."""

    key: str  # the column that tells them apart
    noun: str
    columns: tuple[str, ...]  # that have one value for each entity, the key first
    count: int
    fewest: int  # of the next level's entities, or of rows, in one of these
    most: int
    more_keys: tuple[str, ...] = ()  # where it takes several columns, as a store and a product do for a series

    @property
    def keys(self) -> list[str]:
        """All the columns that tell them apart."""
        return [self.key, *self.more_keys]


@dataclass(frozen=True)
class Lookup:
    """Things that rows refer to, such as products. They stay the real ones."""

    key: str
    columns: tuple[str, ...]  # that the key settles
    count: int


@dataclass(frozen=True)
class Structure:
    """With no levels, the whole table is one series or one history."""

    levels: tuple[Level, ...]  # the coarsest first
    row_noun: str
    rows: int
    time: str | None
    rhythm: str | None  # such as "daily", "weekdays only", "monthly" or "irregular"; None without a time
    is_series: bool  # a few long paths on one calendar, of which each row is a subject
    lookups: tuple[Lookup, ...] = ()

    @property
    def entity(self) -> str | None:
        """The key of the coarsest entities."""
        return self.levels[0].key if self.levels else None

    @property
    def sentence(self) -> str:
        """Such as: 800 customers, each with 1 to 17 orders, each with 1 to 14 lines."""
        if not self.levels:
            return f"One {'series' if self.is_series else 'history'} of {counted(self.rows, self.row_noun)}"
        nouns = [*(level.noun for level in self.levels[1:]), self.row_noun]
        clauses = [counted(self.levels[0].count, self.levels[0].noun)]
        for level, noun in zip(self.levels, nouns):
            start = "" if level.fewest == level.most else f"{level.fewest:,} to "
            clauses.append(f"each with {start}{counted(level.most, noun)}")
        return ", ".join(clauses)
