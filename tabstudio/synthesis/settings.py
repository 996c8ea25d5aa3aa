"""Settings for fitting a synthesizer, and for drawing rows from one."""

from typing import Annotated, Literal

from tabstudio.errors import InputError
from tabstudio.model.settings import DEFAULT_ENCODER
from tabstudio.privacy.differential.guarantee import DEFAULT_DELTA, HIGHEST_EPSILON, LOWEST_EPSILON
from tabstudio.privacy.levels import PROMISES, Level
from tabstudio.settings import Choices, Device, Settings, device_setting, frozen, options, seed_setting, setting
from tabstudio.synthesis.registry import ENGINES

NONE = "none"  # as the entity or the time
PARTIAL_TABLE, WRITTEN_TEXT = "the cells of a partial table (--complete)", "written text (--write-text)"
LINKED_TABLES = "linked tables, only one table at a time (--table or --sheet)"
SENSITIVE_COLUMN = "the test of a sensitive column (--sensitive), which needs rows that no fit has seen"
BUDGET = ("epsilon", "delta", "entity_rows")  # the fields of Fitting that only differential privacy reads
_WITHOUT_A_BUDGET = ("engine", "pool_below", "max_rows", "privacy")  # and those that it would have to ignore
_ABOUT_ENGINES = "; ".join(f"{name} {listing.about}" for name, listing in ENGINES.items()).capitalize() + "."


@frozen
class Fitting(Settings):
    """Which engine learns the table, and how.

    >>> ts.Fitting(engine="gan")
    Traceback (most recent call last):
    tabstudio.errors.InputError: Engine (--engine) must be one of trees, neural, copula, language, not 'gan'.
    """

    engine: Annotated[str, Choices(ENGINES.keys)] = setting("trees", "Engine", _ABOUT_ENGINES)
    pool_below: int = setting(0, "Pool labels rarer than", "Labels that fewer rows hold become one label, Other.", 0)
    max_rows: int = setting(100_000, "Rows to learn from", "The engine sees a sample of a longer table.", 2)
    encoder: str = setting(DEFAULT_ENCODER, "Sentence encoder", "For the neural engine: a name, a folder, or none.")
    epochs: int | None = setting(
        None, "Epochs", "For the neural or language model. The default suits the table.", 1, 100_000
    )
    device: Device = device_setting("For the neural or language model.")
    language_model: str = setting(
        "distilbert/distilgpt2", "Language model", "The causal model to fine-tune: a Hugging Face name, or a folder."
    )
    column_order: Literal["dependency", "random"] = setting(
        "dependency", "Column order", "For the language engine: determining columns first, or any order."
    )
    seed: int = seed_setting()
    privacy: Level = setting("standard", "Privacy", " ".join(f"{k.capitalize()}: {v}" for k, v in PROMISES.items()))
    entity: str | None = setting(
        None, "Entity", "The column that says whose a row is. It is found by default; none draws each row alone."
    )
    time: str | None = setting(
        None, "Time", "The column that orders an entity's rows. It is found by default; or none."
    )
    epsilon: float | None = setting(
        None,
        "Epsilon",
        "Differential privacy: how much one row or entity can change the result. Lower is safer, and less realistic.",
        LOWEST_EPSILON,
        HIGHEST_EPSILON,
    )
    delta: float | None = setting(
        None,
        "Delta",
        f"With --epsilon: the chance that the bound fails. The default is {DEFAULT_DELTA:g}.",
        1e-10,
        1e-3,
    )
    entity_rows: int | None = setting(
        None, "Rows of an entity", "With --epsilon: the most that count. It is measured by default.", 1, 1_000
    )

    def __post_init__(self) -> None:
        changed = [option for option in options(Fitting) if getattr(self, option.name) != option.default]
        for option in changed:
            if self.epsilon is None and option.name in BUDGET:
                raise InputError(f"{option.flag} is part of differential privacy. Add --epsilon, or leave it out.")
            if self.epsilon is not None and option.name in _WITHOUT_A_BUDGET:
                raise InputError(
                    f"{option.flag} does not go with --epsilon, which draws from noisy counts of all rows and pools "
                    "rare labels itself. Leave out one of the two."
                )
        if self.time not in (None, NONE):
            self.refuse_uncovered("histories (--time)")

    @property
    def budget(self) -> tuple[float, float]:
        """Epsilon and delta, if there is an epsilon."""
        assert self.epsilon is not None
        return self.epsilon, self.delta or DEFAULT_DELTA

    def refuse_uncovered(self, what: str) -> None:
        """Under differential privacy, raise for something that would be made without its guarantee."""
        if self.epsilon is not None:
            raise InputError(f"The guarantee of --epsilon does not cover {what}. Leave out one of the two.")


@frozen
class Drawing(Settings):
    """How many rows to draw, and which.

    >>> ts.Drawing(rows=500, where=["price >= 20"]).where
    ('price >= 20',)
    """

    rows: int | None = setting(None, "Rows", "The default is as many as the real table has.", 1, 10**9)
    where: tuple[str, ...] = setting((), "Only rows where", "A condition such as: age >= 40")
    balance: str | None = setting(None, "Rebalance", "A column whose labels should get equal shares.")
    order: Literal["dependency", "random", "confident"] = setting(
        "random", "Cell order", "For the neural engine. Random is the most faithful, and confident the slowest."
    )
    cells_a_pass: int = setting(
        1, "Cells a pass", "For the neural engine. More is less faithful, and faster with a pretrained model.", 1, 100
    )
    temperature: float = setting(
        1.0, "Temperature", "For the neural and language engines. Below 1 favours usual values.", 0.1, 5
    )
    copula_step: bool = setting(False, "Restore rank correlations", "Reorder numbers to match the real correlations.")
    seed: int = seed_setting()


def unused_settings(engine: str, writes_text: bool) -> set[str]:
    """The fields of Fitting and Drawing that would have no effect."""
    used = set(ENGINES[engine].settings)
    if writes_text:
        used |= {"language_model", "epochs", "device"}
    return {name for listing in ENGINES.values() for name in listing.settings} - used
