"""Entities, histories, and tables that point to each other."""
