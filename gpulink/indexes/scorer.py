"""`Scorer` resolves index names, sub-rankings and users' functions, and gives a column of scores for each."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import lru_cache, singledispatch
from typing import Any

from gpulink import plugins
from gpulink.counts.members import score_by_member
from gpulink.counts.pairs import PairCounts
from gpulink.device import Array
from gpulink.errors import InputError, as_list, require_choice
from gpulink.graph.batch import GraphBatch
from gpulink.indexes import FEATURES, IndexSpec, default_indexes, find_index
from gpulink.indexes.own_function import OwnFunction
from gpulink.indexes.spec import columns_of
from gpulink.indexes.ties import TOLERANCE
from gpulink.pickling import PlainPickle
from gpulink.progress import progress

# The memory that a pair takes besides its scores: for kernels' work lists, counts and formulas' temporaries.
WORKING_BYTES_PER_PAIR = 200
DEFAULT = "default"  # In a list of indexes, this word stands for the whole default set.


@dataclass(frozen=True)
class Index(PlainPickle):
    """An index of your own: `function(graph, pairs)` returns one finite score per pair, higher for likelier.

    `graph` is a `Graph`: the training graph, where links are hidden. `pairs` is an (m, 2) array of row
    numbers of `graph.adjacency`, on the graph's device; `graph.nodes` holds their names. The function
    may be called several times for one graph, so a pair's score must not depend on the other pairs. With a
    `feature`, the index is judged against that feature's bounds, and every pair that lacks the feature must
    get its lowest score.

    >>> Index(lambda g, pairs: g.adjacency.sum(axis=1)[pairs].sum(axis=1), name="DegreeSum").name
    'DegreeSum'
    """

    function: Callable[[Any, Array], Any]
    name: str = ""
    feature: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"an Index needs a function of (graph, pairs); got {self.function!r}")
        if self.feature is not None:
            require_choice("feature", self.feature, FEATURES)
        object.__setattr__(self, "name", str(self.name or getattr(self.function, "__name__", "custom")))
        if self.name in ("source", "target"):
            raise InputError(f"an Index cannot be named {self.name!r}: that column holds nodes")


@dataclass(frozen=True, eq=False)
class ScoreColumn:
    """An index with values for all of its parameters. It gives one score for each pair."""

    name: str
    spec: IndexSpec
    parameters: Mapping[str, Any] = field(default_factory=dict)
    own: Index | None = None  # Set for a user's function, whose claim to have a feature is not checked yet.

    def on(self, graph: GraphBatch) -> ScoreColumn:
        """Return the column that gives this one's scores on one graph. Only an adaptive index's differs."""
        return replace(self, spec=self.spec.stands_for(graph)[0]) if self.spec.stands_for else self

    @property
    def feature(self) -> str | None:
        if self.spec.feature_by is None:
            return self.spec.feature
        parameter, features = self.spec.feature_by
        return features[self.parameters[parameter]]

    @property
    def reach(self) -> int | None:
        return self.spec.reach_of(**self.parameters) if self.spec.reach_of else self.spec.reach

    @property
    def tolerance(self) -> float:
        return self.spec.tolerance or TOLERANCE

    @property
    def crosses_sides(self) -> bool | None:
        """Whether it can score an unlinked pair across a bipartite graph's sides. None means unknown."""
        if self.own and self.feature:
            return feature_column(self.feature).crosses_sides
        declared = self.spec.crosses_sides
        # Only an arc's reverse is a candidate within one link.
        if self.reach is not None and self.reach < 3 and not (self.spec.ordered and self.reach == 1):
            return False
        return declared(**self.parameters) if callable(declared) else declared


@dataclass(frozen=True)
class Ranking:
    """An index or a sub-ranking such as "CN>L3". `keys` are positions of columns; later ones break ties."""

    name: str
    feature: str | None
    keys: tuple[int, ...]


@lru_cache(maxsize=1024)
def _registered_column(text: str) -> ScoreColumn:
    spec, given = find_index(text)
    settings = ",".join(f"{name}={given[name]}" for name in spec.parameters if name in given)
    return ScoreColumn(f"{spec.name}({settings})" if given else spec.name, spec, {**spec.parameters, **given})


def feature_column(feature: str) -> ScoreColumn:
    """Return the index that is above 0 on exactly the pairs that hold this feature."""
    return _registered_column(FEATURES[feature])


def _own_column(index: Index) -> ScoreColumn:
    function = OwnFunction(index.function, index.name)

    def formula(counts: PairCounts) -> Array:
        return score_by_member(counts, function)

    spec = IndexSpec(index.name, index.feature, (), formula, "", "", lists_zeros=True)
    if index.feature:
        spec = replace(spec, explanation=feature_column(index.feature).spec.explanation)
    return ScoreColumn(index.name, spec, own=index)


@singledispatch
def as_index(given: Any) -> Any:
    """Wrap a function in an `Index`. Plugins register other types: a path means a saved model."""
    return Index(given) if callable(given) else given


def split_names(text: str) -> list[str]:
    """Split a list of names at each comma that is not among an index's parameters."""
    return [part for part in re.split(r",(?![^()]*\))", text) if part.strip()]


def listed_indexes(indexes: Any) -> list[Any]:
    """Return a list with a name or an `Index` for each index that was asked for."""
    if indexes is None:
        return list(default_indexes())
    listed: list[Any] = []
    for index in as_list(indexes):
        if isinstance(index, str):
            listed += split_names(index)
        else:
            plugins.load()
            listed.append(as_index(index))
    if not listed:
        raise InputError("no index was given")
    return listed


