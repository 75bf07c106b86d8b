"""ALS and item-kNN of the `implicit` library, and the search for their settings on validation links."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from threadpoolctl import threadpool_limits

from bench.benchmarks.ratings import LENGTH, METRICS, Ratings

# The values that each setting may take. With `counts`, a link weighs log2(1 + its events).
GRIDS: dict[str, dict[str, tuple[Any, ...]]] = {
    "ALS": {
        "regularization": (0.1, 1, 3, 10, 30, 100, 300),
        "alpha": (1, 3, 10, 30, 100),
        "counts": (False, True),
        "factors": (16, 32, 64, 128, 256, 512),
    },
    "item-kNN": {
        "weighting": ("Cosine", "TFIDF", "BM25"),
        "K": (5, 10, 20, 50, 200, 1000, 5000),
        "counts": (False, True),
    },
}
# The best that were found on the validation links of seed 0. Only marvel was tried with 512 factors.
TUNED: dict[str, dict[str, dict[str, Any]]] = {
    "marvel": {
        "ALS": {"regularization": 3, "alpha": 30, "counts": False, "factors": 512},
        "item-kNN": {"weighting": "BM25", "K": 5000, "counts": False},
    },
    "wikipedia": {
        "ALS": {"regularization": 100, "alpha": 30, "counts": True, "factors": 256},
        "item-kNN": {"weighting": "BM25", "K": 20, "counts": True},
    },
    "movielens": {
        "ALS": {"regularization": 30, "alpha": 3, "counts": False, "factors": 128},
        "item-kNN": {"weighting": "Cosine", "K": 50, "counts": False},
    },
}


def lists_by(peer: str, ratings: Ratings, seed: int, counts: bool, **settings: Any) -> pd.DataFrame:
    from implicit import nearest_neighbours
    from implicit.cpu.als import AlternatingLeastSquares

    (row, users), (column, items) = (
        pd.factorize(ratings.history[end], sort=True) for end in ("user", "item")
    )
    matrix = scipy.sparse.csr_matrix((np.ones(len(row)), (row, column)))
    matrix.data = np.log2(1 + matrix.data) if counts else np.ones(matrix.nnz)
    asked = users.get_indexer(ratings.users)
    with threadpool_limits(1, "blas"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Method expects CSR")  # The library's own weighting causes this.
        if peer == "ALS":
            model = AlternatingLeastSquares(random_state=seed, **settings)
        else:
            model = getattr(nearest_neighbours, f"{settings.pop('weighting')}Recommender")(**settings)
        model.fit(matrix, show_progress=False)
        listed = model.recommend(asked, matrix[asked], N=LENGTH)[0].ravel()
    lists = pd.DataFrame({"user": ratings.users.repeat(LENGTH), "item": items[listed]})
    return lists[listed >= 0]  # A short list is padded with -1.


def tune(peer: str, ratings: Ratings) -> tuple[dict[str, Any], float]:
    """Return the best settings and their NDCG. Each moves to a neighbouring value, until none gains."""
    grid, tried = GRIDS[peer], {}
    repeats = ratings.history.duplicated(["user", "item"]).any()

    def ndcg(settings: dict[str, Any]) -> float:
        if (key := tuple(settings.values())) not in tried:
            tried[key] = ratings.accuracy(lists_by(peer, ratings, 0, **settings))[METRICS[1]].mean()
        return tried[key]

    best, before = {name: values[(len(values) - 1) // 2] for name, values in grid.items()}, None
    while best != before:
        before = best
        for name, values in grid.items():
            if name != "counts" or repeats:
                at = values.index(best[name])
                best = max([best, *(best | {name: one} for one in values[max(at - 1, 0) : at + 2])], key=ndcg)
    return best, ndcg(best)
