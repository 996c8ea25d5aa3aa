"""Engines learn a table of plain numbers, times and labels, and draw rows like it."""
