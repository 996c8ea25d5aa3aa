"""Models of the rows that belong to a parent."""
