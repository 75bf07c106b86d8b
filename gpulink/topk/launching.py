"""Running a top-k kernel on teams that are large enough for each source.

How many targets a source touches depends on how much of its work can be skipped, which is not known
beforehand. So on a GPU all sources start on the smallest team, and those that overflow its table go on to the
next. Sources that no on-chip table holds are cut into pieces, so that several teams share a hub. The CPU has
one kind of team, and takes one launch.
"""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Array, Device
from gpulink.device.teams import longest_first
from gpulink.indexes.ties import TOLERANCE
from gpulink.topk.selection import Links
from gpulink.topk.step import Paths, Step, SumLists
from gpulink.topk.teams import PACK, search_teams

UNDECIDED, OUTPUT_FULL = -1, -2  # The counts of failed lists, as in kernels/topk/sum_lists.cuh.
MOST_PIECES = 64


class SearchKernel(NamedTuple):
    name: str
    k: int
    outputs: Callable[[Array], dict[str, Any]]  # Allocates the kernel's `lists` and its other outputs.
    merge: Callable[[Links], Links]  # Makes each source's list from the links that its pieces found.


def empty_lists(xp: Any, sources: Array, capacity: int) -> SumLists:
    start, count = xp.zeros(sources.size, dtype=np.int64), xp.full(sources.size, UNDECIDED, dtype=np.int32)
    return SumLists(
        sources, start, count, xp.empty(capacity + PACK, dtype=np.int32), xp.empty(capacity + PACK)
    )


def run_search(kernel: SearchKernel, step: Step, paths: Paths, thresholds: Array | None) -> SumLists:
    """Return a list for each source. The last team's table is large enough for any source."""
    batch, device, xp = step.batch, step.batch.device, step.batch.device.xp
    teams = search_teams(device.tuning.topk, device.shared_limit, batch.n_nodes, kernel.k, step.has_values)
    lists = _try_teams(teams.for_sources, kernel, step, paths, thresholds)
    if not teams.for_pieces or (large := xp.flatnonzero(lists.count == UNDECIDED)).size == 0:
        return lists
    owners, target_ranges = _cut_into_pieces(
        device, batch.degree.take(paths.sources.take(large)), batch.n_nodes
    )
    positions = large.take(owners)
    thresholds = None if thresholds is None else thresholds.take(positions)
    pieces = _try_teams(teams.for_pieces, kernel, step, paths.select(positions), thresholds, target_ranges)
    return _with_pieces(device, kernel, lists, large, pieces._replace(sources=owners.astype(np.int32)))


def _try_teams(
    teams: list[dict[str, Any]],
    kernel: SearchKernel,
    step: Step,
    paths: Paths,
    thresholds: Array | None,
    target_ranges: Array | None = None,
) -> SumLists:
    """Give each team in turn the lists that are still undecided."""
    device, xp = step.batch.device, step.batch.device.xp
    outputs = kernel.outputs(paths.sources)
    lists: SumLists = outputs["lists"]
    for attempt, team in enumerate(teams):
        undecided = None  # The first attempt takes all the sources, most of them small, as they come.
        if attempt > 0 or target_ranges is not None:
            undecided = xp.flatnonzero(lists.count == UNDECIDED)
            if undecided.size == 0:
                break
            undecided = longest_first(xp, undecided, step.batch.degree.take(paths.sources)).astype(np.int32)
        device.launch(
            kernel.name,
            paths.sources.size if undecided is None else undecided.size,
            interruptible=True,
            step=step.kernel_argument(paths.via),
            tasks=SimpleNamespace(lists=undecided, target_ranges=target_ranges, thresholds=thresholds),
            k=kernel.k,
            tolerance=TOLERANCE,
            **team,
            **outputs,
        )
    return lists


def _cut_into_pieces(device: Device, degrees: Array, n_nodes: int) -> tuple[Array, Array]:
    """Cut each source's targets into equal ranges. Return each range's index in `degrees`, and its ends."""
    xp = device.xp
    n_pieces = (degrees // device.tuning.topk.degree_per_piece).clip(1, MOST_PIECES)
    owners = xp.repeat(xp.arange(degrees.size), n_pieces)
    number = xp.arange(owners.size) - (xp.cumsum(n_pieces) - n_pieces).take(owners)
    ends = xp.stack([number, number + 1], axis=1) * n_nodes // n_pieces.take(owners)[:, None]
    return owners, ends.astype(np.int32)


def _with_pieces(
    device: Device, kernel: SearchKernel, lists: SumLists, large: Array, pieces: SumLists
) -> SumLists:
    """Fill in the lists at the positions `large`. The `sources` of the pieces are positions in `large`."""
    xp, owners = device.xp, pieces.sources
    failure = xp.zeros(large.size, dtype=np.int32)  # A list fails if any of its pieces does.
    xp.minimum.at(failure, owners, pieces.count)
    found = kernel.merge(pieces._replace(count=pieces.count * (failure.take(owners) == 0)).links(device))
    start = xp.searchsorted(found.a, xp.arange(large.size + 1))
    used = int((lists.start + xp.maximum(lists.count, 0)).max())
    lists.start[large] = used + start[:-1]
    lists.count[large] = (xp.diff(start) + failure).astype(np.int32)
    return lists._replace(
        targets=xp.concatenate([lists.targets[:used], found.b]),
        sums=xp.concatenate([lists.sums[:used], found.score]),
    )
