"""The greedy list in which no node appears more than `max_per_node` times.

Going down the ranking, a pair is listed unless one of its ends is full. Each round searches for the best
pairs among the nodes that are not yet full, so a hub's many other pairs are read at most once.

Where thousands of pairs tie, they come source by source, and such a round would fill only one source. So if
the list fills slowly, the sources that seem to be next each get a short list of their own, and the round
goes down all its lists together until one that it still needs runs out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress
from gpulink.topk.order import choose, places_in_node_order
from gpulink.topk.selection import Allowed, Links, Selection

SURPLUS = 4  # A round reads at least this many pairs for each place in the list.
DEEPENING = 4  # After a round that fills less than half of the open places, the next reads this much more.
PLAIN_ROUNDS = 2  # Most lists are full after these, in which no source has a list of its own.
SHARED_PART = 16  # Beside the sources' own lists, the shared one is this many times shorter.
PAIRS_PER_STEP = 512  # The pairs with a full end are dropped this many at a time, by array code.


@dataclass(frozen=True)
class Ranking:
    best: Callable[[Selection], Links]  # Returns the best links without a cap.
    tolerances: Sequence[float]  # One for each key.
    # The number of pairs that the first round reads, and the most that a later one does.
    depths: tuple[int, int]


def capped_links(batch: GraphBatch, ranking: Ranking, selection: Selection) -> Links:
    """Return the greedy list. `places` counts down how often each node may still be listed."""
    device, xp, allowed = batch.device, batch.device.xp, Allowed(batch, selection)
    places = np.full(batch.n_nodes, min(selection.max_per_node or math.inf, 2 * batch.n_nodes), np.int64)
    wanted = selection.top or math.inf
    depth, deepest = (max(SURPLUS * (selection.top or 0), bound) for bound in ranking.depths)
    asked = replace(selection, max_per_node=None, uncounted=None)
    parts: list[Links] = []
    next_sources = allowed.sources[:0]
    with progress("predicting", 1) as bar:
        while True:
            with bar.step(0 if parts else 1):
                links, ends_list, is_whole = _read(allowed, ranking, replace(asked, top=depth), next_sources)
            # A pair that two sources' lists hold is taken from the one that is its source in the result.
            usable, counts = allowed.have_roles(links.a, links.b), xp.ones(links.size, dtype=np.bool_)
            if selection.uncounted is not None:
                counts = ~selection.uncounted.has_arc(links.a, links.b)
            a, b, usable, counts, ends_list = map(device.to_host, (*links[:2], usable, counts, ends_list))
            chosen, stopped = _greedy_rows(a, b, usable, counts, ends_list, places, wanted)
            rows = np.array(chosen, np.int64)
            parts.append(links.take(device.asarray(rows)))
            filled = int(counts[rows].sum())
            wanted -= filled
            is_open = device.asarray(places > 0)
            sources, targets = (ids[is_open.take(ids)] for ids in (allowed.sources, allowed.targets))
            if wanted == 0 or (is_whole and not stopped) or not (sources.size and targets.size):
                return Links.join(device, parts, len(links.keys))
            if filled < wanted:
                depth = min(DEEPENING * depth, deepest)
            next_sources = sources[:0]
            if len(parts) >= PLAIN_ROUNDS and chosen:
                next_sources = _first_seen(xp, links, sources, math.isqrt(depth))
            # Every pair that was passed over has a full end, so only the listed ones need excluding.
            listed = [parts[-1][:2], *([asked.exclude] if asked.exclude else [])]
            a, b = map(xp.concatenate, zip(*listed, strict=True))
            asked = replace(asked, sources=sources, targets=targets, exclude=(a, b))


def _read(allowed: Allowed, ranking: Ranking, asked: Selection, own: Array) -> tuple[Links, Array, bool]:
    """Search for about `asked.top` pairs. The sources in `own` get a list each, and the others share one.

    Return the pairs in order, a mask of those that end a full list of one source, and whether the shared
    list has every pair of its sources.
    """
    xp, depth = allowed.device.xp, asked.top or 0
    if own.size == 0:
        links = ranking.best(asked)
        return links, xp.zeros(links.size, dtype=np.bool_), links.size < depth
    assert asked.sources is not None
    length, others = math.isqrt(depth), asked.sources[~xp.isin(asked.sources, own)]
    lists = ranking.best(replace(asked, top=None, per_node=length, sources=own))
    depth = max(depth // SHARED_PART, ranking.depths[0])
    shared = ranking.best(replace(asked, top=depth, sources=others)) if others.size else lists.take(others)
    both = Links.join(allowed.device, [lists, shared], len(lists.keys))
    links = choose(xp, both, Selection(), ranking.tolerances)
    if shared.size == depth:  # Past the end of a full shared list, pairs that were not read may come first.
        is_last = places_in_node_order(links) == places_in_node_order(shared)[-1]
        links = links.take(xp.arange(int(is_last.argmax()) + 1))
    last_pairs = places_in_node_order(lists)[lists.ranks == length] if lists.size else own[:0]
    return links, xp.isin(places_in_node_order(links), last_pairs), shared.size < depth


def _first_seen(xp: Any, links: Links, sources: Array, count: int) -> Array:
    """Return, in node order, the first `count` of the sources to appear in these pairs at either end."""
    nodes, first = xp.unique(xp.stack([links.a, links.b], axis=1).reshape(-1), return_index=True)
    nodes = nodes.take(xp.argsort(first))
    return xp.sort(nodes[xp.isin(nodes, sources)][:count]).astype(np.int32)


def _greedy_rows(
    a: np.ndarray,
    b: np.ndarray,
    usable: np.ndarray,
    counts: np.ndarray,
    ends_list: np.ndarray,
    places: np.ndarray,
    wanted: float,
) -> tuple[list[int], bool]:
    """Return the rows to list, and whether it stopped before the end. It uses up their ends' `places`.

    It stops at the end of a source's own list if that source still has a place, since its next pair was not
    read. Each choice depends on all the earlier ones, so this runs on the host.
    """
    chosen: list[int] = []
    for first in range(0, a.size, PAIRS_PER_STEP):
        step = slice(first, first + PAIRS_PER_STEP)
        rows = first + np.flatnonzero((places[a[step]] > 0) & ((places[b[step]] > 0) | ends_list[step]))
        for row, source, target in zip(rows.tolist(), a[rows].tolist(), b[rows].tolist(), strict=True):
            if places[source] and places[target] and usable[row]:
                chosen.append(row)
                if counts[row]:
                    places[source] -= 1
                    places[target] -= 1
                    wanted -= 1
            if wanted == 0 or (places[source] and ends_list[row]):
                return chosen, True
    return chosen, False
