"""Errors whose message is written for the analyst."""

import errno
import re


class InputError(Exception):
    """Something the analyst can put right. The message names the cause and the way out.

    >>> ts.read("absent.csv")
    Traceback (most recent call last):
    tabstudio.errors.InputError: There is no file absent.csv.
    """


class Ambiguous(InputError):
    """A file that can be read in more than one way, until the reading option `option` is set."""

    def __init__(self, message: str, option: str, choices: tuple[str, ...]) -> None:
        flags = " or ".join(f"--{option} {choice}" for choice in choices)
        super().__init__(f"{message} Choose one under Reading options, or pass {flags}.")
        self.question, self.option, self.choices = message, option, choices


class WhichTable(InputError):
    """A database, where one of its tables is needed."""

    def __init__(self, message: str, names: list[str]) -> None:
        shown = ", ".join(names[:30]) + (" and more" if len(names) > 30 else "")
        super().__init__(f"{message} Name one with --table, or give a --query. It has: {shown}.")
        self.names = names


OUT_OF_MEMORY = "The computer ran out of memory. Use fewer rows or columns, or close other programs."
GPU_FAILED = (
    "The GPU failed ({}). Close other programs that use it, or use the CPU: --device cpu, or Device in the app."
)
DISK_FULL = "The disk is full. Free some space and try again; what was saved before is unharmed."
TOO_LARGE = (
    "A file would be larger than this disk, or your limit on it, allows. Write it elsewhere; what was saved before is "
    "unharmed."
)
# Libraries wrap the system's errors in their own classes and keep only the words, which differ by system.
_FAILED_WRITES = {
    DISK_FULL: "no space left on device|quota exceeded|not enough space on the disk|disk is full",
    TOO_LARGE: "file too large",
    "The disk failed to read or write. Check it and its free space, and try again.": (
        "input/output error|disk i/o error"
    ),
    "That disk can only be read. Write elsewhere.": "read-only file system",
}


def explain(error: BaseException) -> str | None:
    """The message for a fault of the input or the machine; None for a fault of this program."""
    text = str(error)
    if isinstance(error, InputError):
        return text
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    for message, words in _FAILED_WRITES.items():
        if re.search(words, text, re.IGNORECASE):
            return message
    if gpu_fault := re.search(r"(CUDA|MPS backend) (out of memory|error: [^\n]+)", text):
        return GPU_FAILED.format(gpu_fault[0])
    if isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__ or "allocate memory" in text:
        return OUT_OF_MEMORY
    if isinstance(error, OSError) and ("libgomp" in text or "libomp" in text):
        return "LightGBM needs OpenMP. Install it with `apt install libgomp1` (Linux) or `brew install libomp` (macOS)."
    if isinstance(error, PermissionError) and error.filename2:
        return f"{error.filename2} cannot be replaced. Close it if another program has it open, and try again."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    return None
