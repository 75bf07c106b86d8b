"""The best links by WRA, TRA and DRA, on graphs that are given random weights, times and directions."""

from functools import cached_property

from bench.jobs.predict import MOST_PEER_PATHS, PER_NODE, TOP, compare, paths
from bench.networks import TimedGraph, with_columns
from bench.peers import column_links, gpu_products, top_links
from gpulink.device import get_device
from gpulink.device.segments import run_starts
from gpulink.graph.batch import GraphBatch

PRODUCTS = {"WRA": column_links.wra, "TRA": column_links.tra, "DRA": column_links.dra}


class _Undirected(TimedGraph):
    """The same links without direction, each with its total weight and the time of one of its arcs."""

    def __init__(self, arcs):
        super().__init__(arcs.name, arcs.device, arcs.links)
        self._arcs = arcs

    @cached_property
    def _batch(self):
        batch = self._arcs.graph().batch
        times = batch.records.time.take(run_starts(self.device.xp, batch.records.link)[:-1])
        columns = {"times": times, "weights": batch.link_weights}
        return GraphBatch.from_links(self.device, batch.members, *batch.links(), **columns)


def run(bench):
    plain_networks = list(bench.networks(gpu_scale=20))
    for index, make_product in PRODUCTS.items():
        rows = {"per_node": [], "top": []}
        for plain in plain_networks:
            arcs, per_node, top = with_columns(plain), {}, {}
            network = arcs if index == "DRA" else _Undirected(arcs)
            if bench.on_gpu:
                per_node = top = gpu_products.per_node(bench, network, index, PER_NODE)
            elif paths(network) < MOST_PEER_PATHS:
                product = make_product(network.graph(get_device("cpu")).batch)
                search = column_links.best_arcs if index == "DRA" else top_links.of_whole_graph
                per_node, top = top_links.per_node(product, PER_NODE), search(product, TOP)
            title = f"Top {PER_NODE} per node by {index}"
            rows["per_node"].append(compare(bench, title, network, per_node, index, per_node=PER_NODE))
            title = f"Top {TOP:,} by {index}" + f", against the peers' {PER_NODE} per node" * bench.on_gpu
            rows["top"].append(compare(bench, title, network, top, index, top=TOP))
        yield from (*rows["per_node"], *rows["top"])
