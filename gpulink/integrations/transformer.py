"""A scikit-learn transformer from pairs of nodes to a column per index."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gpulink.caching import one_call
from gpulink.errors import InputError, require_choice
from gpulink.graph import as_graph, pair_ids
from gpulink.indexes import default_indexes
from gpulink.indexes.scorer import Scorer, listed_indexes
from gpulink.pickling import PlainPickle
from gpulink.reading.adapters import output_of


class PairFeatures(PlainPickle, TransformerMixin, BaseEstimator):
    """Turns pairs of nodes into their scores on `graph`: an array with a column per index.

    A pair that is a link of `graph` is refused, because its own link would be among the model's inputs and
    the model would learn that. `labelled_pairs` makes a graph and pairs that go together. `linked="score"`
    allows such pairs, for models of something other than whether a link exists.

    Pairs from cuDF or CuPy give a CuPy array, and all others a NumPy array.

    >>> PairFeatures([(0, 1), (1, 2)], ["CN", "RA"]).fit_transform([(0, 2)])
    array([[1. , 0.5]])
    """

    def __init__(
        self, graph: Any, indexes: Any = None, *, linked: str = "error", device: Any = "auto"
    ) -> None:
        self.graph = graph
        self.indexes = indexes
        self.linked = linked
        self.device = device

    def fit(self, X: Any = None, y: Any = None) -> PairFeatures:
        """Load the graph. Nothing is learnt from the pairs or their labels."""
        require_choice("linked", self.linked, ("error", "score"))
        self.graph_ = as_graph(self.graph, device=self.device)
        asked = default_indexes(self.graph_.batch) if self.indexes is None else self.indexes
        self._listed = listed_indexes(asked)  # This reads any model file, which a pickle then holds.
        self.scorer_ = Scorer(self._listed).for_graphs([self.graph_.batch])
        return self

    @one_call()
    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        batch, device = self.graph_.batch, self.graph_.backend
        device.join_call()
        a, b = pair_ids(self.graph_, X)
        if self.linked == "error" and (n_linked := int(batch.has_arc(a, b).sum())):
            raise InputError(
                f"{n_linked:,} of these pairs are links of the graph, so their features would give their "
                'labels away: take the graph and pairs from labelled_pairs, or pass linked="score"'
            )
        scores = device.xp.stack(self.scorer_.score(batch, a, b), axis=1).astype(np.float64, copy=False)
        return device.to_host(scores) if output_of(X) == "pandas" else scores

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the column names. A sub-ranking such as "CN>L3" gives its indexes as separate columns."""
        check_is_fitted(self)
        return np.array([column.name for column in self.scorer_.columns], dtype=object)

    def _plain_state(self) -> dict[str, Any]:
        state = dict(vars(self))
        if state.pop("scorer_", None) is not None:
            state["listed_indexes"] = state.pop("_listed")
        return state

    def _set_plain_state(self, state: dict[str, Any]) -> None:
        if "listed_indexes" in state:
            self._listed = state.pop("listed_indexes")
            self.scorer_ = Scorer(self._listed)
        super()._set_plain_state(state)

    def __sklearn_clone__(self) -> PairFeatures:
        # scikit-learn would copy the whole graph for every fold.
        output = getattr(self, "_sklearn_output_config", {})
        return type(self)(**self.get_params(deep=False)).set_output(**output)
