import itertools

import numpy as np
import pytest

from gpulink.device.segments import starts
from gpulink.evaluation.metrics import Ranked, parse_metrics, segmented
from gpulink.evaluation.tie_groups import SubRanking, TieGroups
from gpulink.indexes.ties import band, tied
from tests.support.slow_metrics import slow_metric

METRICS = ["auc", "precision", "precision@2", "auc_mroc", "average_precision", "hits@3", "mrr"]


@pytest.fixture(params=["warps", "blocks"])
def teams(request, device, tune):
    if request.param == "blocks":
        tune(device, "general", block_from_segment_length=1)


def test_the_tie_rule():
    assert 1 / 2 + 1 / 3 + 1 / 6 != 1
    assert tied(1 / 2 + 1 / 3 + 1 / 6, 1.0) and tied(-1.0, -1 - 1e-13) and tied(0.0, -0.0)
    assert not tied(1.0, 1 + 1e-11) and not tied(0.0, 1e-300)
    low, high = band(np.array([-5.0, 0.0, 5.0]))
    assert np.allclose(high - low, [1e-11, 0, 1e-11], rtol=1e-3, atol=0)


def test_groups_are_the_distinct_scores(device, teams):
    rng = np.random.default_rng(0)
    start = 3 + starts([0, 1, 2, 31, 32, 33, 64, 65, 200, 5])
    exact = np.stack([rng.integers(-3, 4, start[-1]), rng.permutation(start[-1]), np.zeros(start[-1])])
    groups = TieGroups(device, device.asarray(exact * (1 + rng.uniform(-4e-13, 4e-13, exact.shape))), start)
    high, low, through, n_groups = map(
        device.to_host, (groups.high, groups.low, groups.through, groups.n_groups)
    )
    for row, segment in itertools.product(range(3), range(len(start) - 1)):
        values, counts = np.unique(-exact[row, start[segment] : start[segment + 1]], return_counts=True)
        at = start[segment] - 3 + np.arange(n_groups[row, segment])
        assert through[row, at].tolist() == np.cumsum(counts).tolist()
        assert np.allclose(high[row, at], -values) and np.allclose(low[row, at], -values)
        assert (high[row, at] >= low[row, at]).all()


def test_metrics_equal_their_definitions_however_negatives_arrive(device, teams):
    rng = np.random.default_rng(1)
    n_positives, n_negatives = [1, 2, 40, 90, 7], [1, 150, 3, 90, 60]
    start, negative_start = starts(n_positives), starts(n_negatives)
    exact = [
        np.stack([rng.integers(-2, 3, n), rng.integers(0, 300, n), rng.poisson(0.3, n)]) for n in (140, 304)
    ]
    positives, negatives = (device.asarray(x * (1 + rng.uniform(-4e-13, 4e-13, x.shape))) for x in exact)
    values = device.to_host(segmented(device, METRICS, positives, start, negatives, negative_start))
    for row, segment in itertools.product(range(3), range(5)):
        scores = [*exact[0][row, start[segment] : start[segment + 1]]]
        scores += [*exact[1][row, negative_start[segment] : negative_start[segment + 1]]]
        labels = [1] * n_positives[segment] + [0] * n_negatives[segment]
        expected = [slow_metric(name, scores, labels) for name in METRICS]
        assert values[:, row, segment] == pytest.approx(expected, abs=1e-12)

    ranked = Ranked(device, positives, start)
    for begin in (200, 0, 100, 300):
        ranked.add_negatives(negatives, np.clip(negative_start, begin, begin + 100))
    assert np.array_equal(device.to_host(ranked.measure(parse_metrics(METRICS))), values)


def test_a_long_segment_is_counted_in_parts(device, tune):
    tune(device, "general", least_piece=100, pieces_per_thread=4)
    scores = np.random.default_rng(3).integers(0, 8, 1001)
    ranked = Ranked(device, device.asarray([5.0, 0.0, 2.0]), np.array([0, 3]))
    ranked.add_negatives(device.asarray(scores), np.array([0, 1001]))
    expected = slow_metric("auc", [5, 0, 2, *scores], np.arange(1004) < 3)
    assert device.to_host(ranked.measure(parse_metrics("auc"))).item() == pytest.approx(expected, abs=1e-12)
    assert device.to_host(ranked.negatives_above_zero).item() == np.count_nonzero(scores)


def test_a_sub_ranking_orders_as_tuples_do(device):
    rng = np.random.default_rng(2)
    exact = rng.integers(0, 3, (3, 120))
    keys = [device.asarray(key * (1 + rng.uniform(-4e-13, 4e-13, 120))) for key in exact]
    start, negative_start = np.array([0, 4, 40]), np.array([40, 80, 120])
    joint = SubRanking(device, keys, start, [1e-12] * 3)
    scores = joint.score(keys, start), start, joint.score(keys, negative_start), negative_start
    values = device.to_host(segmented(device, METRICS, *scores, tolerance=0))
    for segment in range(2):
        at = np.r_[start[segment] : start[segment + 1], negative_start[segment] : negative_start[segment + 1]]
        expected = [slow_metric(name, map(tuple, exact.T[at].tolist()), at < 40) for name in METRICS]
        assert values[:, 0, segment] == pytest.approx(expected, abs=1e-12)


def test_lists_of_every_length_are_sorted_into_their_distinct_scores(real_device):
    lengths = [*range(1, 140), 511, 513, 1023, 1024, 1025, 1026, 2500, 5000]
    start = np.cumsum([0, *lengths])
    scores = np.random.default_rng(0).integers(-2000, 2000, start[-1]).astype(float)
    scores[::97], scores[1::97] = np.inf, -np.inf
    groups = TieGroups(real_device, real_device.asarray(scores), start)
    high, through = (real_device.to_host(array)[0] for array in (groups.high, groups.through))
    for first, stop in itertools.pairwise(start):
        distinct, counts = np.unique(scores[first:stop], return_counts=True)
        np.testing.assert_array_equal(high[first : first + distinct.size], distinct[::-1])
        np.testing.assert_array_equal(through[first : first + distinct.size], np.cumsum(counts[::-1]))
