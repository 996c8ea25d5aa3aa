"""The engines, by name."""

import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Listing:
    """What is known of an engine without importing it, as torch and LightGBM must not share a process."""

    path: str  # of its class
    about: str  # completes a sentence that starts with its name
    settings: tuple[str, ...] = ()  # the fields of Fitting and Drawing that not every engine reads
    follows_histories: bool = False  # whether it can draw a row given those before it


_PACKAGE = "tabstudio.synthesis.engines"
_NETWORK = ("epochs", "device", "temperature")
ENGINES = {
    "trees": Listing(f"{_PACKAGE}.trees:Trees", "is fast and faithful", follows_histories=True),
    "neural": Listing(
        f"{_PACKAGE}.neural:Neural", "uses a Transformer", (*_NETWORK, "encoder", "order", "cells_a_pass")
    ),
    "copula": Listing(f"{_PACKAGE}.copula:Copula", "suits a few rows"),
    "language": Listing(f"{_PACKAGE}.language:Language", "is slow", (*_NETWORK, "language_model", "column_order")),
}
FOR_FEW_ROWS = "copula"
FOR_A_MODEL = "neural"  # the one that a pretrained model can serve


def engine_class(name: str) -> Any:
    """The subclass of Engine with that name."""
    return pkgutil.resolve_name(ENGINES[name].path)
