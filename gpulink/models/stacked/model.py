"""A fitted model, which scores pairs and reports its own accuracy."""

from __future__ import annotations

import copy
import hashlib
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulink.caching import Caching, cached
from gpulink.device import Array, Device
from gpulink.errors import InputError, LimitError, notice
from gpulink.features.joined import newcomers_of
from gpulink.graph.batch import GraphBatch
from gpulink.graph.events import spans
from gpulink.indexes.scorer import Index, Scorer
from gpulink.models.stacked.fitted_columns import with_only
from gpulink.models.stacked.in_words import describe
from gpulink.models.stacked.inputs import input_table, inputs_named, squash
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.stack import COLUMNS_PER_TASK, LoadedStack, Stack
from gpulink.models.stacked.storage import (
    VERSION,
    ModelParts,
    as_record,
    from_record,
    read_model,
    write_model,
)
from gpulink.models.stacked.tier import Tier
from gpulink.models.stacked.tiers import tiers_with
from gpulink.models.stacked.tiers.extra import extra_indexes, extra_of, given_again, require_used
from gpulink.pickling import PlainPickle
from gpulink.progress import progress
from gpulink.saving import PathLike

if TYPE_CHECKING:
    import pandas as pd

LEEWAY = 64  # A later graph's inputs may cost this many times what fitting allows.


@cached
def _within_reach(graph: GraphBatch, affordable: Callable[[GraphBatch, float], bool]) -> bool:
    return affordable(graph, LEEWAY)


