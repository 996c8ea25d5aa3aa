"""What is kept on disk: the formats, their migrations, and writing that never leaves half a file."""
