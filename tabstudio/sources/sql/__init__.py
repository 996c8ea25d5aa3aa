"""SQLite files, DuckDB files and database servers, behind one interface."""
