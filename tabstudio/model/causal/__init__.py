"""A network that reads a row cell by cell, for drawing whole rows."""
