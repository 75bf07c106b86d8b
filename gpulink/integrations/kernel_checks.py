"""The self-test's comparisons of a GPU with the CPU. Together they launch every variant of every kernel.

The graphs are small, so the checks lower the sizes from which a device takes the methods of large graphs.
tests/integrations/test_self_test.py fails if a kernel is left out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import gpulink as gl
from gpulink.counts.distances import distances
from gpulink.counts.surroundings import surroundings
from gpulink.device import Array, get_device
from gpulink.device.teams import ANY_SIZE, TeamShape
from gpulink.features import nearest, vectors, words
from gpulink.indexes import INDEXES
from gpulink.solvers.iterative import IterativeInverse
from gpulink.solvers.relaxation import RelaxedRows, prepare_relaxation

EXAMPLE = "les-miserables"
SOLVED = 1e-6  # The relative error allowed in the scores of an index that solves or fits.

Graphs = Sequence[gl.Graph]  # One graph, on the GPU and on the CPU.


def assert_same(found: Any, expected: pd.DataFrame, tolerance: float = 1e-12) -> None:
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=tolerance, atol=0)


def _on_host(graph: gl.Graph, /, **columns: Array) -> pd.DataFrame:
    return pd.DataFrame({name: graph.backend.to_host(values) for name, values in columns.items()})


def _compare(graphs: Graphs, call: Callable[[gl.Graph], Any], tolerance: float = 1e-12) -> None:
    found, expected = (getattr(result, "runs", result) for result in map(call, graphs))
    assert_same(found, expected, tolerance)


@contextmanager
def _tuned(**parts: dict[str, Any]) -> Iterator[None]:
    """Change some settings of each named part of the GPU's tuning."""
    device = get_device("cuda")
    usual = device.tuning
    device.tuning = replace(usual, **{part: replace(getattr(usual, part), **parts[part]) for part in parts})
    try:
        yield
    finally:
        device.tuning = usual


def _with_limits(shapes: Sequence[TeamShape], *limits: int) -> tuple[TeamShape, ...]:
    return tuple(
        shape._replace(up_to=limit) for shape, limit in zip(shapes, (*limits, ANY_SIZE), strict=True)
    )


def _plain(name: str = EXAMPLE) -> Graphs:
    return [gl.read(name, device=device) for device in ("cuda", "cpu")]


def _with_columns(name: str = EXAMPLE) -> Graphs:
    """Give the example's links directions, times and weights, and its nodes features."""
    graph = gl.read(name, device="cpu")
    links, node = graph.links(), np.arange(graph.n_nodes)
    events = pd.concat([links, links[::3].rename(columns={"source": "target", "target": "source"})])
    events = events.assign(day=np.arange(len(events)) * 7 % 30, strength=1 + np.arange(len(events)) % 7)
    features = pd.DataFrame({"x": node % 5, "y": 1.5, "team": np.array(list("abc"))[node % 3]}, graph.nodes)
    columns: dict[str, Any] = {
        "directed": True,
        "time": "day",
        "weight": "strength",
        "node_features": features,
    }
    return [gl.Graph(events, device=device, **columns) for device in ("cuda", "cpu")]


def _rings(n_nodes: int) -> Graphs:
    links = (np.arange(n_nodes)[:, None] + [0, 1]) % n_nodes
    return [gl.Graph(links, bipartite=False, device=device) for device in ("cuda", "cpu")]


def _wheels(n_spokes: int = 70) -> Graphs:
    """Link two hubs to every node of a ring."""
    spoke = np.arange(n_spokes)
    links = [
        np.stack(np.broadcast_arrays(spoke, to), axis=1) for to in (np.roll(spoke, 1), n_spokes, n_spokes + 1)
    ]
    return [gl.Graph(np.concatenate(links), bipartite=False, device=device) for device in ("cuda", "cpu")]


def _pairs(graph: gl.Graph, step: int) -> pd.DataFrame:
    a, b = (ends[::step] for ends in np.tril_indices(graph.n_nodes, -1))
    return pd.DataFrame({"source": graph.nodes[a], "target": graph.nodes[b]})


def every_index() -> None:
    graphs = _with_columns("karate")
    score = partial(gl.score, pairs=_pairs(graphs[1], 7))
    _compare(
        graphs, partial(score, indexes=[name for name, spec in INDEXES.items() if spec.tolerance is None])
    )
    _compare(
        graphs, partial(score, indexes=[name for name, spec in INDEXES.items() if spec.tolerance]), SOLVED
    )


def pairs_of_hubs() -> None:
    graphs, usual = _with_columns(), get_device("cuda").tuning
    few = _pairs(graphs[1], 97)
    hub = graphs[1].nodes[int(graphs[1].batch.degree.argmax())]
    others = [(hub, node) for node in graphs[1].nodes[::2] if node != hub]
    many = pd.concat([few, pd.DataFrame(others, columns=few.columns)])
    for indexes in ("CN", "RA", "RA,AA", "DRA,TRA,WRA,WJaccard"):
        _compare(graphs, partial(gl.score, pairs=few, indexes=indexes))
        with _tuned(pairs={"most_search_steps": 16}):
            _compare(graphs, partial(gl.score, pairs=many, indexes=indexes))
    shapes = _with_limits(usual.pairs.walk_shapes, 32, 128)
    with _tuned(pairs={"walk_shapes": shapes, "window_from_entries": 256}):
        for pairs in (few, many):
            for indexes in ("A3", "L3", "A4", "SRW(steps=4)", "Bifan,WL3"):
                _compare(graphs, partial(gl.score, pairs=pairs, indexes=indexes))
    cliques = [gl.Graph(np.argwhere(np.tri(12, k=-1)), device=device) for device in ("cuda", "cpu")]
    # The CPU packs the rows of so dense a graph, in kernels of its own.
    _compare(cliques, partial(gl.score, pairs=_pairs(cliques[1], 1), indexes="A2,A3,A4"))
    wheels = _wheels()
    for indexes in ("A4", "SRW(steps=4)"):
        _compare(wheels, partial(gl.score, pairs=_pairs(wheels[1], 60), indexes=indexes))
    with _tuned(community={"pair_teams": _with_limits(usual.community.pair_teams, 8, 24)}):
        _compare(graphs, partial(gl.score, pairs=few, indexes="CH2-L3"))
    community = {
        "source_teams": _with_limits(usual.community.source_teams, 12, 16, 24),
        "shared_pair_degree": 16,
        "min_source_degree": 8,
        "min_grouped_work": 0,
    }
    with _tuned(community=community):
        _compare(graphs, partial(gl.score, pairs=_pairs(graphs[1], 31), indexes="CH2-L3,CH3-L3"))


