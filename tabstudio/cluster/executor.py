"""Where heavy work runs: on this computer, unless the caller is inside `on_cluster`."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tabstudio.progress import Progress

T = TypeVar("T")
MAX_THREADS = 8


class Executor:
    """This computer. A cluster overrides both methods, and is given the very same functions to run."""

    def map(
        self, work: Callable[[Any, Any], T], shared: Any, items: Iterable[Any], threaded: bool = False
    ) -> Iterator[T]:
        """`work(shared, item)` for each item, in order. Without threads, one result is held at a time."""
        if not threaded:
            yield from map(partial(work, shared), items)
            return
        with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
            yield from pool.map(partial(work, shared), items)

    def train(
        self, work: Callable[[Progress, Path | None], T], device: str, progress: Progress, checkpoint: Path | None
    ) -> T:
        """`work` may be run by several processes that form a torch process group. The first one's result counts."""
        return work(progress, checkpoint)


executor = ContextVar("executor", default=Executor())  # noqa: B039
