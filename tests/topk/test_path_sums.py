"""The two entry points of the top-k kernels are checked against a dense product."""

import networkx as nx
import numpy as np
import pytest

from gpulink.counts.nodes import float_degree
from gpulink.topk.hubs import Hubs
from gpulink.topk.path_sums import best_sums, sums_above
from gpulink.topk.step import OwnNeighbors, Paths, Step, TargetFilter
from tests.support.graphs import batch_of

GRAPH = nx.gnm_random_graph(30, 90, seed=1)


def step_from_all_nodes(device, graph, factor):
    step = Step(batch_of(device, graph), factor, Hubs(), TargetFilter(OwnNeighbors.EXCLUDED), True, True)
    return step, Paths(device.xp.arange(len(graph), dtype=np.int32))


def rows_of(device, batches):
    links = [found.lists.links(device).map_arrays(device.to_host) for found in batches]
    return [row for part in links for row in zip(part.a, part.b, part.score, strict=True)]


def expected_rows():
    """Return (source, target, sum) for the unlinked pairs, with a node's degree as its factor."""
    adjacency = nx.to_numpy_array(GRAPH)
    sums = (adjacency * adjacency.sum(axis=0)) @ adjacency * (1 - adjacency - np.eye(len(GRAPH)))
    return [(a, b, sums[a, b]) for a, b in zip(*np.nonzero(sums), strict=True)]


def test_best_sums_ranks_each_sources_targets(device):
    ranked = sorted(expected_rows(), key=lambda row: (-row[2], row[1]))
    expected = [row for source in GRAPH for row in [row for row in ranked if row[0] == source][:3]]
    assert rows_of(device, best_sums(*step_from_all_nodes(device, GRAPH, float_degree), k=3)) == expected


@pytest.mark.parametrize("n_targets", [6, 12, 20, 30])
@pytest.mark.parametrize(("base", "gap"), [(1, 1e-10), (1, 1e-14), (1 + 2**-28 - 5e-14, 1e-14)])
def test_best_sums_tells_near_ties_from_ties(real_device, n_targets, base, gap):
    """Each target has a path of its own, and later ones weigh more. The last base is half a rounding step."""
    graph = nx.star_graph(n_targets)
    graph.add_edges_from((middle, n_targets + middle) for middle in range(1, n_targets + 1))
    factors = real_device.asarray(base + gap * np.arange(len(graph)))
    step, paths = step_from_all_nodes(real_device, graph, lambda _: factors)
    listed = [b for _, b, _ in rows_of(real_device, best_sums(step, paths.select(slice(1)), k=n_targets))]
    assert listed == sorted(range(n_targets + 1, len(graph)), reverse=gap > 1e-12)


def test_sums_above_finishes_the_lists_that_did_not_fit_a_batch(device):
    step, paths = step_from_all_nodes(device, GRAPH, float_degree)
    batches = list(sums_above(step, paths, 60, lambda sources: device.xp.full(sources.size, 12.0)))
    assert len(batches) > 2
    assert sorted(rows_of(device, batches)) == [row for row in expected_rows() if row[2] >= 12]


def test_a_source_whose_terms_differ_too_much_is_undecided(device):
    # Node 2 reaches 0 through a factor of 1, and 4 through a factor that would be rounded too much beside it.
    step, paths = step_from_all_nodes(
        device, nx.path_graph(5), lambda _: device.asarray([1, 1, 1, 1e-12, 1], np.float64)
    )
    (found,) = best_sums(step, paths, k=2)
    assert device.to_host(found.undecided).tolist() == [2]
