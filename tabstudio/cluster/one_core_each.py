"""Pieces of work side by side, each on one core.

That is faster than sharing the cores within each piece, and no last digit depends on how many cores there are.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

import lightgbm  # noqa: F401  (a library's threads can be limited only once it is loaded)
import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController

from tabstudio.cluster.executor import Executor

Piece = TypeVar("Piece")
Result = TypeVar("Result")


@cache
def _libraries(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


def one_blas_thread() -> AbstractContextManager[object]:
    """For every thread of the process."""
    return _libraries("blas").limit(limits=1)


def side_by_side(work: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """The results in order. Work that multiplies matrices is to be called within `one_blas_thread`."""

    def on_one_core(_: None, piece: Piece) -> Result:
        _libraries("openmp").limit(limits=1)  # this holds for the calling thread alone
        return work(piece)

    return Executor().map(on_one_core, None, pieces, threaded=True)
