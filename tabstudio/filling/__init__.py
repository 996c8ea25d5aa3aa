"""Filling blanks: a model guesses, and the rules of the table correct it."""
