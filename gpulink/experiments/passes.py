"""Ranks the positives among all unlinked pairs, without scoring each of those.

An index of limited reach is 0 for all pairs beyond that reach, and an index of degrees is the same for all
pairs with the same two degrees. So the rankings are sorted into passes. A pass scores the pairs within its
reach one by one, and the others once for each two degrees, or just once. Only a ranking that needs some other
kind of index has every pair streamed to it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpulink.counts.nodes import walk_counts
from gpulink.device import Array
from gpulink.evaluation.metrics import Ranked
from gpulink.evaluation.unlisted import UnlistedNegatives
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


class Count(NamedTuple):
    """Where a pass counts the negatives of one member."""

    # Takes the columns of some negatives, their number, and how many pairs each stands for (None for one).
    add: Callable[[Columns, int, Array | None], None]
    ranked: Ranked | None  # This is given if the pass ranks by one column, just as it is.
    member: int


class Pass(NamedTuple):
    rows: list[int]  # The keys that it ranks by.
    columns: dict[int, ScoreColumn]  # The columns that those read, by their positions.
    reach: int | None  # This is 0 if they need only degrees, and None if they need every pair.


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
        reaches = [0 if columns[at].spec.degrees_only else columns[at].reach for at in positions]
        limited = [reach for reach in reaches if reach is not None and reach <= LONGEST_REACH]
        if len(limited) < len(reaches):
            return None
        return max(*limited, 2) if any(limited) else 0

    rows_by_pass: dict[tuple[int | None, int | None], list[int]] = {}
    for row, positions in enumerate(reads):
        reach = reach_of(positions)
        spec = columns[positions[0]].spec
        alone = reach and len(positions) == 1 and (spec.path_sum or (spec.walk_sum and not share_walks))
        rows_by_pass.setdefault((reach, positions[0] if alone else None), []).append(row)
    return [
        Pass(rows, {at: columns[at] for row in rows for at in reads[row]}, reach)
        for (reach, _), rows in rows_by_pass.items()
    ]


def count_unlisted(negatives: UnlistedNegatives, passes: Sequence[Pass], counts: Sequence[Count]) -> None:
    """Hand all the negatives of one graph to each pass's `Count`. No pass may need every pair."""
    runs = [_Run(negatives, one.columns, one.reach or 0) for one in passes]
    share = negatives.share
    draws = not share.is_whole and any(run.by_degree for run in runs)
    draw_work = draws * WORK_PER_DRAW * share.n_unlinked
    total = draw_work + sum(run.work for run in runs)
    least_seconds = total * 1e-9 / negatives.graph.device.threads
    quicker = "train_share=0, or with no index of degrees" if 2 * draw_work > total else ""
    with progress("measuring", total, least_seconds=least_seconds, quicker=quicker) as bar:
        if draws:
            with bar.step(draw_work):
                negatives.by_degrees()
        for run, count in zip(runs, counts, strict=True):
            with bar.step(run.work):
                run.count_all(count)


class _Run:
    """One pass over one graph."""

    def __init__(self, negatives: UnlistedNegatives, columns: dict[int, ScoreColumn], reach: int) -> None:
        self._negatives, self._columns, graph = negatives, columns, negatives.graph
        self.by_degree = {at: column for at, column in columns.items() if column.spec.degrees_only}
        limited = [column for column in columns.values() if not column.spec.degrees_only]
        self._near, self.work = None, 0.0
        if graph.members[0].first_side and all(column.crosses_sides is False for column in limited):
            return
        if limited:
            # The search gives a lone index's scores, or else the numbers of common neighbours, if it can.
            self._is_lone = len(columns) == 1
            guide = limited[0] if self._is_lone else feature_column("common-neighbor") if reach == 2 else None
            self._near = WithinReach(graph, negatives.share.network, reach, guide)
            self.work = self._near.most_pairs * WORK_PER_SCORE * len(columns)

    def count_all(self, count: Count) -> None:
        negatives, xp = self._negatives, self._negatives.graph.device.xp
        far = negatives.by_degrees() if self.by_degree else xp.full(1, negatives.size, dtype=np.int64)
        if self._near is not None:
            ranked = count.ranked if self._near.kernel_scores and negatives.share.is_whole else None
            counted = ranked.kernel_counts(count.member, self._near.most_pairs) if ranked else None
            with progress("measuring", self._near.most_pairs) as bar:
                for tiles, size in self._near.blocks(counted):
                    with bar.step(size):
                        for tile in map(self._tested, tiles):
                            count.add(self._scores(tile), tile.size, None)
                            far -= negatives.table_of(tile.a, tile.b) if self.by_degree else tile.size
            if ranked and counted:
                far -= ranked.add_kernel_counts(count.member, counted)
        scores: Columns = {}
        if self.by_degree:
            a, b, far = negatives.examples(far)
            scores = score_columns(self.by_degree, negatives.graph, a, b)
        count.add(dict.fromkeys(self._columns, xp.zeros(far.size)) | scores, far.size, far)

    def _tested(self, tile: Links) -> Links:
        share = self._negatives.share
        if share.is_whole:
            return tile
        return tile.take(share.network.device.xp.flatnonzero(share.contains(tile.a, tile.b)))

    def _scores(self, tile: Links) -> Columns:
        if tile.keys and self._is_lone:
            return dict.fromkeys(self._columns, tile.score)
        known = {"cn": tile.score} if tile.keys else {}
        return score_columns(self._columns, self._negatives.graph, tile.a, tile.b, known)
