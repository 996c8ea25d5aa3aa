"""What a column is to a person, whatever its kind: plain, a key, a personal detail, a location, or free text."""
