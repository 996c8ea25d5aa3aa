"""What may leave: the policy, the values that are made up in place of real ones, and the audit of what was drawn."""
