"""Ranks the positives among all unlinked pairs, without scoring each of those.

An index of limited reach is 0 for all pairs beyond that reach, and an index of degrees is the same for all
pairs with the same two degrees. So the rankings are sorted into passes. A pass scores the pairs within its
reach one by one, and the others once for each two degrees, or just once. Only a ranking that needs some other
kind of index has every pair streamed to it.

On a directed graph the negatives are ordered pairs. A pass that ignores direction scores each two nodes once,
and counts that score for both directions. Its search leaves out linked pairs, so the reverses of known arcs
are listed apart.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpulink.counts.nodes import walk_counts
from gpulink.device import Array
from gpulink.evaluation.metrics import Ranked
from gpulink.evaluation.unlisted import NegativesByEnds, UnlistedNegatives
from gpulink.experiments.ranking_keys import Columns
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.bounds import LONGEST_REACH
from gpulink.indexes.scorer import ScoreColumn, feature_column, score_columns
from gpulink.progress import progress
from gpulink.topk.selection import Links
from gpulink.topk.within_reach import WithinReach

# Work is in nanoseconds on a core or a multiprocessor. These are at the low end, so no estimate is too long.
WORK_PER_SCORE = 3  # To find, score and count a pair within reach, for one index.
WORK_PER_DRAW = 1  # To learn whether a pair is in the tested share of the negatives.
SHORT_ROW = 1000  # Rows count as short if the average node has fewer walks of four links than this.
# A product of two nodes' values is counted by value if its table has at most so many entries for each link,
# as a table of degrees always has.
MOST_ENTRIES_PER_LINK = 16


class Count(NamedTuple):
    """Where a pass counts the negatives of one member."""

    # Takes the columns of some negatives, their number, and how many pairs each stands for (None for one).
    add: Callable[[Columns, int, Array | None], None]
    ranked: Ranked | None  # This is given if the pass ranks by one column, just as it is.
    member: int


class Pass(NamedTuple):
    rows: list[int]  # The keys that it ranks by.
    columns: dict[int, ScoreColumn]  # The columns that those read, by their positions.
    reach: int | None  # This is 0 if they need only a value of each end, and None if they need every pair.


def plan_passes(
    graph: GraphBatch, columns: Sequence[ScoreColumn], reads: Sequence[Sequence[int]]
) -> list[Pass]:
    """Sort keys into passes. `reads` has the positions of the columns that each key reads."""
    # A sum over paths or walks is quickest in a pass of its own, whose search adds it up on the way. But
    # where rows are short, starting on each takes most of the time, so several sums over walks share a pass.
    share_walks = sum(bool(column.spec.walk_sum) for column in columns) > 2 and (
        float(walk_counts(graph, LONGEST_REACH).mean()) < SHORT_ROW
    )

    def reach_of(positions: Sequence[int]) -> int | None:
        if len(positions) == 1 and _has_few_end_values(graph, columns[positions[0]]):
            return 0
        reaches = [0 if columns[at].spec.degrees_only else columns[at].reach for at in positions]
        limited = [reach for reach in reaches if reach is not None and reach <= LONGEST_REACH]
        if len(limited) < len(reaches):
            return None
        return max(limited)

    rows_by_pass: dict[tuple[int | None, int | None, bool], list[int]] = {}
    for row, positions in enumerate(reads):
        reach = reach_of(positions)
        spec = columns[positions[0]].spec
        is_sum = spec.path_sum or spec.step_score or (spec.walk_sum and not share_walks)
        alone = reach is not None and len(positions) == 1 and (is_sum or spec.end_product)
        ordered = reach is not None and any(columns[at].spec.ordered for at in positions)
        rows_by_pass.setdefault((reach, positions[0] if alone else None, ordered), []).append(row)
    return [
        Pass(rows, {at: columns[at] for row in rows for at in reads[row]}, reach)
        for (reach, *_), rows in rows_by_pass.items()
    ]


def _has_few_end_values(graph: GraphBatch, column: ScoreColumn) -> bool:
    if column.spec.end_product is None:
        return False
    column.spec.require_column(graph)
    of_a, of_b = map(graph.device.xp.unique, column.spec.end_product(graph, **column.parameters))
    return bool(of_a.size * of_b.size <= MOST_ENTRIES_PER_LINK * graph.n_links)


def count_unlisted(negatives: UnlistedNegatives, passes: Sequence[Pass], counts: Sequence[Count]) -> None:
    """Hand all the negatives of one graph to each pass's `Count`. No pass may need every pair."""
    runs = [_Run(negatives, one.columns, one.reach or 0) for one in passes]
    share = negatives.share
    drawn = [] if share.is_whole else list(dict.fromkeys(run.by_ends for run in runs if run.by_ends))
    draw_work = len(drawn) * WORK_PER_DRAW * share.n_unlinked
    total = draw_work + sum(run.work for run in runs)
    least_seconds = total * 1e-9 / negatives.graph.device.threads
    quicker = "train_share=0, or with no index of degrees" if 2 * draw_work > total else ""
    with progress("measuring", total, least_seconds=least_seconds, quicker=quicker) as bar:
        for by_ends in drawn:
            with bar.step(draw_work / len(drawn)):
                by_ends.table  # noqa: B018 (It is made here, so that the progress bar moves.)
        for run, count in zip(runs, counts, strict=True):
            with bar.step(run.work):
                run.count_all(count)


