"""Rules that a table obeys: finding them, storing them and checking them."""
