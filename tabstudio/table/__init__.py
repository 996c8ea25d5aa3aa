"""A table in memory: its columns, their kinds and roles, and bins."""
