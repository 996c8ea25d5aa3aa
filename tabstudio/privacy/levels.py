"""The levels of privacy that an analyst can choose."""

from typing import Literal

Level = Literal["standard", "strict"]
PROMISES: dict[Level, str] = {
    "standard": "Ids, names and exact places are replaced, and extreme values are hidden. Rare labels stay.",
    "strict": "The same, and labels that fewer than five subjects hold are pooled.",
}
DIFFERENTIAL = (
    "The rows are drawn from counts with noise added, so they come out almost the same with or without any one "
    "subject. That is a proven bound and not a test, and it costs rare labels, fine detail and histories."
)