class _Run:
    """One pass over one graph."""

    def __init__(self, negatives: UnlistedNegatives, columns: dict[int, ScoreColumn], reach: int) -> None:
        self._negatives, self._columns, graph = negatives, columns, negatives.graph
        self._of_ends = {
            at: one for at, one in columns.items() if one.spec.degrees_only or one.spec.end_product
        }
        self.by_ends: NegativesByEnds | None = None
        for column in self._of_ends.values():
            product = None if column.spec.degrees_only else column.spec.end_product
            values = product and product(graph, **column.parameters)
            self.by_ends = NegativesByEnds(negatives, *values) if values else negatives.by_degrees
        limited = [column for at, column in columns.items() if at not in self._of_ends]
        self._near, self.work, self._is_lone = None, 0.0, len(columns) == 1
        self._lists_reversed_arcs = graph.directed and bool(limited)
        two_sided = graph.members[0].first_side > 0
        if reach < 2 or (two_sided and all(column.crosses_sides is False for column in limited)):
            return
        ordered = any(column.spec.ordered for column in limited)
        both_ways = ordered and self._is_lone and not two_sided and limited[0].spec.step_score is not None
        self._is_lone &= both_ways or not ordered
        self._lists_reversed_arcs &= not both_ways
        # Unless the search finds both directions, each pair that it finds stands for two. They are scored
        # apart if direction matters.
        self._scores_reverse, self._counts_reverse = ordered and not both_ways, graph.directed and not ordered
        # The search gives a lone index's scores, or else the numbers of common neighbours, if it can.
        guide = limited[0] if self._is_lone else feature_column("common-neighbor") if reach == 2 else None
        excluded = negatives.share.network if both_ways else negatives.linked
        self._near = WithinReach(graph, excluded, reach, guide, both_ways)
        self.work = self._near.most_pairs * WORK_PER_SCORE * len(columns)

    def count_all(self, count: Count) -> None:
        negatives, by_ends, xp = self._negatives, self.by_ends, self._negatives.graph.device.xp
        far = by_ends.table.copy() if by_ends else xp.full(1, negatives.size, dtype=np.int64)

        def add(a: Array, b: Array, scores: Columns) -> None:
            count.add(scores, a.size, None)
            far[...] -= by_ends.table_of(a, b) if by_ends else a.size

        if self._lists_reversed_arcs:
            a, b = negatives.reversed_arcs
            add(a, b, score_columns(self._columns, negatives.graph, a, b))
        if self._near is not None:
            counts_itself = self._near.kernel_scores and self._is_lone and negatives.share.is_whole
            ranked = count.ranked if counts_itself else None
            counted = ranked.kernel_counts(count.member, self._near.most_pairs) if ranked else None
            with progress("measuring", self._near.most_pairs) as bar:
                for tiles, size in self._near.blocks(counted):
                    with bar.step(size):
                        for tile in tiles:
                            for scored in self._scored(tile):
                                add(*scored)
            if ranked and counted:
                far -= sum(
                    ranked.add_kernel_counts(count.member, counted) for _ in range(1 + self._counts_reverse)
                )
        scores: Columns = {}
        if by_ends:
            a, b, far = by_ends.examples(far)
            scores = score_columns(self._of_ends, negatives.graph, a, b)
        count.add(dict.fromkeys(self._columns, xp.zeros(far.size)) | scores, far.size, far)

    def _scored(self, tile: Links) -> Iterator[tuple[Array, Array, Columns]]:
        """Yield the test negatives that the tile stands for, with their scores."""
        share, xp = self._negatives.share, self._negatives.graph.device.xp
        if self._scores_reverse:
            tile = Links.join(share.network.device, [tile, Links(tile.b, tile.a, tile.keys)], len(tile.keys))
        ways = [(tile.a, tile.b), (tile.b, tile.a)][: 1 + self._counts_reverse]
        if share.is_whole:
            scores = self._scores(tile)
            yield from ((a, b, scores) for a, b in ways)
            return
        tested = [share.contains(a, b) for a, b in ways]
        rows = xp.flatnonzero(tested[0] | tested[-1])
        tile = tile.take(rows)
        scores = self._scores(tile)
        for (a, b), is_tested in zip([(tile.a, tile.b), (tile.b, tile.a)], tested, strict=False):
            own = xp.flatnonzero(is_tested[rows]) if self._counts_reverse else slice(None)
            yield a[own], b[own], {at: column[own] for at, column in scores.items()}

    def _scores(self, tile: Links) -> Columns:
        if tile.keys and self._is_lone:
            return dict.fromkeys(self._columns, tile.score)
        known = {"cn": tile.score} if tile.keys else {}
        return score_columns(self._columns, self._negatives.graph, tile.a, tile.b, known)
