"""Stored tables and runs. A run is a task that works in the background."""

from collections import ChainMap

from tabstudio.tasks import TASKS, Listing

# With those that change the workspace's own tables, which `tasks` knows nothing of.
ALL_TASKS = ChainMap(
    {
        "add": Listing(f"{__name__}.table_tasks:AddTable", "Load a file into the app's workspace."),
        "refresh rules": Listing(f"{__name__}.table_tasks:RefreshRules"),
    },
    TASKS,
)
