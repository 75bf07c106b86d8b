"""WRA, TRA and DRA of given pairs, on graphs with generated weights, times and directions."""

from bench.networks import with_columns
from bench.peers import column_scores, gpu_products


def run(bench):
    for plain in bench.networks(gpu_scale=20):
        network = with_columns(plain)
        for index in column_scores.PRODUCTS:
            if bench.on_gpu:
                peers = gpu_products.given_pairs(bench, network, network.pairs(), index)
            else:
                peers = column_scores.graphblas(network, network.pairs(), index)
            yield bench.compare(f"{index} of given pairs", network, network.scoring(index), peers)
