"""What the model learned about columns and rows, and experiments on it."""
