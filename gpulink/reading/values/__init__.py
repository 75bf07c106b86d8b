"""The weights and times of links: which column holds them, and what its cells mean."""