class Model(Caching, PlainPickle):
    """The stacked model that `gl.fit` returns. Give it to `predict` or `score` in place of an index's name.

    It holds no nodes or links, so it can score a later graph, or another of the same kind.
    """

    __name__ = "model"  # This names its column of scores.
    _pickle_version = VERSION

    def __init__(
        self,
        facts: dict[str, Any],
        inputs: Sequence[str] = (),
        scales: np.ndarray | None = None,
        stack: Stack | None = None,
        tiers: Sequence[Tier] | None = None,
        *,
        newcomers: Model | None = None,
        own: Sequence[Index] = (),
    ) -> None:
        super().__init__()
        self._facts, self._inputs, self._scales, self._stack = facts, list(inputs), scales, stack
        self.tiers = given_again(tiers_with(inputs), own) if tiers is None else list(tiers)
        self._newcomers = newcomers  # It scores the pairs of nodes that have features and no link.
        self._own = list(own)  # The user's own functions among the inputs.
        # A study uses this to tell whether it is being resumed with the same model.
        self.digest = hashlib.blake2b(json.dumps(facts).encode(), digest_size=8).hexdigest()

    def reporting(self, facts: dict[str, Any], newcomers: Model | None = None) -> Model:
        """Return a copy whose summary also has these facts, and which has this model for newcomers."""
        if newcomers:
            facts = facts | {"newcomers": {key: newcomers._facts[key] for key in ("accuracy", "importances")}}
        parts = self._inputs, self._scales, self._stack, self.tiers
        return Model(self._facts | facts, *parts, newcomers=newcomers or self._newcomers, own=self._own)

    @classmethod
    def _of_parts(cls, parts: Sequence[ModelParts], own: Sequence[Index]) -> Model:
        """Build a model from its own parts, followed by those of its model for newcomers if it has one."""
        return cls(*parts[0], newcomers=cls._of_parts(parts[1:], own) if parts[1:] else None, own=own)

    @property
    def extra(self) -> tuple[Index | str, ...]:
        """The further indexes that it was fitted with."""
        return extra_of(self._inputs, self._own)

    @property
    def lists_newcomers(self) -> bool:
        """Whether it can judge a node that has features and no link."""
        return self._newcomers is not None or "FeatureCosine" in (self.fallback or "")

    def __call__(self, graph: Any, pairs: Array) -> Array:
        """Score the pairs, so that the model can serve as the function of a `gl.Index`."""
        if self._stack and self._has_seen_more_of(graph.batch):
            notice(
                "the model seems to have been fitted to this graph with more links, so it has seen those "
                'that are hidden and its accuracy here is flattered: evaluate "auto" instead'
            )
        return self.chances(graph.batch, pairs[:, 0].astype(np.int32), pairs[:, 1].astype(np.int32))

    def _has_seen_more_of(self, graph: GraphBatch) -> bool:
        if "horizon" in self._facts and graph.has_time:
            (begin, end), (first, last) = self._facts["horizon"]["span"], spans(graph)
            if first[0] == begin and last[0] < end:
                return True
        return bool(graph.n_nodes == self._facts["nodes"] and graph.n_arcs < self._facts["links"])

    @property
    def fallback(self) -> str | None:
        """The index that stands in for the model, if the graph was too small to learn from."""
        return self._facts.get("fallback")

    @property
    def accuracy(self) -> pd.DataFrame:
        """The accuracy of the model and of some indexes on held-out links, among all unlinked pairs."""
        import pandas as pd

        return pd.DataFrame.from_dict(self._facts.get("accuracy", {}), orient="index").rename_axis("index")

    @property
    def importances(self) -> pd.Series:
        """Each input's share of what the trees' splits gained, greatest first."""
        import pandas as pd

        shares = pd.Series(self._facts.get("importances", {}), name="importance", dtype=float)
        return shares.rename_axis("feature")

    @property
    def column_importances(self) -> pd.Series:
        """For each column of the node features, the share of the loss on held-out links that it saves."""
        import pandas as pd

        shares = pd.Series(self._facts.get("node_features", {}), name="importance", dtype=float)
        return shares.rename_axis("column")

    def summary(self) -> dict[str, Any]:
        """Return its graph's size, and its settings, accuracy and importances, ready for JSON."""
        return {"fallback": None, **copy.deepcopy(self._facts)}

    def __repr__(self) -> str:
        return f"<gpulink.Model: {describe(self.summary())[0]}>"

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, with a format version. Loading it runs no code."""
        write_model(path, self._record())

    def _record(self) -> dict[str, Any]:
        record = as_record(self._facts, self._inputs, self._scales, self._stack)
        return record | ({"newcomers": self._newcomers._record()} if self._newcomers else {})

    def _plain_state(self) -> dict[str, Any]:
        return self._record() | ({"own": self._own} if self._own else {})

    def _set_plain_state(self, state: dict[str, Any]) -> None:
        parts = [from_record(record) for record in (state, state.get("newcomers")) if record]
        vars(self).update(vars(Model._of_parts(parts, state.get("own", ()))))

    @classmethod
    def load(cls, path: PathLike, extra: Any = None) -> Model:
        """Read a saved model. `extra` gives again the functions of your own that it was fitted with."""
        parts, own = read_model(path), [one for one in extra_indexes(extra) if isinstance(one, Index)]
        require_used(parts[0][1], own)
        return cls._of_parts(parts, own)

    def as_fitted(self, graph: GraphBatch) -> GraphBatch:
        """Return the graph with only the node features that the model knows. Raise if it cannot be scored."""
        self._require_usable(graph)
        columns = self._facts.get("feature_columns")
        return with_only(graph, columns) if columns else graph

    def _require_usable(self, graph: GraphBatch) -> None:
        if self._facts["bipartite"] != (graph.members[0].first_side > 0):
            was, now = ("was", "is not") if self._facts["bipartite"] else ("was not", "is")
            raise InputError(f"the model's graph {was} declared bipartite, and this one {now}")
        if lacking := dict.fromkeys(need for tier in self.tiers if (need := tier.lacking(graph))):
            raise InputError(
                f"the model needs {' and '.join(lacking)}, as the graph that it was fitted to had: "
                "read this graph in the same way, or fit a model to it"
            )
        if graph.directed and self._stack and "direction" not in self._facts.get("columns", ()):
            raise InputError(
                "the model's graph had no direction, so it cannot tell an arc from its reverse: "
                "read this graph without direction, or fit a model to it"
            )
        too_slow = [tier.name for tier in self.tiers if not _within_reach(graph, tier.affordable)]
        if graph.n_nodes and too_slow:
            raise LimitError(
                f"the model was fitted to {self._facts['nodes']:,} nodes, and its {too_slow[0]!r} inputs "
                f"are out of reach on this graph of {graph.n_nodes:,}: fit a model to this graph"
            )

    def chances(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        """Return the score of each pair (a, b) of a single graph."""
        graph = self.as_fitted(graph)
        if self.fallback:
            return Scorer(self.fallback).score(graph, a, b)[0]
        device, xp = graph.device, graph.device.xp
        logits = xp.empty(a.size, dtype=np.float64)
        with progress("scoring", a.size) as bar:

            def work(part: slice) -> Array:
                with bar.step(part.stop - part.start):
                    return self._logits(graph, a[part], b[part])

            for part, values in device.map_batches(work, a.size, Measures.BYTES_PER_PAIR):
                logits[part] = values
        return 1 / (1 + xp.exp(-xp.maximum(logits, -700)))

    @cached
    def _stack_on(self, device: Device) -> LoadedStack:
        assert self._stack is not None
        return LoadedStack(self._stack, device)

    def _logits(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        if self._newcomers is None:
            return self._own_logits(graph, a, b)
        xp, is_new = graph.device.xp, newcomers_of(graph)
        of_newcomer, logits = is_new.take(a) | is_new.take(b), xp.empty(a.size, dtype=np.float64)
        with progress("scoring", a.size) as bar:
            for model, mask in ((self, ~of_newcomer), (self._newcomers, of_newcomer)):
                if (rows := xp.flatnonzero(mask)).size:
                    with bar.step(rows.size):
                        logits[rows] = model._own_logits(graph, a.take(rows), b.take(rows))
        return logits

    def _own_logits(self, graph: GraphBatch, a: Array, b: Array) -> Array:
        device, stack = graph.device, self._stack_on(graph.device)
        scales, logits = device.asarray(self._scales), device.xp.empty(a.size, dtype=np.float64)
        if n_tasks := device.tuning.general.model_tasks_at_once:
            tile = n_tasks * COLUMNS_PER_TASK
        else:
            tile = max(COLUMNS_PER_TASK, device.memory_budget // (16 * scales.size))
        inputs = inputs_named(self._inputs, self.tiers)
        with progress("scoring", 2 * a.size) as bar:
            with bar.step(a.size):
                measures = Measures(graph, a, b, self.tiers)
            for start in range(0, a.size, tile):
                part = slice(start, min(start + tile, a.size))
                table = squash(input_table(measures, inputs, part, COLUMNS_PER_TASK), scales)
                logits[part] = stack.logits(table)[: part.stop - start]
                bar.advance(part.stop - start)
        return logits
