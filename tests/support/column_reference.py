"""The weighted, directed and temporal indexes from their definitions, with dense matrices."""

from typing import NamedTuple

import networkx as nx
import numpy as np

from gpulink.graph.batch import GraphBatch, Member


class Lines(NamedTuple):
    """An input's lines, each with a source, a target, a time and a weight."""

    n_nodes: int
    a: np.ndarray
    b: np.ndarray
    time: np.ndarray
    weight: np.ndarray

    def batch(self, device, directed=True):
        ends = (device.asarray(end, np.int32) for end in (self.a, self.b))
        members = [Member(self.n_nodes)]
        return GraphBatch.from_links(
            device, members, *ends, directed=directed, times=self.time, weights=self.weight
        )

    def on_links(self, combine, values):
        matrix = np.full((self.n_nodes, self.n_nodes), 0, values.dtype)
        combine.at(matrix, (np.r_[self.a, self.b], np.r_[self.b, self.a]), np.r_[values, values])
        return matrix


def lines_of(graph, seed=0, decades=14):
    """Give a graph's links random directions, times and weights. A third have a second line."""
    rng = np.random.default_rng(seed)
    ends = np.array(list(nx.Graph(graph).edges), dtype=int).reshape(-1, 2)
    ends = rng.permuted(np.concatenate([ends, ends[rng.random(len(ends)) < 1 / 3]]), axis=1)
    time = rng.integers(0, 100 * (seed + 1), len(ends)).astype(float)
    return Lines(len(graph), *ends.T, time, 10 ** rng.uniform(-decades / 2, decades / 2, len(ends)))


def over(top, bottom):
    return top / np.where(bottom == 0, np.inf, bottom)


def simple_paths(first, middle, last):
    """Sum over a-u-v-b where u is not b and v is not a."""
    apart = 1 - np.eye(len(first))
    return np.einsum("au,uv,vb,ub,av->ab", first, middle, last, apart, apart)


def normalised_paths(w):
    root = np.sqrt(w.sum(axis=1))
    return simple_paths(over(w, root), w, over(w, root).T)


def restarted_walk(w, restart):
    """Row a has the shares of time of a walk that restarts at a, as it also does at a dead end."""
    steps, eye = over(w, w.sum(axis=1)[:, None]), np.eye(len(w))
    visits, power = eye, (1 - restart) * steps
    for _ in range(20):  # This adds a million terms of the series, with no subtraction.
        visits, power = visits + visits @ power, power @ power
    return visits / visits.sum(axis=1)[:, None]


def weighted(lines, alpha=1.0, restart=0.15):
    w = lines.on_links(np.add, lines.weight)
    linked = 1.0 * (w > 0)
    w = linked * np.where(w > 0, w, 1) ** alpha
    s, norm = w.sum(axis=1), np.sqrt((w * w).sum(axis=1))
    least = np.minimum(w[:, None, :], w[None, :, :]).sum(axis=2)
    walk = restarted_walk(w, restart)

    def added(divisor):
        half = over(w, divisor) @ linked
        return half + half.T

    return {
        "WCN": added(np.ones_like(s)),
        "WAA": added(np.log1p(s)),
        "WRA": added(s),
        "WJaccard": over(least, np.add.outer(s, s) - least),
        "WSI": over(2 * least, np.add.outer(s, s)),
        "WHPI": over(least, np.minimum.outer(s, s)),
        "WHDI": over(least, np.maximum.outer(s, s)),
        "WSalton": over(w @ w, np.outer(norm, norm)),
        "WPA": np.outer(s, s),
        "WL3": normalised_paths(w),
        "WRWR": walk + walk.T,
    }


def directed(lines, restart=0.15):
    arcs = np.zeros((lines.n_nodes, lines.n_nodes))
    arcs[lines.a, lines.b] = 1
    step, k_o, k_i = {"o": arcs, "i": arcs.T}, arcs.sum(axis=1), arcs.sum(axis=0)
    scores = {
        "Bifan": simple_paths(over(arcs, np.sqrt(k_i)), arcs.T, over(arcs, np.sqrt(k_o)[:, None])),
        "DPA": np.outer(k_o, k_i),
        "Reciprocal": arcs.T,
        "DRWR": restarted_walk(arcs, restart),
    }
    for x, y in ("oo", "oi", "io", "ii"):
        union = np.maximum(step[x][:, None, :], step[y].T[None, :, :]).sum(axis=2)
        scores[f"DCN(path={x}{y})"] = step[x] @ step[y]
        scores[f"DRA(path={x}{y})"] = over(step[x], step[y].sum(axis=1)) @ step[y]
        scores[f"DJaccard(path={x}{y})"] = over(step[x] @ step[y], union)
    return scores


def temporal(lines, half_life=None):
    last = lines.time.max(initial=0)
    decay = 2 ** -((last - lines.time) / (half_life or (last - lines.time.min(initial=last)) / 16 or 1))
    w, activity = lines.on_links(np.maximum, decay), lines.on_links(np.add, decay).sum(axis=1)
    return {
        "TCN": w @ w,
        "TRA": over(w, w.sum(axis=1)) @ w,
        "TL3": normalised_paths(w),
        "TPA": np.outer(activity, activity),
    }


def scores(lines):
    """Return each index's matrix of scores, with the default parameters."""
    return weighted(lines) | directed(lines) | temporal(lines)