def lists() -> None:
    graphs, usual = _with_columns(), get_device("cuda").tuning.topk
    small = _plain("karate")
    for index in ("RA", "CH2-L2", "CH2-L3"):
        _compare(_wheels(14), partial(gl.predict, index=index, per_node=2))
    for index in ("RA", "L3"):
        _compare(small, partial(gl.predict, index=index, top=3, explain=True))
    _compare(_rings(12), partial(gl.predict, index="SPL", per_node=6, nodes=[0], explain=True))
    _compare(small, partial(gl.predict, index="A4", per_node=2))
    _compare(small, partial(gl.predict, index="Random", per_node=2))
    large = {"first_round": 1, "first_round_per_link": 1, "ordering_pays_from": 0, "hubs_pay_from": 0}
    with _tuned(topk=large | {"on_chip_teams": (usual.on_chip_teams[0]._replace(up_to=64),)}):
        for some, index in ((_wheels(), "RA"), (graphs, "TRA")):
            _compare(some, partial(gl.predict, index=index, top=20))
            _compare(some, partial(gl.predict, index=index, per_node=2))
    with _tuned(rows={"fewest_in_tile": ANY_SIZE}):
        _compare(graphs, partial(gl.predict, index="A4", per_node=2, nodes=["Valjean", "Napoleon"]))


def solvers() -> None:
    graphs = _plain("karate")
    with _tuned(solvers={"dense_flops_per_second": 1e5}):  # It then pays to eliminate nodes before inverting.
        _compare(graphs, partial(gl.score, pairs=_pairs(graphs[1], 99), indexes="RWR,LO"), SOLVED)

    def by_iterating(graph: gl.Graph) -> pd.DataFrame:
        """Solve for one row in both of the ways that only large graphs take."""
        batch, xp = graph.batch, graph.backend.xp
        system, node = (batch, batch.degree + 1.0, 0.2), xp.arange(batch.n_nodes, dtype=np.int32)
        relaxation = prepare_relaxation(*system)
        assert relaxation is not None
        relaxed = RelaxedRows(relaxation, node[:1])
        relaxed.refine(xp.full(1, 1e-14))
        solver = IterativeInverse(*system, None, batch.n_nodes)
        return _on_host(graph, relaxed=relaxed.whole()[0], solved=solver.entries(batch, 0 * node, node))

    _compare(graphs, by_iterating, SOLVED)


def experiments() -> None:
    graphs, metrics = _plain("karate"), ["auc", "auc_mroc", "average_precision"]
    noise = partial(gl.robustness, indexes="PA", levels=0.3, repeats=1)
    _compare(graphs, noise)
    _compare(graphs, partial(gl.evaluate, indexes="RA", classifier="batched-forest", tune=True, repeats=1))
    _compare(graphs, lambda graph: gl.capability(graph, repeats=1).table)
    with _tuned(general={"least_piece": 2, "block_from_segment_length": 1, "least_unlisted_pairs": 0}):
        _compare(graphs, noise)
        _compare(graphs, partial(gl.evaluate, indexes="RA,PA", metrics=metrics, train_share=0.5, repeats=1))
        # A ring has enough unlinked pairs for guides to the tie groups.
        _compare(_rings(140), partial(gl.evaluate, indexes="Random", metrics="mrr", repeats=1))


def auto() -> None:
    graphs = _wheels(10)
    _compare(graphs, partial(gl.score, pairs=_pairs(graphs[1], 3), indexes="auto"), 1e-4)

    def inputs(graph: gl.Graph) -> pd.DataFrame:
        """Compute directly those inputs that a model uses only on some graphs."""
        batch, device = graph.batch, graph.backend
        a, b = (device.asarray(ends[::7], np.int32) for ends in np.tril_indices(graph.n_nodes, -1))
        mixed = vectors.vectors_after(batch, 1)
        return _on_host(
            graph,
            distance=distances(batch, a, b),
            flow=surroundings(batch, a, b)["flow"].sum(axis=0),
            cosine=vectors.cosines(batch, mixed, mixed, a, b),
            words=words.shared_words(batch, None, a, b).cosine,
            likest=nearest.alike_nodes(batch).cosines[a, 0],
        )

    _compare(_with_columns("karate"), inputs, SOLVED)
    wide = [graph.with_features(np.random.default_rng(0).random((graph.n_nodes, 40))) for graph in graphs]
    _compare(
        wide, lambda graph: _on_host(graph, likest=nearest.alike_nodes(graph.batch).cosines[:, 0]), SOLVED
    )


CHECKS: dict[str, Callable[[], None]] = {
    "every index": every_index,
    "pairs of hubs": pairs_of_hubs,
    "lists of links": lists,
    "solvers": solvers,
    "splits, noise and metrics": experiments,
    "auto": auto,
}
