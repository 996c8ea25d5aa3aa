"""Errors whose message is written for the analyst."""

import errno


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
DISK_FULL = "The disk is full. Free some space and try again; what was saved before is unharmed."


def explain(error: BaseException) -> str | None:
    """The message for a fault of the input or the machine; None for a fault of this program."""
    text = str(error)
    if isinstance(error, InputError):
        return text
    # DuckDB, torch and Arrow wrap the system's errors in their own classes and keep only the words.
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in text:
        return DISK_FULL
    if isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__ or "allocate memory" in text:
        return OUT_OF_MEMORY
    if isinstance(error, OSError) and ("libgomp" in text or "libomp" in text):
        return "LightGBM needs OpenMP. Install it with `apt install libgomp1` (Linux) or `brew install libomp` (macOS)."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else f"{error.strerror}."
    return None
