"""TabStudio."""
