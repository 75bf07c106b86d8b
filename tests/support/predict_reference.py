"""Lists of links the slow way: score every pair, and pick by the letter of the tie rule."""

import itertools

import networkx as nx
import numpy as np

import gpulink as gl
from gpulink.device import get_device
from gpulink.graph.batch import GraphBatch, Member
from gpulink.indexes import FEATURES
from gpulink.indexes.scorer import Scorer


def with_columns(graph, directed=False, values=None, first_side=0):
    """Return the graph with random directions if asked for, and its batch, which has weights and times too.

    `values(random, n)` draws the weights and the times. By default they are small integers, which often tie.
    """
    random, links = np.random.default_rng(len(graph)), np.array(graph.edges, dtype=np.int32).reshape(-1, 2)
    if directed:
        way = random.integers(0, 4, len(links))
        links = np.concatenate([links[way < 3], links[way > 1, ::-1]])
        graph = nx.empty_graph(len(graph), nx.DiGraph)
        graph.add_edges_from(links.tolist())
    weights, times = (
        values(random, len(links)) if values else random.integers(1, 4, len(links)).astype(float)
        for _ in "wt"
    )
    members, (a, b) = [Member(len(graph), first_side)], links.T.copy()
    return graph, GraphBatch.from_links(
        get_device("cpu"), members, a, b, directed=directed, weights=weights, times=times
    )


def ties(x, y, tolerance):
    return abs(x - y) <= tolerance * max(abs(x), abs(y))


def in_order(rows, tolerances, level=0):
    """Rows are (source, target, *keys). No three scores in these tests form a chain of ties."""
    if level == len(tolerances):
        return sorted(rows)
    groups = []
    for row in sorted(rows, key=lambda row: -row[2 + level]):
        if not groups or not ties(groups[-1][0][2 + level], row[2 + level], tolerances[level]):
            groups.append([])
        groups[-1].append(row)
    return [row for group in groups for row in in_order(group, tolerances, level + 1)]


class Reference:
    """Of a NetworkX graph on the nodes 0 to n - 1. The scores are `Scorer`'s, which other tests check.

    `batch` is the same graph on the CPU with its weights, times or direction, if it has any.
    """

    def __init__(self, graph, index, first_side=0, batch=None):
        self.n, self.first_side, self.directed = len(graph), first_side, graph.is_directed()
        every_pair = itertools.permutations if self.directed else itertools.combinations
        pairs = [pair for pair in every_pair(range(self.n), 2) if not graph.has_edge(*pair)]
        a, b = np.array(pairs, dtype=np.int32).reshape(-1, 2).T.copy()
        batch, scorer = batch or gl.Graph(graph, device="cpu").batch, Scorer(index)
        self.tolerances = [column.tolerance for column in scorer.columns]
        keys = np.array(scorer.score(batch, a, b), dtype=float)
        holds = np.zeros(len(pairs), dtype=bool)
        for column, key in zip(scorer.columns, keys, strict=True):
            if column.own is None:
                holds |= key != 0
            else:
                holds |= (
                    Scorer(FEATURES[column.feature]).score(batch, a, b)[0] > 0 if column.feature else True
                )
        self.keys = {pair: key for pair, key, held in zip(pairs, keys.T.tolist(), holds, strict=True) if held}

    def rows(self, top=None, per_node=None, min_score=None, nodes=None, targets=None, exclude=()):
        nodes = set(range(self.first_side or self.n) if nodes is None else nodes)
        targets = set(range(self.first_side, self.n) if targets is None else targets)
        excluded = {tuple(pair if self.directed else sorted(pair)) for pair in exclude}
        lists = {}
        for pair, keys in self.keys.items():
            too_low = (
                min_score is not None
                and keys[0] < min_score
                and not ties(keys[0], min_score, self.tolerances[0])
            )
            if pair not in excluded and not too_low:
                ways = [pair] if self.directed else [pair, pair[::-1]]
                ways = [way for way in ways if way[0] in nodes and way[1] in targets]
                for a, b in ways if per_node else ways[:1]:
                    lists.setdefault(a if per_node else 0, []).append((a, b, *keys))
        return [
            row
            for _, rows in sorted(lists.items())
            for row in in_order(rows, self.tolerances)[: per_node or top]
        ]

    def check(self, graph, index, **options):
        frame, expected = gl.predict(graph, index, **options), self.rows(**options)
        assert list(zip(frame["source"], frame["target"], strict=True)) == [row[:2] for row in expected], (
            options
        )
        scores = frame.filter(like="score").to_numpy(dtype=float)
        wanted = np.array([row[2:] for row in expected]).reshape(scores.shape)
        for found, exact, tolerance in zip(scores.T, wanted.T, self.tolerances, strict=False):
            np.testing.assert_allclose(found, exact, rtol=tolerance)
        if options.get("per_node"):
            assert frame["rank"].tolist() == (frame.groupby("source").cumcount() + 1).tolist()
        return frame
