"""What the global indexes need of one graph: entries of inverses, random walks and fixed points.

Every method here keeps the *relative* accuracy of small entries, since a ranking depends on them as
much as on the large ones: nothing goes through an eigendecomposition.
"""

# Solved scores are right to this, relatively, and so tie within it.
TOLERANCE = 1e-8

# Smaller entries are given as 0: near the end of float64's range they have lost their digits.
SMALLEST = 1e-270
