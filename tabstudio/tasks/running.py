"""Run a task's steps."""

import multiprocessing
import os
import signal
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from tabstudio import system
from tabstudio.cluster.connection import on_cluster
from tabstudio.errors import OUT_OF_MEMORY, InputError, explain
from tabstudio.progress import Progress
from tabstudio.settings import DeviceChoice, device_choice
from tabstudio.storage.drafts import remove_abandoned, scratch_folder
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
        resources.callback(device_choice.reset, device_choice.set(DeviceChoice(task.chosen_device, tell)))
        yield Context(task.result_class(folder), progress, tell, resources, task.is_discreet, task.check_table)


def run_step(task: Task[Any], number: int, folder: Path, progress: Progress, cluster: str | None = None) -> None:
    """One step, in this process."""
    with on_cluster(cluster), working_on(task, folder, progress) as context:
        task.steps()[number](context)


def run_and_show(task: Task[Any], progress: Progress, tell: Callable[[str], None], cluster: str | None) -> int:
    """Run the task at once and print its result, as a command does. Returns the exit code.

    The first step runs here, and each later one in a new process.
    """
    task.check()
    with scratch_folder() as folder, working_on(task, folder, progress, tell) as context:
        first, *later = task.steps()
        with on_cluster(cluster):
            first(context)
        for number in range(1, 1 + len(later)):
            _run_apart(task, number, folder, progress)
        context.say(*(holds_real_values(str(use.path)) for writes, use in task.outputs() if writes.holds_real_values))
        return task.show(context) or 0


def why_it_died(exit_code: int) -> str:
    """Of a step's process that ended without a word."""
    if system.lacked_memory(exit_code):
        return f"The system ended the job. {OUT_OF_MEMORY}"
    return f"The job crashed (exit code {exit_code})."


def _run_apart(task: Task[Any], number: int, folder: Path, progress: Progress) -> None:
    """One step in a process of its own, which sends its progress and its error here, and ends when this one does."""
    spawning = multiprocessing.get_context("spawn")
    news, sender = spawning.Pipe(duplex=False)
    child = spawning.Process(target=_run_as_child, args=(task, number, folder, sender.send, os.getpid()))
    child.start()
    sender.close()
    try:
        with news, suppress(EOFError):
            while True:
                match news.recv():
                    case Exception() as error:
                        raise error
                    case (done, stage):
                        progress(done, stage)
        child.join()
    finally:
        child.kill()
        child.join()
        for _, use in task.outputs():
            remove_abandoned(use.path.parent)
    if child.exitcode:
        raise InputError(why_it_died(child.exitcode))


def _run_as_child(task: Task[Any], number: int, folder: Path, send: Callable[[object], None], parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers it
    system.end_with(parent)
    system.collect_seldom()
    warnings.simplefilter("ignore")

    def progress(done: float, stage: str, /, **figures: float) -> None:
        send((done, stage))

    try:
        run_step(task, number, folder, progress)
    except Exception as error:
        message = explain(error)
        send(InputError(message) if message else RuntimeError(traceback.format_exc()))
