"""Reading files, column kinds, profiles, bins and export."""
