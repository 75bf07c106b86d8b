"""The parts of `study`: its networks, its units of work, its folder and its result."""
