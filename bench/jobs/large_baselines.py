"""CH1-L2, CAR, SVD, EASE and LO of given pairs on large graphs, each from scratch."""

from functools import partial

import numpy as np

from bench.harness import Peer
from bench.jobs.factorised_lists import ERROR, MOST_NODES, afresh
from bench.networks import TimedGraph, uniform_links
from bench.peers.gpu_pair_scores import with_each_product
from bench.peers.libraries import each_library, sources_per_block
from bench.timing import is_real_gpu

RANK = 16  # The default rank would take the CPU minutes on a million nodes.
# EASE and LO invert a matrix of all nodes, so their ten million links are among few nodes.
DENSE_NODES, DENSE_DRAWS = 10_000, 11_500_000
L2, ALPHA = 500, 0.001
PEER_PAIRS = 1024  # The peer of CH1-L2 and CAR takes a dense column for each pair, so it runs only these.


def community_peers(bench, network, pairs):
    xp, adjacency, width = bench.device.xp, network.graph().adjacency, sources_per_block(network)
    degree, some = xp.maximum(network.graph().batch.degree, 1)[:, None], pairs[:PEER_PAIRS]

    def by_blocks(times_adjacency):
        found = {"CH1-L2": [], "CAR": []}
        for first in range(0, len(some), width):
            a, b = some[first : first + width].T
            common = (adjacency[a].toarray() * adjacency[b].toarray()).T
            internal = times_adjacency(common) * common
            found["CH1-L2"].append((internal / degree).sum(axis=0))
            found["CAR"].append(common.sum(axis=0) * internal.sum(axis=0) / 2)
        return {name: xp.concatenate(parts) for name, parts in found.items()}

    return with_each_product(bench, adjacency, by_blocks, len(some) / len(pairs))


def same_scores(ours, theirs):
    ours, theirs = (list(dict(table).values())[-1] for table in (ours, theirs))
    np.testing.assert_allclose(ours, theirs, rtol=ERROR, atol=ERROR)


def checked(bench, call):
    return Peer(call, lambda ours, theirs: same_scores(ours, {"": bench.device.to_host(theirs)}))


def svd_peer(bench, network, rank):
    """PyTorch has no method that converges to the eigenvalues of greatest magnitude."""
    if is_real_gpu(bench.device):
        from cupyx.scipy.sparse.linalg import eigsh
    else:
        from scipy.sparse.linalg import eigsh as on_the_host

        from tests.support.emulator.arrays import through_device

        eigsh = through_device(on_the_host)
    matrix, (a, b) = bench.device.sparse.csr_matrix(network.graph().adjacency), network.pairs().T

    def call():
        values, vectors = eigsh(matrix, k=rank, tol=1e-9)
        return ((vectors * values)[a] * vectors[b]).sum(axis=1)

    return checked(bench, call)


def ease(lib, links, identity):
    inverse = lib.linalg.inv(links @ links + L2 * identity)
    scores = links @ (identity - inverse / inverse.diagonal())
    return scores + scores.T


def lo(lib, links, identity):
    square = links @ links
    return ALPHA * links @ lib.linalg.solve(ALPHA * square + identity, square)


def dense_peer(bench, network, formula, library):
    graph, (a, b) = network.graph(), (library.take(end.copy()) for end in network.pairs().T)

    def call():
        matrices = map(library.take, (graph.adjacency.toarray(), bench.device.xp.eye(graph.n_nodes)))
        return library.give(formula(library.module, *matrices)[a, b])

    return checked(bench, call)


def run(bench):
    for network in bench.files_or(bench.rmat(20 if bench.on_gpu else 13)):
        each, rank = bench.n_path_pairs(network), bench.size(RANK, 2)
        peers = community_peers(bench, network, network.pairs(None, each, each)) if bench.on_gpu else {}
        yield bench.compare(
            "CH1-L2 and CAR of given pairs", network, network.scoring("CH1-L2,CAR", each, each), peers
        )
        peers = {"CuPy": partial(svd_peer, bench, network, rank)} if bench.on_gpu else {}
        scoring = afresh(network.scoring(f"SVD(rank={rank})"))
        yield bench.compare(f"SVD of rank {RANK}, of given pairs", network, scoring, peers, same_scores)

    shrink = 1 if bench.on_gpu else 10
    shape = bench.size(DENSE_NODES // shrink, 20), bench.size(DENSE_DRAWS // shrink**2, 50)
    dense = TimedGraph("dense", bench.device, partial(uniform_links, bench.device, *shape))
    for network in bench.small_enough(MOST_NODES["EASE"], "nodes", bench.files_or(dense)):
        for index, formula in (("EASE", ease), ("LO", lo)):
            peers = each_library(bench, partial(dense_peer, bench, network, formula)) if bench.on_gpu else {}
            yield bench.compare(
                f"{index} of given pairs", network, afresh(network.scoring(index)), peers, same_scores
            )
