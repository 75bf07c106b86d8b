"""Small graphs whose links follow their nodes' features."""

import numpy as np
import pandas as pd


def planted(n_nodes=120, seed=0, across=False):
    """Return links and a table in which only `team` matters. With `across`, team t links to team t xor 1."""
    random = np.random.default_rng(seed)
    team = np.arange(n_nodes) % 12
    a = random.integers(n_nodes, size=3 * n_nodes)
    b = random.integers(n_nodes // 12, size=a.size) * 12 + (team[a] ^ across)
    table = pd.DataFrame(
        {
            "id": np.arange(n_nodes),
            "height": np.where(random.random(n_nodes) < 0.1, np.nan, random.normal(size=n_nodes)),
            "team": [f"t{one}" for one in team],
            "tags": ["|".join(random.choice(list("abcdefgh"), 2)) for _ in team],
        }
    )
    return np.column_stack([a, b])[a != b], table


def without_nodes(links, nodes):
    return links[~np.isin(links, nodes).any(axis=1)]
