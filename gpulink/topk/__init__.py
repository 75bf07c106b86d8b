"""The exact search for the best links."""
