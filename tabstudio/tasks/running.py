"""Run a task's steps."""

import multiprocessing
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tabstudio.cluster.connection import on_cluster
from tabstudio.progress import Progress
from tabstudio.tasks.base import Context, Task
from tabstudio.wording import holds_real_values


def say_nothing(line: str) -> None:
    """Where remarks have no reader."""


@contextmanager
def working_on(
    task: Task[Any], folder: Path, progress: Progress, tell: Callable[[str], None] = say_nothing
) -> Iterator[Context[Any]]:
    """The context for steps in this process, with the task's result in `folder`."""
    with ExitStack() as resources:
        yield Context(task.result_class(folder), progress, tell, resources, task.is_discreet)


def run_step(task: Task[Any], number: int, folder: Path, progress: Progress, cluster: str | None = None) -> None:
    """One step, in this process."""
    with on_cluster(cluster), working_on(task, folder, progress) as context:
        task.steps()[number](context)


def run_and_show(task: Task[Any], progress: Progress, tell: Callable[[str], None], cluster: str | None) -> int:
    """Run the task at once and print its result, as a command does. Returns the exit code.

    The first step runs here, and each later one in a new process, to which `progress` is sent.
    """
    task.check()
    with tempfile.TemporaryDirectory() as folder, working_on(task, Path(folder), progress, tell) as context:
        first, *later = task.steps()
        with on_cluster(cluster):
            first(context)
        for number in range(1, 1 + len(later)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(run_step, task, number, Path(folder), progress).result()
        context.say(*(holds_real_values(str(use.path)) for writes, use in task.outputs() if writes.holds_real_values))
        return task.show(context) or 0
