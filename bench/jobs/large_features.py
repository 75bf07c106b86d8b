"""FeatureCosine on a large graph: given pairs after one hop, and the best links of some nodes."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Peer, assert_same_columns
from bench.jobs.factorised_lists import afresh
from bench.networks import with_random_features
from bench.peers.gpu_products import same_best_scores
from bench.peers.libraries import each_library, sources_per_block

COLUMNS, SOURCES, PER_NODE = 32, 2048, 10
ERROR = 1e-11  # Our cosines are rounded to about a tenth of this.


def unit_rows(rows):
    return rows / (rows * rows).sum(1)[:, None] ** 0.5


def features_on(device, network):
    """The features start on the host, for gpulink and its peers alike."""
    return device.asarray(network.graph().batch.members[0].features.numbers).astype(np.float64)


def of_pairs(bench, network, library):
    graph, (a, b) = network.graph(), (library.take(end.copy()) for end in network.pairs().T)
    times_adjacency, root = library.product_with(graph.adjacency), (graph.batch.degree[:, None] + 1.0) ** -0.5

    def call():
        rows = features_on(bench.device, network) * root
        rows = unit_rows(library.take(times_adjacency(rows) + rows))
        return library.give((rows[a] * rows[b]).sum(1))

    return Peer(call, lambda ours, theirs: same_cosines(ours, {"": bench.device.to_host(theirs)}))


def same_cosines(ours, theirs):
    np.testing.assert_allclose(*(list(dict(table).values())[-1] for table in (ours, theirs)), atol=ERROR)


def of_sources(bench, network, sources, library):
    adjacency, width = network.graph().adjacency, sources_per_block(network)

    def call():
        rows, best = unit_rows(library.take(features_on(bench.device, network))), []
        for first in range(0, len(sources), width):
            block = sources[first : first + width]
            near, own = adjacency[block].tocoo(), library.take(block)
            cosines = rows[own] @ rows.T
            cosines[library.take(near.row), library.take(near.col)] = cosines[
                library.arange(len(own)), own
            ] = 0
            best.append(library.largest(cosines, min(PER_NODE, len(rows))))
        return library.give(library.module.concatenate(best))

    return Peer(call, partial(same_best_scores, network, "FeatureCosine", PER_NODE, sources))


def run(bench):
    for plain in bench.files_or(bench.rmat(20 if bench.on_gpu else 14)):
        network = with_random_features(plain, bench.size(COLUMNS, 4))
        peers = each_library(bench, partial(of_pairs, bench, network)) if bench.on_gpu else {}
        scoring = afresh(network.scoring("FeatureCosine(hops=1)"))
        yield bench.compare("FeatureCosine(hops=1) of given pairs", network, scoring, peers, same_cosines)

        n_nodes = network.graph().n_nodes
        nodes = np.arange(0, n_nodes, max(n_nodes // bench.size(SOURCES, 4), 1))
        prepare = partial(of_sources, bench, network, bench.device.asarray(nodes))
        yield bench.compare(
            f"Top {PER_NODE} for {SOURCES:,} nodes by FeatureCosine",
            network,
            afresh(gl.predict, "FeatureCosine", per_node=PER_NODE, nodes=nodes),
            each_library(bench, prepare) if bench.on_gpu else {},
            partial(assert_same_columns, tolerance=1e-9),
        )
