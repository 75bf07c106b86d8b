"""Other libraries, used as an expert would. Each function prepares its graph and returns the timed calls."""
