"""The graphs that are timed. They are read from files, or generated on the device."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import gpulink as gl
from gpulink.device import Array, Device, get_device
from gpulink.evaluation.random import random_bits, streams
from gpulink.graph.batch import GraphBatch, Member


def _draws(device: Device, purpose: str, count: int, below: int, first: int = 0) -> Array:
    bits = random_bits(streams(0, purpose)[0], device.xp.arange(first, first + count))
    return (bits % np.uint64(below)).astype(np.int64)


def rmat_links(device: Device, scale: int, links_per_node: int = 16) -> Array:
    """Graph500's R-MAT (0.57, 0.19, 0.19, 0.05) on 2^scale nodes, with scrambled ids, loops and repeats."""
    xp, n_links = device.xp, links_per_node << scale
    links = xp.zeros((n_links, 2), dtype=np.int32)
    scrambled = xp.argsort(_draws(device, "ids", 1 << scale, 1 << 62)).astype(np.int32)
    for part in device.batches(n_links, 64):
        a, b = links[part, 0], links[part, 1]
        for level in range(scale):
            quadrant = _draws(device, f"level {level}", len(a), 100, part.start)
            a[:] = 2 * a + (quadrant >= 76)
            b[:] = 2 * b + (((quadrant >= 57) & (quadrant < 76)) | (quadrant >= 95))
        links[part] = scrambled[links[part]]
    return links


def lattice_links(device: Device, side: int) -> Array:
    xp = device.xp
    node = xp.arange(side * side).reshape(side, side)
    across, down = (node[:, :-1], node[:, 1:]), (node[:-1], node[1:])
    return xp.concatenate([xp.stack([a.ravel(), b.ravel()], axis=1) for a, b in (across, down)])


def uniform_links(device: Device, n_nodes: int, n_links: int, first: int = 0) -> Array:
    return _draws(device, "uniform", 2 * n_links, n_nodes, 2 * first).reshape(-1, 2)


def star_links(device: Device, n_stars: int, n_leaves: int) -> Array:
    """Stars whose hubs form a ring."""
    node = device.xp.arange(n_stars * (n_leaves + 1))
    return device.xp.stack([node, (node + (node < n_stars)) % n_stars], axis=1)


def small_world(n_links: int) -> np.ndarray:
    """Return shuffled links on the host, five per node, so that the work per link is the same at any size."""
    rng, n_nodes = np.random.default_rng(0), n_links // 5
    source = np.arange(n_links) // 5
    near = 1 + np.arange(n_links) % 5 * 3 + rng.integers(0, 3, n_links)
    step = np.where(rng.random(n_links) < 0.1, rng.integers(1, n_nodes, n_links), near)
    return np.stack([source, (source + step) % n_nodes], axis=1)[rng.permutation(n_links)]


