"""What each command does: read, call the library, write."""
