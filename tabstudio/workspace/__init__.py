"""Stored tables and runs, and the background jobs that make them."""
