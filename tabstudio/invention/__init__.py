"""A table that does not exist yet: draft its schema, write seed rows, and expand them."""
