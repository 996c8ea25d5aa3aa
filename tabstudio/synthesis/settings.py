"""Settings for fitting a synthesizer, and for drawing rows from one."""

from dataclasses import dataclass
from typing import Literal

from tabstudio.model.settings import DEFAULT_ENCODER, Device
from tabstudio.options import Settings, seed_setting, setting


@dataclass(frozen=True)
class Fitting(Settings):
    engine: Literal["trees", "neural", "copula"] = setting(
        "trees", "Engine", "Trees are fast and faithful, neural uses the masked model, and copula suits a few rows."
    )
    pool_below: int = setting(0, "Pool labels rarer than", "Labels that fewer rows hold become one label, Other.", 0)
    max_rows: int = setting(100_000, "Rows to learn from", "The engine sees a sample of a longer table.", 2)
    encoder: str = setting(DEFAULT_ENCODER, "Sentence encoder", "For the neural engine: a name, a folder, or none.")
    epochs: int | None = setting(None, "Epochs", "For the neural engine. The default suits the table.", 1, 100_000)
    device: Device = setting("auto", "Device", "For the neural engine.")
    seed: int = seed_setting()


@dataclass(frozen=True)
class Drawing(Settings):
    rows: int | None = setting(None, "Rows", "The default is as many as the real table has.", 1, 10**9)
    where: tuple[str, ...] = setting((), "Only rows where", "A condition such as: age >= 40")
    balance: str | None = setting(None, "Rebalance", "A column whose labels should get equal shares.")
    order: Literal["dependency", "random", "confident"] = setting(
        "dependency", "Cell order", "For the neural engine: which cell of a row is drawn next."
    )
    cells_a_pass: int = setting(1, "Cells a pass", "For the neural engine. More is faster and less faithful.", 1, 100)
    temperature: float = setting(1.0, "Temperature", "For the neural engine. Below 1 favours usual values.", 0.1, 5)
    copula_step: bool = setting(False, "Restore rank correlations", "Reorder numbers to match the real correlations.")
    seed: int = seed_setting()
