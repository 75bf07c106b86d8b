"""Lists of a directed graph hold arcs, whatever the index. They are checked against brute force."""

import numpy as np
import pytest

import gpulink as gl
from gpulink.topk.best_links import (
    best_among,
    best_of_block,
    best_scored,
    merge_blocks,
    one_ranking,
    ranking_columns,
    search_key,
)
from gpulink.topk.bounded import Bounded
from gpulink.topk.selection import Allowed, Selection
from tests.support.graphs import FAMILIES, ends_on
from tests.support.predict_reference import Reference, with_columns
from tests.topk.test_predict_exact import ONE_OF_EACH_KIND, OWN, name_of, random_options

pytestmark = pytest.mark.filterwarnings("ignore:the graph is bipartite")


@pytest.mark.parametrize(
    "index", [*ONE_OF_EACH_KIND, "CN", "CH2-L2", "CH2-L3", "A3", "LNBCN>PA", "PA>RA", OWN[0]], ids=name_of
)
def test_an_undirected_index_lists_both_ways_and_the_reverses_of_arcs(real_device, index):
    random = np.random.default_rng(0)
    for family in ("hubs", "dense", "isolated"):
        graph, batch = with_columns(FAMILIES[family], directed=True)
        reference, g = Reference(graph, index, batch=batch), gl.Graph.from_batch(batch.to(real_device))
        for options in ({"top": 7}, {"per_node": 3}, *(random_options(random, reference) for _ in range(2))):
            reference.check(g, index, **options)


@pytest.mark.parametrize("index", ["CH1-L2", "CH3-L2", "CH1-L3", "CH2-L3", "CH3-L3"])
def test_the_bounds_of_local_communities_hold_for_linked_pairs(real_device, index):
    for family in ("hubs", "dense", "clique"):
        graph, batch = with_columns(FAMILIES[family], directed=True)
        reference, batch = Reference(graph, index, batch=batch), batch.to(real_device)
        allowed, (key,) = Allowed(batch, Selection()), ranking_columns(one_ranking(index))
        bounds = search_key(batch, key).bounds
        found = Bounded(allowed, bounds, None, None, True).bound(allowed.sources, None).links(real_device)
        of_pair = dict(
            zip(zip(found.a.tolist(), found.b.tolist(), strict=True), found.score.tolist(), strict=True)
        )
        ceilings = bounds.row_bounds(batch).ceilings().tolist()
        for pair, (score,) in reference.keys.items():
            assert score <= min(of_pair[pair], ceilings[pair[0]])


@pytest.mark.parametrize("options", [{"top": 11}, {"per_node": 2}])
def test_merged_blocks_and_given_scores_give_the_same_arcs(real_device, options):
    graph, on_host = with_columns(FAMILIES["hubs"], directed=True)
    batch, scorer, selection = on_host.to(real_device), one_ranking("RA"), Selection(**options)
    a, b = ends_on(real_device, np.argwhere(~np.eye(len(graph), dtype=bool)))
    blocks = [best_of_block(scorer, selection, 3, batch, block) for block in (2, 0, 1)]
    expected = [row[:2] for row in Reference(graph, "RA", batch=on_host).rows(**options)]
    for links in (
        merge_blocks(real_device, scorer, selection, blocks),
        best_scored(batch, lambda a, b: scorer.score(batch, a, b)[0], selection, reach=2),
        best_among(batch, a, b, scorer.score(batch, a, b)[0], selection),
    ):
        assert list(zip(links.a.tolist(), links.b.tolist(), strict=True)) == expected


def test_allowed_arcs_are_counted(real_device):
    graph, batch = with_columns(FAMILIES["dense"], directed=True)
    exclude = [(0, 1), (2, 0), (3, 9), (9, 3), (4, 7), (5, 6)]
    sources = real_device.asarray([0, 2, 3, 4, 9], np.int32)
    selection = Selection(sources=sources, exclude=ends_on(real_device, np.array(exclude)))
    pairs = {(a, b) for a in sources.tolist() for b in graph if a != b}
    assert Allowed(batch.to(real_device), selection).count() == len(pairs - {*graph.edges, *exclude})
