"""The best links by the stacked model.

On a small graph the model scores every pair. On a large one, several indexes each propose their best pairs
as candidates, and the model ranks those.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.errors import notice
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs
from gpulink.models.stacked.model import Model
from gpulink.models.stacked.tier import CHEAP, Proposer
from gpulink.progress import progress
from gpulink.topk.best_links import best_among, best_links, best_scored, search_cost
from gpulink.topk.rounds import QUICKER
from gpulink.topk.selection import Allowed, Links, Selection

MOST_PAIRS_SCORED = 3_200_000  # This is every pair of 2,500 nodes, and takes some seconds.

# Each index proposes at least SURPLUS times the length of the list.
SURPLUS = 3
TWO_SIDED_SURPLUS = 10  # This is for lists per node on two sides, where fewer indexes propose.
LEAST_PER_NODE = 20
# For a list of the whole graph, it proposes this many pairs for each one listed and for each link of the
# graph, within these bounds.
PER_LISTED, PER_LINK = 10, 0.05
OVERALL = (20_000, 100_000)
# Some indexes also propose each node's best few pairs, since their scales differ across a graph.
FEW_PER_NODE = 5
MOST_FROM_NODES = 250_000
PROPOSED_AT_ONCE = 500_000  # by one index, for lists per node


def model_links(batch: GraphBatch, model: Model, selection: Selection, client: Any = None) -> Links:
    """Return the selected links by this model. A Dask `client` shares out the searches for candidates."""
    batch = model.as_fitted(batch)
    if model.fallback:
        return best_links(batch, model.fallback, selection, client)
    allowed = Allowed(batch, selection)
    if scores_every_pair(allowed):
        return best_scored(batch, partial(model.chances, batch), selection)
    if selection.per_node:
        blocks = candidate_lists(allowed, model, selection.per_node, client)
        return Links.join(batch.device, [links for _, links in blocks], 1)
    if selection.top is None:
        notice("on a graph this large, auto applies min_score to the candidates that several indexes propose")
    wanted = PER_LISTED * (selection.top or np.inf) + PER_LINK * batch.n_links
    length = max(SURPLUS * (selection.top or 0), int(np.clip(wanted, *OVERALL)))
    overall = replace(selection, top=length, min_score=None)
    searches = _searches(batch, model, overall)
    if few := min(FEW_PER_NODE, MOST_FROM_NODES // allowed.sources.size):
        searches += _searches(batch, model, replace(overall, top=None, per_node=few), extra=True)
    return _reranked(batch, model, searches, selection, client)


def scores_every_pair(allowed: Allowed) -> bool:
    return allowed.count() <= MOST_PAIRS_SCORED


def candidate_lists(
    allowed: Allowed, model: Model, kept: int, client: Any = None
) -> Iterator[tuple[slice, Links]]:
    """Yield each block of the sources, with the best `kept` of the candidates for each of their lists."""
    batch, selection, sources = model.as_fitted(allowed.batch), allowed.selection, allowed.sources
    surplus = TWO_SIDED_SURPLUS if batch.members[0].first_side else SURPLUS
    length = max(surplus * (selection.per_node or 0), LEAST_PER_NODE)
    searches = _searches(batch, model, replace(selection, per_node=length, min_score=None))
    step = max(PROPOSED_AT_ONCE // length, 1)
    with progress("predicting", sources.size, quicker=QUICKER) as bar:
        for first in range(0, sources.size, step):
            block = sources[first : first + step]
            with bar.step(block.size):
                of_block = [(one, replace(asked, sources=block)) for one, asked in searches]
                best = _reranked(
                    batch, model, of_block, replace(selection, sources=block, per_node=kept), client
                )
            yield slice(first, first + block.size), best


def _searches(
    batch: GraphBatch, model: Model, asked: Selection, extra: bool = False
) -> list[tuple[Proposer, Selection]]:
    """Return the proposers that are cheap enough for `asked`. An `extra` search must be very cheap."""
    offered = dict.fromkeys(one for tier in model.tiers for one in tier.proposers(batch))
    replaced = {index for one in offered for index in one.replaces}
    proposers = [one for one in offered if one.search not in replaced]
    return [
        (one, asked)
        for one in proposers
        if not extra or one.for_each_node
        if callable(one.search)
        or search_cost(batch, one.search, asked) <= (CHEAP if extra else one.most_cost)
    ]


def _proposed(batch: GraphBatch, proposer: Proposer, asked: Selection, client: Any) -> tuple[Array, Array]:
    if callable(proposer.search):
        return proposer.search(batch, asked)
    links = best_links(batch, proposer.search, asked, client)
    return links.a, links.b


def _reranked(
    batch: GraphBatch,
    model: Model,
    searches: list[tuple[Proposer, Selection]],
    selection: Selection,
    client: Any,
) -> Links:
    xp, proposed = batch.device.xp, []
    with progress("predicting", 2 * len(searches)) as bar:
        for proposer, asked in searches:
            with bar.step():
                proposed.append(_proposed(batch, proposer, asked, client))
        a, b = map(xp.concatenate, zip(*proposed, strict=True))
        a, b = distinct_pairs(xp, a, b, ordered=batch.directed)
        with bar.step(len(searches)):
            return best_among(batch, a, b, model.chances(batch, a, b), selection)
