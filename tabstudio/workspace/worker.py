"""The processes behind a run: a supervisor that waits its turn, and a child for each step.

Steps are apart because torch and LightGBM can crash in one process, and so that the supervisor can say why one died.
"""

import os
import subprocess
import sys
import time
import traceback
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from tabstudio import system
from tabstudio.errors import explain
from tabstudio.tasks.running import run_step, why_it_died
from tabstudio.workspace.runs import LOG, Run

SECONDS_BETWEEN_UPDATES = 0.4


class ProgressOnDisk:
    """Writes progress to the run's folder, a few times a second at most."""

    def __init__(self, run: Run[Any]) -> None:
        self.run = run
        self._stage, self._written_at = "", 0.0
        self._curve: list[dict[str, float]] = []
        self._paced_from = time.monotonic(), 0.0  # a time, and the share that was done then

    def __call__(self, done: float, stage: str, /, **figures: float) -> None:
        now = time.monotonic()
        if figures:
            self._curve = [*self._curve, figures] if figures["done"] else [figures]
        seconds_left = self._seconds_left(now, done)
        if stage != self._stage or figures or now - self._written_at > SECONDS_BETWEEN_UPDATES:
            with suppress(OSError):  # the work goes on unseen, and its own writes say what is wrong
                self.run.update(stage=stage, done=done, seconds_left=seconds_left, curve=self._curve)
            self._stage, self._written_at = stage, now

    def _seconds_left(self, now: float, done: float) -> float | None:
        """The pace is taken from the first steady progress on, as start-up and a resumed run's past are no guide."""
        since, done_then = self._paced_from
        if not done_then or now - since < 0.2:
            self._paced_from = now, done
            return None
        seconds, gained = now - since, done - done_then
        return seconds / gained * (1 - done) if seconds > 2 and gained > 0.005 else None


def work(run: Run[Any], number: int) -> bool:
    """Run one step in this process. Returns whether it went well; if not, the run's state says why."""
    try:
        run.task.check()
        run_step(run.task, number, run.folder, ProgressOnDisk(run), run.info.cluster)
    except Exception as error:
        traceback.print_exc()
        message = explain(error) or f"TabStudio failed with {error!r:.300}. The details are in {run.folder / LOG}."
        run.update(status="failed", message=message, fault=type(error).__name__)
        return False
    return True


def supervise(run: Run[Any]) -> None:
    """Wait for the workspace's queue, then run the steps that are not done yet."""
    run.claim(os.getpid())
    run.update(stage="Waiting for another job to finish")
    with nullcontext() if run.task.is_quick else FileLock(run.folder.parent / "queue.lock"):
        start = time.monotonic() - run.saved_state().seconds
        run.update(status="running", stage="Starting")
        for number in range(run.saved_state().steps_done, len(run.task.steps())):
            words = [sys.executable, "-m", __spec__.name, str(run.folder), str(number), str(os.getpid())]
            exit_code = subprocess.call(words)
            if exit_code:
                if run.saved_state().is_active:
                    run.update(status="interrupted", message=why_it_died(exit_code))
                return
            run.update(steps_done=number + 1)
        run.update(status="done", done=1, seconds=time.monotonic() - start, seconds_left=None)


def main(folder: str, step: str | None = None, supervisor: str = "") -> int:
    """Supervise the run in `folder`, or with `step`, do that step of it for as long as `supervisor` lives."""
    system.collect_seldom()
    run = Run.open(Path(folder))
    if step is None:
        supervise(run)
        return 0
    system.end_with(int(supervisor))
    return 0 if work(run, int(step)) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
