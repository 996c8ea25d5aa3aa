"""Expand columns into candidate features, and reduce them to the few that help."""
