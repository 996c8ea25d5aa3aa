"""A command's dealings with whoever started it: its two streams, its lines of progress, and being told to stop."""

import io
import os
import signal
import socket
import stat
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

from tabstudio.errors import DISK_FULL, explain
from tabstudio.storage import drafts

SECONDS_TO_FIRST_LINE, SECONDS_BETWEEN_LINES = 2, 5
SECONDS_TO_UNWIND = 3
SIGNALLED = 128  # plus the signal's number, as an exit code


def tell(line: str) -> None:
    """Remarks and progress go to standard error, as results may go to standard output."""
    sys.stderr.write(f"{line}\n")
    sys.stderr.flush()


class ProgressInLines:
    """A line for each stage, and while it is `ticking`, another every few seconds."""

    def __init__(self) -> None:
        self._done, self._stage = 0.0, "Starting"
        self._started = time.monotonic()
        self._due = self._started + SECONDS_TO_FIRST_LINE

    def __call__(self, done: float, stage: str, /, **figures: float) -> None:
        is_new = stage != self._stage
        self._done, self._stage = done, stage
        if is_new:
            self._tell()

    def expect(self, stage: str) -> None:
        """Name a stage that is told only if it takes long."""
        self._stage = stage

    def _tell(self, more: str = "") -> None:
        self._due = time.monotonic() + SECONDS_BETWEEN_LINES
        tell(f"{self._done:4.0%} {self._stage}{more}")

    @contextmanager
    def ticking(self) -> Iterator[None]:
        """From a thread, so that lines come even while a library works and reports nothing."""
        has_ended = threading.Event()

        def tick() -> None:
            while not has_ended.wait(0.1):
                if time.monotonic() >= self._due:
                    self._tell(f" ({time.monotonic() - self._started:.0f} s so far)")

        thread = threading.Thread(target=tick, daemon=True)
        thread.start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join()


class _Outlet(io.TextIOWrapper):
    """A standard stream that leads nowhere once its reader, such as `head`, has gone, so that the work goes on."""

    holds_results = False  # which must not be lost to a full disk without a word

    def write(self, text: str) -> int:
        self._attempt(super().write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(super().flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            is_a_file = stat.S_ISREG(os.fstat(self.fileno()).st_mode) or explain(error) == DISK_FULL
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if self.holds_results and is_a_file:
                raise


def _outlet(stream: Any, holds_results: bool, **how: Any) -> _Outlet:
    """`stream` is None if it was closed before the start."""
    buffer = stream.buffer if stream else io.FileIO(os.devnull, "w")
    outlet = _Outlet(buffer, line_buffering=not holds_results or buffer.isatty(), **how)
    outlet.holds_results = holds_results
    return outlet


def take_over_streams() -> None:
    """For a process that is the command's own. Warnings are for programmers, who can ask for them with -W."""
    sys.stdout = _outlet(sys.stdout, True, encoding="utf-8", newline="")  # whatever the locale
    sys.stderr = _outlet(sys.stderr, False, encoding=getattr(sys.stderr, "encoding", None), errors="backslashreplace")
    if not sys.warnoptions:
        warnings.showwarning = lambda *_, **__: None  # a filter would give way to those that libraries add
        sys.unraisablehook = lambda _: None


class Stop:
    """Whether a signal has asked the command to stop. Libraries turn KeyboardInterrupt into errors of their own."""

    def __init__(self) -> None:
        self.signal: int | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Have `kill` unwind the work as Ctrl-C does, so that its drafts are removed."""
        heard = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
        earlier = {number: signal.signal(number, self._interrupt) for number in heard}
        alarm, bell = socket.socketpair()
        bell.setblocking(False)
        signal.set_wakeup_fd(bell.fileno())
        threading.Thread(target=self._insist, args=(alarm, heard), daemon=True).start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(-1)
            bell.close()
            for number, handler in earlier.items():
                signal.signal(number, signal.SIG_IGN if self.signal else handler)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self.signal = self.signal or number
        raise KeyboardInterrupt

    @staticmethod
    def _insist(alarm: socket.socket, heard: Sequence[int]) -> None:
        """End the process if the work does not. A library may swallow the interrupt, or not return to Python at all."""
        with alarm:
            while rung := alarm.recv(1):
                if rung[0] in heard:
                    time.sleep(SECONDS_TO_UNWIND)
                    drafts.remove_own()
                    os._exit(SIGNALLED + rung[0])
