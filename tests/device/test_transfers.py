"""Between loading a graph and returning a result, only small summaries cross between host and device.

A GPU is waited for at every download, so the number of downloads is the number of waits.
"""

from collections import Counter
from functools import partial

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.counts import nodes
from gpulink.device import get_device
from gpulink.device.tuning import GPU_TUNING
from gpulink.indexes.scorer import Scorer
from tests.support.emulator import arrays
from tests.support.emulator.device import emulated_device
from tests.support.emulator.quick import QUICK

pytestmark = pytest.mark.emulated

SOLVED = "Katz-full,LHN-II,ACT,CosPlus,RWR,MFI,TSCN,SimRank,CCPA,LRW(steps=6)"


@pytest.fixture(autouse=True)
def choosing_solvers_as_a_gpu_would(tune):
    rates = ("dense_flops_per_second", "sparse_reads_per_second")
    tune(QUICK, "solvers", **{rate: getattr(GPU_TUNING.solvers, rate) for rate in rates})


class Traffic:
    """Of one call."""

    def __init__(self, device, call):
        device.launches.clear()
        with arrays.logged_transfers() as log:
            call()
        # Here LAPACK stands in for cuSOLVER, which inverts on the GPU.
        self.log = [one for one in log if not one.place.startswith("gpulink.device.dense:")]
        self.counts = Counter(one.direction for one in self.log) + Counter(launches=len(device.launches))

    def size(self, direction):
        return sum(one.size for one in self.log if one.direction == direction)

    def large(self, direction, least=1000):
        """The bytes of the larger transfers, by the module that made them."""
        sizes = Counter()
        for one in self.log:
            if one.direction == direction and one.size >= least:
                sizes[one.place.split(":")[0].removeprefix("gpulink.")] += one.size
        return sizes

    def __repr__(self):
        places = Counter(f"{one.direction} {one.size} B by {one.cause} at {one.place}" for one in self.log)
        return "\n".join(f"{count} x {place}" for place, count in places.most_common())


def links_of(n_nodes, seed=0):
    return np.array(nx.powerlaw_cluster_graph(n_nodes, 3, 0.3, seed=seed).edges)


def traffic(job, n_nodes, device=QUICK, rehearsed=True):
    """Of `job(graph, pairs)` on a new graph. Rehearsing on another uploads the tables that graphs share."""
    links = device.asarray(links_of(n_nodes))
    pairs = device.asarray([(node, node + 5) for node in range(n_nodes - 5)])
    if rehearsed:
        job(gl.Graph(links, device=device), pairs)
    return Traffic(device, partial(job, gl.Graph(links, device=device), pairs))


def assert_no_growth(small, large):
    """The allowance is for a few more rounds or iterations, each with a number or two to report."""
    for direction in ("down", "up"):
        assert large.size(direction) <= 1.25 * small.size(direction) + 200, f"bytes {direction}:\n{large}"
    for what in ("down", "up", "launches"):
        assert large.counts[what] <= 1.25 * small.counts[what] + 12, f"count of {what}:\n{large}"


def scoring(indexes):
    return lambda graph, pairs: gl.score(graph, pairs, indexes)


def task(function, *arguments, **keywords):
    return lambda graph, pairs: function(graph, *arguments, **keywords)


JOBS = {
    "score": scoring(None),
    "score quasi-local": scoring("L3,A4,LP3,LNBCN,LNBRA,SRW,CH2-L3,CH3-L3,CN>L3"),
    "score solved": scoring(SOLVED),
    **{
        f"{length} by {index}": task(gl.predict, index, **{length: 5})
        for index in ("RA", "L3", "Jaccard", "CH2-L2", "PA", "CN>L3")
        for length in ("top", "per_node")
    },
    "evaluate": task(gl.evaluate, repeats=2),
    "all negatives": task(gl.evaluate, "RA,PA", metrics="auc,precision", repeats=2),
    "negatives by degree": task(gl.evaluate, "RA", negatives="degree", repeats=2),
    "keep_connected": task(gl.evaluate, "RA", keep_connected=True, repeats=2),
    "batched forest": task(gl.evaluate, "RA,LP,PA", classifier="batched-forest", repeats=2),
    "capability": task(gl.capability, repeats=2),
    "robustness": task(gl.robustness, "RA,LP", repeats=2),
}


