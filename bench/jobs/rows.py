"""The best links by sums over walks: 10 per node by LP3, LRW, LP and RSS, and 100 by L3 beside hubs."""

import gpulink as gl
from bench.jobs.predict import PER_NODE, staying_on_device
from bench.networks import TimedGraph, uniform_links
from bench.peers import walk_rows

WITH_PEERS, ALONE = ("LP3", "LRW"), ("LP", "RSS")  # Katz takes the same steps as LP.
ONE_IN = 8  # Those two are timed on this share of the nodes.
LEAVES, TOP = 100_000, 100


def beside_hubs(device, n_hubs, n_leaves):
    """Several hubs have 1/2, 2/3, ... of the leaves, and one has all. A leaf has about two other links."""
    xp = device.xp
    leaves = xp.arange(n_hubs, n_hubs + n_leaves)
    own = [leaves if n_hubs == 1 else leaves[leaves % (hub + 2) > 0] for hub in range(n_hubs)]
    spokes = [xp.stack([xp.full(ends.size, hub), ends], axis=1) for hub, ends in enumerate(own)]
    links = xp.concatenate([*spokes, n_hubs + uniform_links(device, n_leaves, n_leaves)])
    return TimedGraph(f"{n_leaves:,} leaves, hubs: {n_hubs}", device, lambda: links)


def listing(index, **options):
    return lambda graph: gl.predict(staying_on_device(graph), index, **options)


def run(bench):
    networks = list(bench.networks(gpu_scale=16))
    for index in WITH_PEERS:
        for network in networks:
            peers = walk_rows.peers(bench, network, index, PER_NODE)
            call = listing(index, per_node=PER_NODE)
            yield bench.compare(f"Top {PER_NODE} per node by {index}", network, call, peers)
    for index in ALONE:
        for network in networks:
            call = listing(index, per_node=PER_NODE, nodes=range(0, network.graph().n_nodes, ONE_IN))
            yield bench.compare(f"Top {PER_NODE} by {index} for one node in {ONE_IN}", network, call, {})
    if bench.rehearsal and bench.files:
        return
    for n_hubs in (1, 4):
        network = beside_hubs(bench.device, n_hubs, bench.size(LEAVES, 12))
        for title, length in (
            (f"Top {TOP}", {"top": TOP}),
            (f"Top {PER_NODE} per node", {"per_node": PER_NODE}),
        ):
            yield bench.compare(f"{title} by L3 beside hubs", network, listing("L3", **length), {})
