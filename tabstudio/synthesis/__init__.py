"""Find rules, fit an engine, draw rows, validate them and report."""