@pytest.mark.parametrize("name", JOBS)
def test_traffic_does_not_grow_with_the_graph(name, tune):
    # Both sizes must take the method of large graphs, and a search must take its rounds as a GPU does.
    tune(QUICK, "general", least_unlisted_pairs=0)
    tune(QUICK, "topk", unordered_round_growth=GPU_TUNING.topk.unordered_round_growth)
    assert_no_growth(traffic(JOBS[name], 80), traffic(JOBS[name], 640))


@pytest.mark.parametrize(
    "job",
    [
        scoring(None),
        task(gl.evaluate, "RA,LP", repeats=1, metrics="auc,precision", negatives="uniform"),
        task(gl.predict, "RA", top=3),
        task(gl.robustness, "RA", repeats=1, levels=[0.2]),
    ],
    ids=["score", "evaluate", "predict", "robustness"],
)
def test_nor_does_it_with_the_plans_that_are_made_for_a_gpu(job):
    device = emulated_device()
    small, large = (traffic(job, n_nodes, device, rehearsed=False) for n_nodes in (40, 160))
    for one in (small, large):
        one.log = [transfer for transfer in one.log if "counts.nodes" not in transfer.place]  # shared tables
    assert_no_growth(small, large)


@pytest.mark.parametrize(
    ("planted", "report"),
    [
        (lambda a: a.get(), "bytes down"),
        (lambda a: QUICK.asarray(np.arange(a.size)), "bytes up"),
        (
            lambda a: [a[first : first + 32][a[first : first + 32] > 0] for first in range(0, a.size, 32)],
            "count of down",
        ),
    ],
    ids=["download", "upload", "masks in a loop"],
)
def test_a_planted_transfer_is_caught(monkeypatch, planted, report):
    sound = Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda self, batch, a, b: (planted(a), sound(self, batch, a, b))[1])
    with pytest.raises(AssertionError, match=report):
        assert_no_growth(traffic(scoring("RA"), 80), traffic(scoring("RA"), 640))


@pytest.mark.parametrize(
    ("use", "waits"),
    [
        (lambda xp, x: xp.searchsorted(xp.sort(x), xp.cumsum(x)).repeat(2)[x], 0),
        (lambda xp, x: xp.where(x > 0, x, 1), 0),
        (lambda xp, x: bool(x.any()) and int(x[0]) + float(x[1]) + x[2].item(), 4),
        (lambda xp, x: x[x > 0], 1),
        (lambda xp, x: x.compress(x > 0)[xp.flatnonzero(x) - 1], 2),
        (lambda xp, x: xp.unique(x, return_index=True), 2),
        (lambda xp, x: xp.bincount(x), 2),
        (lambda xp, x: x.repeat(x), 2),
    ],
)
def test_the_waits_inside_cupy_are_counted(use, waits):
    assert Traffic(QUICK, partial(use, QUICK.xp, QUICK.asarray([0, 2, 1]))).counts["down"] == waits


def study_of(n_networks, **options):
    networks = {seed: links_of(60, seed) for seed in range(n_networks)}
    return lambda graph, pairs: gl.study(networks, indexes="RA,LP,PA", repeats=2, device=QUICK, **options)


BATCHED = {
    "repeats": lambda n: task(gl.evaluate, repeats=n),
    "repeats of all negatives": lambda n: task(gl.evaluate, "RA", metrics="precision", repeats=n),
    "repeats of forests": lambda n: task(gl.evaluate, "RA,LP", classifier="batched-forest", repeats=n),
    "repeats of capability": lambda n: task(gl.capability, repeats=n),
    "repeats of robustness": lambda n: task(gl.robustness, "RA,LP", repeats=n),
    "networks": study_of,
    "networks with forests": partial(study_of, classifier="batched-forest"),
    "networks with noise": partial(study_of, task="robustness"),
}


