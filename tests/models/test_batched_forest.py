"""The forest kernels, against scikit-learn's trees grown on the very same bootstrap samples."""

import numpy as np
import pytest
from scipy.stats import norm, poisson
from sklearn.tree import DecisionTreeClassifier

from gpulink.evaluation.random import random_bits, streams
from gpulink.models.batched_forest import forest_answers
from gpulink.models.training import Training


def segments(seed, sizes=(90, 1, 0, 14, 2)):
    """Scores with many zeros, repeated values and single ones, and noisy labels."""
    rng = np.random.default_rng(seed)
    n = sum(sizes)
    scores = rng.choice([0, 1, 2], n, p=[0.45, 0.25, 0.3]) * np.ones(n)
    scores[scores == 2] = rng.integers(2, 200, (scores == 2).sum())
    return scores, rng.random(n) < 0.3 + 0.4 * (scores > 0), np.cumsum([0, *sizes])


def training_on(device, scores, labels, start):
    keys = streams(0, repeats=len(start) - 1)
    return Training.from_scores(device, device.asarray(scores), device.asarray(labels), start, keys, 1e-12)


def drawn(rows, chance):
    level = (chance + 0.5) / 256
    return np.where(rows > 32, rows + np.sqrt(rows) * norm.ppf(level), poisson.ppf(level, rows))


def slow_forest(scores, labels, stream, n_trees, depth):
    """The mean vote at each distinct score, highest first."""
    values = np.unique(scores)[::-1]
    rows = np.array([[np.sum(labels[scores == value] == side) for value in values] for side in (True, False)])
    bits = random_bits(random_bits(stream, np.arange(len(values))), np.arange(n_trees)[:, None, None])
    votes = []
    for weights in drawn(rows, np.concatenate([bits % 256, bits // 256 % 256], axis=1)):
        if (kept := weights.reshape(-1) > 0).any():
            x, y = np.tile(values, 2)[kept, None], np.repeat([1, 0], len(values))[kept]
            tree = DecisionTreeClassifier(max_depth=depth).fit(x, y, weights.reshape(-1)[kept])
            votes.append(tree.predict_proba(values[:, None]) @ tree.classes_)
    return np.mean(votes, axis=0)


def test_groups_count_the_labels_at_each_value(device):
    scores, labels, start = segments(0)
    training = training_on(device, scores, labels, start)
    found = np.stack(
        [device.to_host(column) for column in (training.value, training.positives, training.negatives)], 1
    )
    for segment in range(len(start) - 1):
        x, y = (column[start[segment] : start[segment + 1]] for column in (scores, labels))
        expected = [[value, y[x == value].sum(), (~y)[x == value].sum()] for value in np.unique(x)[::-1]]
        assert found[training.start[segment] : training.start[segment + 1]].tolist() == expected


@pytest.mark.parametrize("depth", [None, 1, 3])
def test_answers_equal_scikit_learns_trees(device, depth):
    # Under a limit, equally good splits of a few rows give different trees, so those cases use many rows.
    scores, labels, start = segments(1) if depth is None else segments(2, sizes=(6000, 0, 4000))
    scores = scores if depth is None else np.ceil(scores / 12)
    trees = np.array([70, 20, 5, 64, 9] if depth is None else [66, 3, 7])
    training = training_on(device, scores, labels, start)
    answer = device.to_host(forest_answers(training, trees, depth and np.full(len(trees), depth)))
    for segment in np.flatnonzero(np.diff(start)):
        rows = slice(start[segment], start[segment + 1])
        expected = slow_forest(scores[rows], labels[rows], training.streams[segment], trees[segment], depth)
        found = answer[training.start[segment] : training.start[segment + 1]]
        np.testing.assert_allclose(found, expected, atol=1e-6, equal_nan=False)


def test_a_limit_that_is_never_met_changes_nothing(device):
    training, trees = training_on(device, *segments(3, sizes=(40, 0, 9))), np.array([30, 10, 50])
    device.memory_budget = 1000
    limited = forest_answers(training, trees, np.full(3, 1000))
    assert device.to_host(limited).tolist() == device.to_host(forest_answers(training, trees)).tolist()


def test_a_score_takes_the_answer_of_the_nearest_value_in_its_segment(device):
    scores, labels, start = segments(4)
    training = training_on(device, scores, labels, start)
    test_start = np.cumsum([0, 600, 0, 3, 500, 7])
    test = np.random.default_rng(5).integers(-10, 420, test_start[-1]) / 2
    mapped = device.to_host(training.look_up(training.value, device.asarray(test), test_start))
    for segment in range(5):
        values = np.unique(scores[start[segment] : start[segment + 1]])
        rows = slice(test_start[segment], test_start[segment + 1])
        expected = [values[np.argmin(abs(values - x))] if values.size else 0.5 for x in test[rows]]
        assert mapped[rows].tolist() == expected
