"""The parts of `study`: its networks, its jobs and their units of work, its folder and its result."""
