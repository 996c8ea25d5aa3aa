"""What may leave: made-up values in place of real ones, and the pooling of rare labels."""
