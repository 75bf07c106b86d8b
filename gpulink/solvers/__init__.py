"""Linear solves on one graph, for the global indexes: entries of inverses, random walks and fixed points.

The solves keep the *relative* accuracy of small entries, since a ranking depends on them as much as on the
large ones. An eigendecomposition does not, so only the indexes that are defined by eigenvectors use one.
"""

from gpulink.device import Array

# The relative accuracy of solved scores. Scores that agree this closely are tied.
TOLERANCE = 1e-8

# Smaller entries are given as 0, because near the end of float64's range they have lost their digits.
SMALLEST = 1e-270


def without_tiny(values: Array) -> Array:
    """Set the values below SMALLEST to 0, in place, and return the array."""
    values *= abs(values) >= SMALLEST
    return values
