"""Tables in and out: finding one in a file, reading its cells, and writing it."""
