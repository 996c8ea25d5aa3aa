"""The levels of privacy that an analyst can choose."""

from typing import Literal

Level = Literal["standard", "strict"]
PROMISES: dict[Level, str] = {
    "standard": "Ids, names and exact places are replaced, and extreme values are hidden. Rare labels stay.",
    "strict": "The same, and labels that fewer than five subjects hold are pooled.",
}