class TimedGraph:
    """A graph with nodes 0 to n - 1, loaded on first use, with a copy on any device that asks."""

    def __init__(self, name: str, device: Device, links: Callable[[], Array], path: Path | None = None):
        self.name, self.device, self.path, self._links = name, device, path, links
        self._graphs: dict[Device, gl.Graph] = {}
        self._pairs: dict[tuple[Device, int, int], Array] = {}

    @classmethod
    def from_file(cls, path: Path, device: Device) -> TimedGraph:
        def links() -> Array:
            return device.asarray(np.stack(gl.read(path, device="cpu").batch.links(), axis=1))

        return cls(path.name.split(".")[0], device, links, path)

    @cached_property
    def _batch(self) -> GraphBatch:
        links = self._links()
        return GraphBatch.from_links(self.device, [Member(int(links.max()) + 1)], links[:, 0], links[:, 1])

    def graph(self, device: Device | None = None) -> gl.Graph:
        device = device or self.device
        if device not in self._graphs:
            self._graphs[device] = gl.Graph.from_batch(self._batch.to(device))
        return self._graphs[device]

    @property
    def adjacency(self):
        """The adjacency as a SciPy array, for the peers."""
        return self.graph(get_device("cpu")).adjacency

    def links(self) -> np.ndarray:
        """Return an (m, 2) array on the host that holds each link once as a < b."""
        return np.stack(self.graph(get_device("cpu")).batch.links(), axis=1).astype(np.int64)

    def pairs(
        self, device: Device | None = None, links: int | None = None, random: int | None = None
    ) -> Array:
        """Return a shuffled (m, 2) array of links and uniformly random pairs, by default M/10 of each."""
        batch, xp = self._batch, self.device.xp
        links, random = (batch.n_links // 10 if count is None else count for count in (links, random))
        key = (device or self.device, links, random)
        if key not in self._pairs:
            entry = _draws(self.device, "links", links, 2 * batch.n_links)
            a = _draws(self.device, "a", random, batch.n_nodes)
            b = (a + 1 + _draws(self.device, "b", random, batch.n_nodes - 1)) % batch.n_nodes
            a = xp.concatenate([xp.searchsorted(batch.row_start, entry, side="right") - 1, a])
            pairs = xp.stack([a, xp.concatenate([batch.neighbors[entry], b])], axis=1)
            order = xp.argsort(_draws(self.device, "order", len(a), 1 << 62))
            self._pairs[key] = self._moved(pairs[order], key[0])
        return self._pairs[key]

    def scoring(
        self, indexes: str | list[str], links: int | None = None, random: int | None = None
    ) -> Callable[[gl.Graph], Any]:
        """Return a function that scores these pairs on a copy of the graph, on that copy's device."""
        return lambda graph: gl.score(graph, self.pairs(graph.backend, links, random), indexes)

    def _moved(self, array: Array, device: Device) -> Array:
        return array if device is self.device else device.asarray(self.device.to_host(array))


class _WithColumns(TimedGraph):
    def __init__(self, plain: TimedGraph):
        super().__init__(plain.name, plain.device, plain._links)
        self._plain = plain

    @cached_property
    def _batch(self) -> GraphBatch:
        device, xp, plain = self.device, self.device.xp, self._plain._batch
        low, high = plain.links()
        way = _draws(device, "way", plain.n_links, 5)
        a, b = (xp.concatenate([x[way <= 2], y[way >= 2]]) for x, y in ((low, high), (high, low)))
        times, weights = (
            _draws(device, purpose, a.size, 1 << 30) / (1 << 30) for purpose in ("time", "weight")
        )
        columns = {"directed": True, "times": times, "weights": 10 ** (6 * weights)}
        return GraphBatch.from_links(device, plain.members, a, b, **columns)


def with_columns(plain: TimedGraph) -> TimedGraph:
    """Return the same links as arcs, a fifth of them both ways, each with a random time and weight."""
    return _WithColumns(plain)


class _Given(TimedGraph):
    def __init__(self, name: str, graph: gl.Graph):
        super().__init__(name, graph.backend, lambda: graph.backend.xp.stack(graph.batch.links(), axis=1))
        self._batch = graph.batch


def of_graph(name: str, graph: gl.Graph) -> TimedGraph:
    """Return a graph that is made already, with its columns and node features."""
    return _Given(name, graph)


def with_random_features(network: TimedGraph, n_columns: int) -> TimedGraph:
    graph = network.graph()
    matrix = np.random.default_rng(0).standard_normal((graph.n_nodes, n_columns), np.float32)
    return of_graph(network.name, gl.Graph(graph, node_features=matrix, device=graph.backend))


def rmat(device: Device, scale: int) -> TimedGraph:
    return TimedGraph(f"rmat-{scale}", device, lambda: rmat_links(device, scale))


def generated(device: Device, shrink: int = 1) -> list[TimedGraph]:
    """Return graphs that stress different things: skew, no hubs, only hubs, density, and no locality."""
    return [
        rmat(device, 14 if shrink == 1 else 5),
        TimedGraph("lattice", device, lambda: lattice_links(device, 700 // shrink)),
        TimedGraph("stars", device, lambda: star_links(device, 40, 2000 // shrink)),
        TimedGraph(
            "dense", device, lambda: uniform_links(device, 1000 // shrink + 10, 150_000 // shrink**2 + 50)
        ),
        TimedGraph(
            "uniform", device, lambda: uniform_links(device, 200_000 // shrink**2 + 9, 10**6 // shrink**2)
        ),
    ]
