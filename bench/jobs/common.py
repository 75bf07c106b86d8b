"""RA, and the nine degree-based common-neighbour indexes, of given pairs."""

from bench.peers import cugraph_jaccard, gpu_pair_scores, pair_scores

NINE = ["CN", "AA", "RA", "Salton", "SI", "HPI", "HDI", "LHN-I", "Jaccard"]


def entries(network, pairs):
    """Count the adjacency entries that must be read: the shorter row of each pair."""
    return int(network.graph().batch.degree[pairs].min(axis=1).sum())


def run(bench):
    networks = list(bench.networks(gpu_scale=20))
    for title, indexes in (("RA", ["RA"]), ("Nine common-neighbour indexes", NINE)):
        for network in networks:
            pairs = network.pairs()
            if bench.on_gpu:
                peers = gpu_pair_scores.common(bench, network, pairs, indexes == NINE)
            else:
                peers = pair_scores.graphblas_common(network, pairs, indexes == NINE)
                if indexes != NINE:
                    peers |= pair_scores.scipy_ra(network, pairs) | pair_scores.networkit_ra(network, pairs)
            yield bench.compare(
                f"{title} of given pairs",
                network,
                network.scoring(indexes),
                peers,
                entries=entries(network, pairs),
            )
    for network in networks:
        if peers := cugraph_jaccard.given_pairs(bench, network, network.pairs()):
            yield bench.compare(
                "Jaccard of given pairs",
                network,
                network.scoring("Jaccard"),
                peers,
                entries=entries(network, network.pairs()),
            )
