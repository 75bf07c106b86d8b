"""Generated logs of events, and a slow split by time that shares no code with gpulink's."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd

import gpulink as gl

FORMS = {"undirected": {}, "directed": {"directed": True}, "two sides": {"bipartite": True}}


def event_log(seed, n_nodes=40, n_events=500):
    """Return source, target, time and weight. Nodes join as time passes, in no order of their names."""
    random = np.random.default_rng(seed)
    present = np.linspace(n_nodes / 3, n_nodes, n_events)
    names = 10 * random.permutation(n_nodes)
    source, target = names[(random.random((2, n_events)) ** 1.5 * present).astype(int)]
    time, weight = np.sort(random.integers(0, n_events // 3, n_events)), random.integers(1, 9, n_events)
    log = pd.DataFrame({"source": source, "target": target, "time": time, "weight": weight})
    return log[log.source != log.target].reset_index(drop=True)


def timed_graph(log, device="cpu", directed=False, bipartite=False):
    options = {"directed": directed, "bipartite": bipartite, "device": device}
    return gl.Graph(log, time="time", weight="weight", **options)


def slow_split(log, hidden=0.2, cut=None, directed=False, bipartite=False):
    """Return the cut, the rows before it, the test links, and the share of new links with an unseen node."""
    if cut is None:
        cut = sorted(log.time)[math.floor((1 - Fraction(str(hidden))) * len(log))]
    past = log[log.time < cut]

    def links(rows):
        return {
            pair if directed or bipartite else tuple(sorted(pair))
            for pair in zip(rows.source, rows.target, strict=True)
        }

    sources, targets = set(past.source), set(past.target)
    if not bipartite:
        sources = targets = sources | targets
    new = links(log) - links(past)
    test = sorted((a, b) for a, b in new if a in sources and b in targets)
    return cut, past, test, 1 - len(test) / len(new)
