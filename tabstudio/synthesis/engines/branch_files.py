"""The files of the branch models of a fit's columns, which know each column by its position."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import lightgbm
import safetensors.numpy

from tabstudio.synthesis.engines.branch_model import BranchModel
from tabstudio.synthesis.engines.mixture import Mixture

ARRAYS_FILE = "effects.safetensors"  # with the matrices of the mixture networks, which format 1 has none of
RANK_REGRESSION_FILE = "locator-{}.txt"  # named for locating the class
TREES_FILE = "trees-{}.txt"


def save_branch_models(models: Sequence[BranchModel], folder: Path) -> None:
    """One file of arrays for all of them, and two of LightGBM's for each."""
    arrays = {}
    for position, model in enumerate(models):
        arrays[str(position)] = model.effects
        arrays |= dict(zip(_matrix_names(position), model.mixture or ()))
        _save_booster(model.rank_regression, folder / RANK_REGRESSION_FILE.format(position))
        _save_booster(model.trees, folder / TREES_FILE.format(position))
    safetensors.numpy.save_file(arrays, folder / ARRAYS_FILE)


def load_branch_models(folder: Path, count: int) -> list[BranchModel]:
    """Read what `save_branch_models` wrote."""
    arrays = safetensors.numpy.load_file(folder / ARRAYS_FILE)

    def model(position: int) -> BranchModel:
        names = _matrix_names(position)
        return BranchModel(
            effects=arrays[str(position)],
            rank_regression=_load_booster(folder / RANK_REGRESSION_FILE.format(position)),
            trees=_load_booster(folder / TREES_FILE.format(position)),
            mixture=Mixture(*(arrays[name] for name in names)) if names[0] in arrays else None,
        )

    return [model(position) for position in range(count)]


def _matrix_names(position: int) -> list[str]:
    return [f"{position}.{name}" for name in Mixture._fields]


def _save_booster(booster: lightgbm.Booster | None, path: Path) -> None:
    """A checksum comes last. LightGBM can crash on a damaged file, so it never gets to read one."""
    text = booster.model_to_string().encode() if booster else b""
    path.write_bytes(text + b"\n%08x" % zlib.crc32(text))


def _load_booster(path: Path) -> lightgbm.Booster | None:
    text, _, checksum = path.read_bytes().rpartition(b"\n")
    if int(checksum, 16) != zlib.crc32(text):
        raise ValueError(f"the checksum of {path.name} is wrong")
    return lightgbm.Booster(model_str=text.decode()) if text else None
