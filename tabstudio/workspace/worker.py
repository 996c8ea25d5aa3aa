"""The processes behind a run: a supervisor that waits its turn, and a child for each stage.

Stages are apart because torch and LightGBM can crash in one process, and so that the supervisor can say why one died.
"""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import nullcontext
from pathlib import Path

from filelock import FileLock

from tabstudio.cluster.connection import on_cluster
from tabstudio.errors import OUT_OF_MEMORY, explain
from tabstudio.workspace.runs import Run


class Reporter:
    """Writes progress to the run's folder, a few times a second at most."""

    def __init__(self, run: Run) -> None:
        self.run, self.stage, self.written = run, "", 0.0
        self.curve: list[dict[str, float]] = []
        self.first = time.monotonic(), 0.0

    def __call__(self, done: float, stage: str, /, **figures: float) -> None:
        now = time.monotonic()
        if figures:
            self.curve = [*self.curve, figures] if figures["done"] else [figures]
        # The pace is taken from the first steady progress on, as start-up and a resumed run's past are no guide.
        if not self.first[1] or now - self.first[0] < 0.2:
            self.first = now, done
        if stage != self.stage or figures or now - self.written > 0.4:
            seconds, gained = now - self.first[0], done - self.first[1]
            left = seconds / gained * (1 - done) if seconds > 2 and gained > 0.005 else None
            self.run.update(stage=stage, done=done, seconds_left=left, curve=self.curve)
            self.stage, self.written = stage, now


def _end_with_supervisor() -> None:
    os.read(0, 1)  # returns when the supervisor's end of the pipe closes
    os._exit(1)


def run_stage(run: Run, name: str) -> int:
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    try:
        from tabstudio.workspace import stages

        with on_cluster(run.order.cluster):
            getattr(stages, name)(run, run.order.job, Reporter(run))
    except Exception as error:
        traceback.print_exc()
        message = (
            explain(error) or f"TabStudio failed with {error!r:.300}. The details are in {run.folder / 'log.txt'}."
        )
        run.update(status="failed", message=message, fault=type(error).__name__)
        return 1
    return 0


def supervise(run: Run) -> None:
    job = run.order.job
    run.claim(os.getpid())
    run.update(stage="Waiting for another job to finish")
    with nullcontext() if job.is_quick else FileLock(run.folder.parent / "queue.lock"):
        start = time.monotonic() - run.saved_state().seconds
        run.update(status="running", stage="Starting")
        for number, stage in list(enumerate(job.needed_stages()))[run.saved_state().stages_done :]:
            child = subprocess.Popen(
                [sys.executable, "-m", __spec__.name, str(run.folder), stage], stdin=subprocess.PIPE
            )
            if code := child.wait():
                if run.saved_state().is_active:
                    was_killed = hasattr(signal, "SIGKILL") and code == -signal.SIGKILL
                    message = (
                        f"The system ended the job. {OUT_OF_MEMORY}"
                        if was_killed
                        else f"The job crashed (exit code {code})."
                    )
                    run.update(status="interrupted", message=message)
                return
            run.update(stages_done=number + 1)
        run.update(status="done", done=1, seconds=time.monotonic() - start, seconds_left=None)


if __name__ == "__main__":
    opened = Run.open(Path(sys.argv[1]))
    sys.exit(run_stage(opened, sys.argv[2])) if sys.argv[2:] else supervise(opened)
