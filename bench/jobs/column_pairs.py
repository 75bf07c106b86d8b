"""WRA, TRA and DRA of given pairs, on graphs with generated weights, times and directions."""

from bench.networks import with_columns
from bench.peers import column_scores


def run(bench):
    for plain in bench.networks(gpu_scale=20):
        network = with_columns(plain)
        for index in column_scores.PRODUCTS:
            peers = {} if bench.on_gpu else column_scores.graphblas(network, network.pairs(), index)
            yield bench.compare(f"{index} of given pairs", network, network.scoring(index), peers)