@pytest.mark.parametrize("name", BATCHED)
def test_repeats_and_networks_share_launches_and_waits(name):
    """More work may take other kernels, but not one more call for every second item."""
    few, many = (traffic(BATCHED[name](n), 100) for n in (2, 50))
    for what in ("down", "up", "launches"):
        assert many.counts[what] <= few.counts[what] + 24, f"count of {what}:\n{many}"


def test_levels_of_noise_share_their_scoring_and_indexes_their_forests():
    traffic(task(gl.robustness, "RA,LP", repeats=2), 100, rehearsed=False)
    assert QUICK.launches.count("rank_metrics") == 1
    traffic(task(gl.evaluate, classifier="batched-forest", repeats=2), 100, rehearsed=False)
    assert QUICK.launches.count("forest_votes") == 1


def test_joined_work_gives_what_separate_work_does(device, tune):
    def results(device):
        graph, indexes = gl.Graph(links_of(30), device=device), "RA,CN>PA,MFI,PA"
        noisy = gl.robustness(graph, indexes, levels=[0.1, 0.3], repeats=2)
        return noisy.runs, gl.evaluate(graph, indexes, classifier="batched-forest", repeats=2).runs

    joined = results(device)
    tune(get_device("cpu"), "general", joined_items=1)
    for together, alone in zip(joined, results("cpu"), strict=True):
        assert together.equals(alone)


def test_a_long_table_of_degrees_is_uploaded_once_for_its_graph(monkeypatch):
    monkeypatch.setattr(nodes, "LONGEST_SHARED_TABLE", 4)
    graph, pairs = gl.Graph(nx.star_graph(200), device=QUICK), [(0, 1), (1, 2)]
    first, again = (Traffic(QUICK, partial(gl.score, graph, pairs, "RA,HEI")) for _ in range(2))
    assert first.large("up") == {"counts.nodes": 2 * 8 * 201} and not again.large("up")
    assert gl.score(graph, pairs, "RA,HEI").to_numpy()[:, 2:].tolist() == [[0, 199**0.02], [1 / 200, 0]]


# What does cross, and no more.


def test_a_pandas_result_crosses_once():
    graph, pairs = gl.Graph(links_of(400), device=QUICK), links_of(400, seed=1)
    scored = Traffic(QUICK, partial(gl.score, graph, pairs, "CN,Jaccard"))
    assert sum(scored.large("up").values()) <= pairs.nbytes
    assert sum(scored.large("down").values()) == 4 * 8 * len(pairs)


def test_elimination_takes_the_graph_to_the_host_once(tune):
    tune(QUICK, "solvers", dense_flops_per_second=1e9, sparse_reads_per_second=1e8)
    solved = traffic(scoring("MFI,RWR"), 400)
    assert solved.large("down")["solvers.elimination"] == 4 * (2 * len(links_of(400)) + 401)
    assert {*solved.large("down"), *solved.large("up")} == {
        "solvers.elimination",
        "solvers.direct",
    }


def test_only_training_examples_go_to_a_learner_on_the_host():
    forests = traffic(task(gl.evaluate, "LP", classifier="random-forest", repeats=1), 3000, rehearsed=False)
    assert {*forests.large("down")} == {"models.library_trees"}
    models = []
    fitted = traffic(lambda graph, _: models.append(gl.fit(graph)), 40, rehearsed=False)
    assert {*fitted.large("down")} == {
        f"models.stacked.{module}" for module in ("boosting", "examples", "fitting", "learners", "validation")
    }
    for job in (scoring(models[0]), task(gl.predict, models[0], top=5)):
        job(gl.Graph(links_of(300), device=QUICK), [(0, 5)])  # This uploads the tables that graphs share.
        models[0].drop_caches()
        used = traffic(job, 300, rehearsed=False)
        assert not used.large("down") and {*used.large("up")} == {"models.stacked.stack"}
