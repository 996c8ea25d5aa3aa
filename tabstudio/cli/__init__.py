"""The `tabstudio` command. It builds a task from flags and runs it at once, or with no command opens the app."""

from tabstudio.cli.entry import main

__all__ = ["main"]
