"""All that differs between Linux, macOS and Windows: processes, files that are in use, and shells."""

import atexit
import gc
import os
import re
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil

T = TypeVar("T")
IS_WINDOWS = sys.platform == "win32"
SECONDS_OF_PATIENCE = 5.0

_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000
_KILLED, _STATUS_NO_MEMORY = -9, 0xC0000017


def start_apart(words: Sequence[str], log: IO[bytes], folder: Path) -> "subprocess.Popen[bytes]":
    """Start a process that outlives this one, its terminal, and a Ctrl-C there."""
    # A hidden console of its own, and not none: each child of a process without one would open a window.
    on_windows = {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
    apart: dict[str, Any] = on_windows if IS_WINDOWS else {"start_new_session": True}
    return subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=folder, **apart)


def living_process(number: int) -> psutil.Process | None:
    """None if it has ended, even if nobody has collected its exit code."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(number)
        with suppress(psutil.AccessDenied):  # another user's
            if process.status() == psutil.STATUS_ZOMBIE:
                return None
        return process
    return None


def end_with(number: int) -> None:
    """Have this process end as soon as that one has.

    It polls, as on Windows a thread that waits on a pipe can hang one that loads a native library. The number is given,
    as a virtual environment there puts a launcher between a process and its parent.
    """

    def watch() -> None:
        while living_process(number):
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def lacked_memory(exit_code: int) -> bool:
    """Whether a process ended as one does that the system has no memory for."""
    return exit_code == (_STATUS_NO_MEMORY if IS_WINDOWS else _KILLED)


def patiently(action: Callable[..., T], *arguments: object) -> T:
    """Read, rename or remove a file. Windows refuses while a reader or a virus scanner has it, so wait for those."""
    deadline = time.monotonic() + SECONDS_OF_PATIENCE
    while True:
        try:
            return action(*arguments)
        except PermissionError:
            if not IS_WINDOWS or time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def is_held(path: Path) -> bool:
    """Whether a program keeps the file from being replaced, as Excel does on Windows."""
    if not IS_WINDOWS or not path.is_file():
        return False
    try:
        patiently(path.replace, path)
    except PermissionError:
        return True
    return False


def shell_line(words: Sequence[str]) -> str:
    """A command as it is typed here."""
    return " ".join(map(_quoted_for_windows, words)) if IS_WINDOWS else shlex.join(words)


def shell_needed(words: Sequence[str]) -> str | None:
    """The shell that `shell_line` must be typed into, if not each of this system's would read it alike."""
    if not IS_WINDOWS or all(map(_suits_double_quotes, words)):
        return None
    return "PowerShell 7.3 or newer" if any('"' in word for word in words) else "PowerShell"


def _suits_double_quotes(word: str) -> bool:
    """Whether both cmd and PowerShell take it literally between them. A last % starts no variable."""
    return not re.search(r'["“”„$`\r\n]|%.|\\$', word)


def _quoted_for_windows(word: str) -> str:
    if re.fullmatch(r"(?!-[^-])[\w./\\:-]+", word):
        return word
    if _suits_double_quotes(word):
        return f'"{word}"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def collect_seldom() -> None:
    """For a process of TabStudio's own. Python would walk the objects of torch and pandas again and again."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and once more as it ends


def reuse_freed_memory() -> None:
    """For a loop that takes and frees many megabytes in each turn, which glibc would fetch from the system each time.

    Once it has freed a block of just under 32 MB, it keeps up to twice that much. The block is never touched.
    """
    bytes(31 * 2**20)
