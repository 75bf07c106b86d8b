"""Long segments are cut into pieces, so that one repeat fills a device. No result may depend on that."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.device import get_device
from gpulink.device.segments import Pieces, starts
from gpulink.device.tuning import GPU_TUNING
from gpulink.evaluation import random
from gpulink.evaluation.metrics import Ranked, parse_metrics
from gpulink.evaluation.noise import Copies, missing
from gpulink.evaluation.noise_levels import NoiseLevels
from gpulink.evaluation.split import hide_links
from tests.support.graphs import FAMILIES, batch_of

H100_MULTIPROCESSORS = 132
METRICS = ["auc", "auc_mroc", "average_precision", "ndcg"]


@pytest.fixture
def whole_and_cut(device, tune):
    """Return a function that gives the arrays of `work()` with whole segments, and with tiny pieces."""

    def both(work, pieces):
        whole = [device.to_host(array) for array in work()]
        tune(device, "general", least_piece=2, pieces_per_thread=-(-pieces // device.threads))
        return whole, [device.to_host(array) for array in work()]

    return both


@pytest.mark.parametrize("by_arrays", [False, True])
def test_splits_and_noise_do_not_depend_on_the_pieces(device, tune, whole_and_cut, by_arrays):
    tune(device, "general", forest_by_arrays=by_arrays)
    graphs = FAMILIES["isolated"], nx.barabasi_albert_graph(90, 3, seed=1), FAMILIES["disconnected"]
    networks, network_of = batch_of(device, *graphs), np.array([1, 0, 2, 1])
    streams = random.streams(0, "", 4)

    def work():
        graph, hidden = hide_links(
            networks, network_of, streams, np.zeros(4, int), np.array([50, 3, 4, 9]), True
        )
        wanted = np.array([[5, 1, 0, 2], [190, 9, 3, 70]])
        changes = missing(Copies(graph, networks, network_of, streams), wanted[-1])
        noisy = NoiseLevels(graph, changes, wanted).at(np.array([2, 2, 0, 1]))
        return *graph.pattern[:2], hidden.a, hidden.b, changes.removed.a, *noisy.pattern[:2]

    np.testing.assert_equal(*whole_and_cut(work, pieces=12))


@pytest.mark.parametrize("n_negatives", [300, 9000], ids=["shared counts", "own counts"])
def test_rankings_do_not_depend_on_the_pieces(device, whole_and_cut, monkeypatch, n_negatives):
    monkeypatch.setattr("gpulink.evaluation.tie_groups.LOWEST_COUNTS", 16)
    rng, start, negative_start = np.random.default_rng(0), starts([1, 120, 7]), starts([2, n_negatives, 5])
    positives, negatives = (
        device.asarray(
            np.stack([rng.normal(size=n), rng.integers(0, 6, n) * (1 + rng.uniform(-4e-13, 4e-13, n))])
        )
        for n in (start[-1], negative_start[-1])
    )

    def work():
        ranked = Ranked(device, positives, start)
        ranked.add_negatives(negatives, negative_start)
        values = ranked.measure(parse_metrics(METRICS))
        return values, ranked.positives_above_zero, ranked.negatives_above_zero

    np.testing.assert_equal(*whole_and_cut(work, pieces=12))


def test_only_a_few_long_segments_are_cut(monkeypatch):
    device = as_an_h100(monkeypatch)
    assert Pieces(device, starts([10**7])).per_segment == 8 * H100_MULTIPROCESSORS
    assert Pieces(device, starts([10**7] + [50] * 99)).per_segment > H100_MULTIPROCESSORS
    assert not Pieces(device, starts([10**6] * 50), n_rows=22).are_cut
    assert not Pieces(device, starts([5000] * 3)).are_cut


def test_one_repeat_of_a_large_graph_has_a_task_for_each_multiprocessor(monkeypatch):
    node = np.arange(1_200_000) // 8
    graph = gl.Graph(np.stack([node, node + 1 + np.arange(node.size) % 8], axis=1), device="cpu")
    device, fewest = as_an_h100(monkeypatch), {}

    def counted(kernel, arguments, shape, tasks, *rest, run=device._run):
        # One team adds a ranking's terms in their order, and a bound's ranking has only two groups.
        if kernel.name != "rank_metrics" or arguments["values"] is None:
            fewest[kernel.name] = min(tasks, fewest.get(kernel.name, tasks))
        return run(kernel, arguments, shape, tasks, *rest)

    monkeypatch.setattr(device, "_run", counted)
    gl.robustness(graph, "PA", noise="missing", levels=0.1, hidden=0.5, repeats=1)
    splitting = {"removal_order", "forest_last", "copy_without_links", "select_noise_level"}
    assert fewest.keys() >= splitting | {"sort_pieces", "tie_groups", "place_in_groups", "rank_metrics"}
    assert {name: tasks for name, tasks in fewest.items() if tasks < H100_MULTIPROCESSORS} == {}


def as_an_h100(monkeypatch):
    """Return the CPU, which then plans the tasks of splits and rankings as that card would."""
    device = get_device("cpu")
    monkeypatch.setattr(device, "tuning", replace(device.tuning, general=GPU_TUNING.general))
    monkeypatch.setattr(type(device), "threads", H100_MULTIPROCESSORS)
    monkeypatch.setattr(device, "_resident_teams", lambda kernel, shape: 1)
    return device