def with_default_set(listed: list[Any], names: Sequence[str]) -> list[Any]:
    """Return the list with these names in place of the word "default"."""
    return [one for index in listed for one in (names if _is_default(index) else [index])]


def _is_default(index: Any) -> bool:
    return isinstance(index, str) and index.strip().casefold() == DEFAULT


class Scorer:
    """Scores pairs by several indexes, making each count only once.

    `indexes` is a name, "CN,RA", "CN>L3", an `Index`, or a list of those. "default" and None both mean
    the default set.
    """

    def __init__(self, indexes: Any = None) -> None:
        given = indexes._listed if isinstance(indexes, Scorer) else DEFAULT if indexes is None else indexes
        self._listed: list[Any] = listed_indexes(given)
        self._has_default = any(map(_is_default, self._listed))
        self._asked = with_default_set(self._listed, default_indexes() if self._has_default else ())
        self.columns: list[ScoreColumn] = []
        self._own = {index.name: _own_column(index) for index in self._asked if isinstance(index, Index)}
        rankings = map(self._ranking, self._asked)
        self.rankings: list[Ranking] = list({ranking.name: ranking for ranking in rankings}.values())
        self.bytes_per_pair = WORKING_BYTES_PER_PAIR + 8 * len(self.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self._asked,)

    def _ranking(self, index: Any) -> Ranking:
        if isinstance(index, Index):
            if self._own[index.name].own != index:
                raise InputError(f"two indexes are named {index.name}: give each its own name=")
            parts = [self._own[index.name]]
        elif isinstance(index, str):
            parts = [self._column_named(part.strip()) for part in index.split(">")]
        else:
            raise InputError(f"an index is a name, a gl.Index or a gl.Model; got {index!r}")
        # Breaking the ties among the pairs that lack a feature can beat that feature's bounds.
        features = {part.feature for part in parts}
        feature = features.pop() if len(features) == 1 else None
        return Ranking(">".join(part.name for part in parts), feature, tuple(map(self._position, parts)))

    def _column_named(self, name: str) -> ScoreColumn:
        return self._own.get(name) or _registered_column(name)

    def _position(self, column: ScoreColumn) -> int:
        for position, known in enumerate(self.columns):
            if known.name == column.name:
                if known.spec is not column.spec:
                    raise InputError(f"two indexes are named {column.name}: give yours another name=")
                return position
        self.columns.append(column)
        return len(self.columns) - 1

    def for_graphs(self, graphs: Sequence[GraphBatch]) -> Scorer:
        """Return the scorer to use on these graphs. Raise if none has the column that an index needs.

        The default set grows by the indexes of the weights, direction and times that all the graphs have.
        """
        if self._has_default and all(graph.records for graph in graphs):
            kinds = {tuple(columns_of(graph)): graph for graph in graphs}
            first, *others = map(default_indexes, kinds.values())
            shared = [name for name in first if all(name in other for other in others)]
            return scorer_for(with_default_set(self._listed, shared)).for_graphs(graphs)
        for column in self.columns:
            if (needed := column.spec.requires) and not any(needed in columns_of(graph) for graph in graphs):
                column.spec.require_column(graphs[0])
        return self

    def score(self, batch: GraphBatch, a: Array, b: Array) -> list[Array]:
        """Return an array for each column, within the memory budget. `a` and `b` are valid int32 ids."""
        return list(score_columns(dict(enumerate(self.columns)), batch, a, b).values())


def score_columns(
    columns: Mapping[int, ScoreColumn],
    batch: GraphBatch,
    a: Array,
    b: Array,
    known: Mapping[str, Array] | None = None,
) -> dict[int, Array]:
    """Score pairs by some columns, which keep their numbers. `known` has counts that were made already."""
    device, n_pairs = batch.device, a.size
    for column in columns.values():
        column.spec.require_column(batch)
    needs = {need for column in columns.values() for need in column.spec.needs}
    if n_pairs == 0:
        return _score_part(columns, PairCounts(batch, a, b, needs))
    whole: dict[int, Array] = {}
    with progress("scoring", n_pairs) as bar:

        def work(part: slice) -> dict[int, Array]:
            made = {name: counts[part] for name, counts in (known or {}).items()}
            with bar.step(part.stop - part.start):
                return _score_part(columns, PairCounts(batch, a[part], b[part], needs, made))

        for part, scores in device.map_batches(work, n_pairs, WORKING_BYTES_PER_PAIR + 8 * len(columns)):
            if part.stop - part.start == n_pairs:
                return scores
            whole = whole or {at: device.xp.empty(n_pairs, dtype=some.dtype) for at, some in scores.items()}
            for at, some in scores.items():
                whole[at][part] = some
    return whole


def _score_part(columns: Mapping[int, ScoreColumn], counts: PairCounts) -> dict[int, Array]:
    # For the progress bar, an index that solves or fits is taken to cost as much as all the counts.
    costs = [0 if column.spec.is_counted else 1 for column in columns.values()]
    scores = {}
    with progress("scoring", bool(counts.needs) + sum(costs)) as bar:
        with bar.step(bool(counts.needs)):
            counts.count_all()
        for (at, column), cost in zip(columns.items(), costs, strict=True):
            with bar.step(cost) if cost else nullcontext():
                scores[at] = column.spec.formula(counts, **column.parameters)
    return scores


def scorer_for(indexes: Any) -> Scorer:
    """Reuse the scorer of a list of names, since parsing them takes a tenth of a small call's time."""
    by_name = isinstance(indexes, list | tuple) and all(isinstance(index, str) for index in indexes)
    return _named_scorer(*indexes) if by_name else Scorer(indexes)


@lru_cache(maxsize=64)
def _named_scorer(*names: str) -> Scorer:
    return Scorer(names)
