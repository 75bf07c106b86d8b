"""`IndexSpec`: the one entry that holds all that is known about an index."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from gpulink.counts.nodes import NodeFactor, inverse_degree
from gpulink.counts.row_bounds import RowBounds
from gpulink.counts.steps import StepSum
from gpulink.device import Array
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch
from gpulink.solvers.inverse import ScaledInverse
from gpulink.solvers.score_matrix import ScoreMatrix

Formula = Callable[..., Array]
Column = Literal["weight", "direction", "time", "node features"]

# For each column, its name in a message and how a graph comes by it.
_HOW_TO_GET = {
    "weight": ("weights", "weight= (--weight)"),
    "direction": ("direction", "directed=True (--directed)"),
    "time": ("times", "time= (--time)"),
    "node features": ("node features", "node_features= (--node-features)"),
}


def columns_of(graph: GraphBatch) -> list[Column]:
    """Return the columns that this graph has."""
    has: dict[Column, bool] = {
        "weight": graph.has_weights,
        "direction": graph.directed,
        "time": graph.has_time,
        "node features": all(member.features is not None for member in graph.members),
    }
    return [column for column, present in has.items() if present]


@dataclass(frozen=True)
class PathSum:
    """The score sums, over the paths of `reach` links (2 or 3), the product of their inner nodes' factors.

    The top-k kernel then adds up the scores itself, unless the graph has a factor that is not above 0.
    """

    factor: NodeFactor | None = None  # None counts the paths.


@dataclass(frozen=True)
class WalkSum:
    """An unlinked pair's score is a weighted sum over its walks of 2 to at most 4 links.

    A walk adds the weight of its length times the product of its inner nodes' factors. The search then
    computes whole rows of scores, and scores no pair by itself.
    """

    weights: tuple[float, ...]  # For 2 links, 3 links, and so on. None is negative.
    factor: NodeFactor | None = None  # No factor is negative. None counts the walks.
    # Whether only simple paths count. They are found by subtraction, so with a factor the weight of 2 links
    # must be large enough to hide its rounding.
    simple: bool = False
    ends: Literal["product", "sum"] | None = None  # The score is multiplied by this of the two ends' factors.
    shortest_only: bool = False  # Whether the score is just the shortest walk's weight. Weights must fall.
    is_count: bool = False  # Whether the scores are integers.

    @property
    def longest(self) -> int:
        return len(self.weights) + 1


@dataclass(frozen=True)
class Divisor:
    """The score is CN divided by a sum of five terms, which have these coefficients.

    The top-k kernel then computes the scores itself. Only `common` may be negative, and by at most `lower`.
    """

    lower: float = 0  # min(k_a, k_b)
    higher: float = 0  # max(k_a, k_b)
    root: float = 0  # √(k_a k_b)
    product: float = 0  # k_a k_b
    common: float = 0  # CN


@dataclass(frozen=True)
class StepScore:
    """The score is a sum over paths of two or three steps, perhaps divided by a number from the two ends."""

    sum: StepSum
    divisor: Divisor | None = None  # Its terms take `sizes` in place of the degrees, and the sum for CN.
    sizes: tuple[Array, Array] | None = None  # For each node, its size as a and its size as b.

    def divide(self, xp: Any, sums: Array, a: Array, b: Array) -> Array:
        """Return the scores of the pairs that have these sums."""
        if self.divisor is None or self.sizes is None:
            return sums
        by, of_a, of_b = self.divisor, self.sizes[0].take(a), self.sizes[1].take(b)
        terms = (
            (by.lower, lambda: xp.minimum(of_a, of_b)),
            (by.common, lambda: sums),
            (by.higher, lambda: xp.maximum(of_a, of_b)),
            (by.root, lambda: xp.sqrt(of_a * of_b)),
            (by.product, lambda: of_a * of_b),
        )
        below = sum(coefficient * term() for coefficient, term in terms if coefficient)
        return sums / xp.where(sums > 0, below, 1.0)


@dataclass(frozen=True)
class Cost:
    """What scoring costs beyond counting common neighbours. It guides estimates of time."""

    per_pair: float = 0  # In reads of an adjacency entry.
    # Where the index reaches all pairs: the passes over all links that a search makes for each source,
    passes_per_source: float = 0
    passes_per_target: float = 0  # and once for each target.


@dataclass(frozen=True)
class Explanation:
    """`predict(explain=True)` shows the paths whose inner nodes have the greatest product of factors."""

    lengths: tuple[int, ...] | None = None  # By default 2 if that is the reach, and otherwise 2, 3 and 4.
    # Where an index treats all paths alike, those through nodes with few links are the most informative.
    factor: NodeFactor = inverse_degree
    # For factors that differ from pair to pair: (graph, a, b, length) gives inner nodes and their factors.
    pair_factors: Callable[[GraphBatch, int, int, int], tuple[Array, Array]] | None = None
    # For links with values or direction: (graph, length, **parameters) gives the steps and their factors.
    # An index with a `step_score` needs none.
    steps: Callable[..., StepSum] | None = None
    ends: str = "sizes {} and {}"  # For an index with an `end_product`, the words around its two numbers.


@dataclass(frozen=True, eq=False)
class IndexSpec:
    """One index. `formula(counts, **parameters)` gives a score for each pair of a `PairCounts`.

    Unless it is `ordered`, the score must not depend on which end of the pair comes first. All fields from
    `reach` on are optional. An entry that declares none of them is searched by scoring every pair, which is
    slow but exact.
    """

    name: str
    feature: str | None  # With one, it gets that topological feature's bounds and joins the default set.
    needs: tuple[str, ...]  # The counts that the formula reads, so that they can be made in one pass.
    formula: Formula
    definition: str
    citation: str
    reach: int | None = None  # The score is 0 for pairs that are more links apart than this.

    _: KW_ONLY
    reach_of: Callable[..., int | None] | None = None  # (**parameters), where they decide the reach.
    # Where a parameter decides the feature: its name, and each value's feature. `feature` is the default's.
    feature_by: tuple[str, Mapping[str, str]] | None = None
    aliases: tuple[str, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)  # Their names and defaults.
    text_parameters: tuple[str, ...] = ()  # Those that stay text, such as 30d, whatever their default.
    ordered: bool = False  # Whether the score is of the arc from a to b, and may differ from that of (b, a).
    tolerance: float | None = None  # The relative error of a solver, within which its scores tie.

    # What it needs. Both functions raise a `GpulinkError`.
    requires: Column | None = None  # A graph without this column is refused.
    check: Callable[..., object] | None = None  # (**parameters)
    check_graph: Callable[..., object] | None = None  # (graph, **parameters), called before a search starts.

    # What lets the top-k search skip work. A false claim here gives wrong lists, so
    # tests/indexes/test_declarations.py checks each one, for every entry.
    # (graph, **parameters) gives a score that no unlinked pair of a node exceeds: an array with a value for
    # each node, one number for all nodes, or None if there is none on this graph.
    ceiling: Callable[..., Array | float | None] | None = None
    # For a reach of 2 and no negative scores: (score, degree) gives the fewest common neighbours with which
    # a pair reaches that score, if one of its ends has that degree.
    least_common: Callable[[Array, Array], Array] | None = None
    divisor: Divisor | None = None  # For a reach of 2. This takes the place of `least_common`.
    path_sum: PathSum | None = None  # This implies a ceiling.
    # (graph, **parameters) gives the score as a sum over walks. This too implies a ceiling.
    walk_sum: Callable[..., WalkSum] | None = None
    # For a reach of 2 or 3 and a score that is slow to compute: (graph) gives upper bounds on its pairs.
    row_bounds: Callable[[GraphBatch], RowBounds] | None = None
    step_score: Callable[..., StepScore] | None = None  # (graph, **parameters), for a reach of 2 or 3.
    # (graph, **parameters) gives two arrays over the nodes, none negative. The score is of_a[a] * of_b[b].
    end_product: Callable[..., tuple[Array, Array]] | None = None
    degrees_only: bool = False  # It depends on the two ends' degrees alone, and is never negative.
    # (graph, **parameters), for a graph with links, gives the scores as scaled entries of an inverse.
    # It may return None if those parameters do not suit that form.
    scaled_inverse: Callable[..., ScaledInverse | None] | None = None
    # (graph, **parameters), for a graph with links, gives the scores as a matrix that yields dense blocks.
    score_matrix: Callable[..., ScoreMatrix] | None = None
    # (batch) gives the index that this one chooses to be on each member, whose search is then used.
    stands_for: Callable[[GraphBatch], list[IndexSpec]] | None = None
    cost: Cost = Cost()

    # Whether it can score an unlinked pair across the two sides of a bipartite graph, or a function of the
    # parameters that says so. With None, `predict` finds out from the scores, unless the reach is too short.
    crosses_sides: bool | Callable[..., bool] | None = None
    lists_zeros: bool = False  # Whether `predict` may list a pair that scores 0.
    explanation: Explanation = Explanation()

    @property
    def is_counted(self) -> bool:
        """Whether the formula only combines counts and degrees, rather than solving or fitting by itself."""
        declares_sum = self.step_score is not None or self.end_product is not None
        return bool(self.needs) or self.degrees_only or declares_sum or self.reach == 1

    def require_column(self, graph: GraphBatch) -> None:
        if self.requires and self.requires not in columns_of(graph):
            what, keyword = _HOW_TO_GET[self.requires]
            raise InputError(f"{self.name} needs a graph with {what}: read it with {keyword}")
