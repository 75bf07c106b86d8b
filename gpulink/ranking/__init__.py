"""The tie rule, and the ranking and selection that follow it."""
