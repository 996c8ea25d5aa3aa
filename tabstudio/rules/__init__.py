"""Rules that a table obeys. Each kind of rule finds, checks, takes out, puts back, repairs and describes itself."""
