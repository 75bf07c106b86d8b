"""Our scores against those of NetworkX, and against values worked out from the definitions."""

from math import log, sqrt

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.indexes import default_indexes

# The pair (0, 1) has degrees 2 and 4, in a graph of N = 7 nodes and M = 9 links. Its simple paths are:
#   two links:    0-2-1 and 0-3-1, where node 2 has degree 3 and node 3 has degree 4
#   three links:  0-2-3-1 and 0-3-2-1
#   four links:   0-3-5-4-1, where nodes 4 and 5 have degree 2
# Its local community is {2, 3} at both lengths. Each has one internal link, and node 3 has an external one.
# The odds against a link are 12/9. Nodes 2 and 3 are in two triangles each, and have 1 and 4 open triads.
LINKS = [(0, 2), (0, 3), (1, 2), (1, 3), (2, 3), (1, 4), (4, 5), (3, 5), (1, 6)]
LOCAL = {
    "CN": 2,
    "AA": 1 / log(3) + 1 / log(4),
    "RA": 1 / 3 + 1 / 4,
    "Salton": 2 / sqrt(2 * 4),
    "SI": 2 * 2 / (2 + 4),
    "HPI": 2 / 2,
    "HDI": 2 / 4,
    "LHN-I": 2 / (2 * 4),
    "Jaccard": 2 / 4,
    "CH2-L2": 2 / 1 + 2 / 2,
    "CH3-L2": 1 / 1 + 1 / 2,
    "LP": 2 + 0.02 * 2 + 0.02**2,
    "Katz": 0.02**2 * 2 + 0.02**3 * 2 + 0.02**4,
    "FL": 2 / 5 + 2 / (2 * 5 * 4) + 1 / (3 * 5 * 4 * 3),
    "RSS": (1 / 3 + 1 / 4 + 2 / (3 * 4) + 1 / (4 * 2 * 2)) / (2 * 4),
    "SPL": 1,
    "L3": 2 / sqrt(3 * 4),
    "CH2-L3": 2 * sqrt(2 / 1 * 2 / 2),
    "CH3-L3": 2 * sqrt(1 / 1 * 1 / 2),
    "HEI": 2**0.02,
    "HOI": 2**-0.02,
    "PA": 8,
    "A2": 2,
    "A3": 2,
    "A4": 2 * 2 + 2 * 4 + 1 + 1 + 1 * 2,  # By the middle node of the walk: 0, 1, 2, 3 and 5.
    "LP3": 2 + 0.0001 * 2,
    "LNBCN": log(12 / 9 * 3 / 2) + log(12 / 9 * 3 / 5),
    "LNBRA": log(12 / 9 * 3 / 2) / 3 + log(12 / 9 * 3 / 5) / 4,
    "LRW": 2 / (3 * 4) / 9,
    "SRW": (1 / 3 + 1 / 4 + 2 / (3 * 4)) / 9,
    "CCPA": 0.8 * 2 + 0.2 * 7 / 2,
}

# The two ends of the path 0-1-2, whose largest eigenvalue is √2. They have 2ⁿ⁻¹ walks of 2n links, so walks
# that are damped by c add up to c²/(1 − 2c²). The first row of L⁺ is (5, −1, −4)/9, and det(I + L) is 8.
GLOBAL = {
    "Katz-full": 0.01**2 / (1 - 2 * 0.01**2),
    "LHN-II": 2 * 2 * sqrt(2) * 0.005 / (1 - 2 * 0.005),
    "ACT": 1 / 2,
    "CosPlus": -4 / 5,
    "RWR": 0.85**2 / (1 + 0.85),
    "MFI": 1 / 8,
    "TSCN": 1 / (1 - 2 * 0.25),
    "SimRank": 0.9,
}


def test_local_indexes_have_their_worked_values(device):
    assert set(default_indexes()) <= set(LOCAL)
    found = gl.score(gl.Graph(LINKS, device=device), [(0, 1)], list(LOCAL))
    assert {name: found[name][0] for name in LOCAL} == pytest.approx(LOCAL, rel=1e-13, abs=0)


def test_global_indexes_have_their_worked_values(real_device):
    found = gl.score(gl.Graph([(0, 1), (1, 2)], device=real_device), [(0, 2)], list(GLOBAL))
    assert {name: found[name][0] for name in GLOBAL} == pytest.approx(GLOBAL, rel=1e-7, abs=0)


def test_networkx_agrees_on_the_karate_club(real_device):
    """tests/solvers/ compares the global indexes with NetworkX."""
    graph = nx.Graph(nx.karate_club_graph().edges)
    pairs = list(nx.non_edges(graph))
    theirs = {
        name: [score for _, _, score in function(graph, pairs)]
        for name, function in {
            "AA": nx.adamic_adar_index,
            "RA": nx.resource_allocation_index,
            "Jaccard": nx.jaccard_coefficient,
            "PA": nx.preferential_attachment,
            "CCPA": nx.common_neighbor_centrality,
        }.items()
    }
    theirs["CN"] = [len(nx.common_neighbors(graph, a, b)) for a, b in pairs]
    distances = [nx.shortest_path_length(graph, a, b) for a, b in pairs]
    theirs["SPL"] = [1 / (distance - 1) if distance <= 4 else 0 for distance in distances]
    theirs["LP"] = [
        sum(0.02 ** (len(path) - 3) for path in nx.all_simple_paths(graph, a, b, cutoff=4)) for a, b in pairs
    ]
    ours = gl.score(gl.Graph(graph, device=real_device), pairs, list(theirs))
    for name, expected in theirs.items():
        np.testing.assert_allclose(ours[name], expected, rtol=1e-13, err_msg=name)
