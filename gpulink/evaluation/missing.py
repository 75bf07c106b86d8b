"""How the links that a graph lacks compare in number with those that it has."""


def missing_per_known_link(share: float) -> float:
    """Return the number of missing links for each known one, if `share` of the true links is missing.

    >>> missing_per_known_link(0.2)
    0.25
    """
    return share / (1 - share)
