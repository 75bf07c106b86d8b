import itertools

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from tests.support.slow_metrics import slow_metric

METRICS = ["auc", "precision", "precision@1", "precision@2", "auc_mroc", "average_precision", "hits@2", "mrr"]


def test_six_equal_scores_in_any_order():
    for labels in np.eye(6):
        assert gl.metrics.auc([0.3] * 6, labels) == 0.5
        assert gl.metrics.precision([0.3] * 6, labels, k=1) == pytest.approx(1 / 6)
        assert gl.metrics.hits([0.3] * 6, labels, 2) == pytest.approx(1 / 3)
        assert gl.metrics.mrr([0.3] * 6, labels) == pytest.approx(49 / 120)


def test_rounding_does_not_split_a_tie():
    sums = [1 / 2 + 1 / 3 + 1 / 6, 1 / 2 + 1 / 2]
    assert gl.metrics.auc(sums, [1, 0]) == gl.metrics.auc(sums, [0, 1]) == 0.5
    assert gl.metrics.measure(sums, [0, 1], tolerance=0) == 1


def test_infinite_scores_rank():
    assert gl.metrics.auc([np.inf, 1, -np.inf, -np.inf, np.inf], [1, 1, 1, 0, 0]) == 0.5


def test_agrees_with_scikit_learn_without_ties():
    reference = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    labels = rng.random(20_000) < 0.3
    scores = pd.Series(rng.normal(size=20_000) + labels)
    assert gl.metrics.auc(scores, labels) == pytest.approx(reference.roc_auc_score(labels, scores), abs=1e-12)
    expected = reference.average_precision_score(labels, scores)
    assert gl.metrics.average_precision(scores, labels) == pytest.approx(expected, abs=1e-12)


def test_mroc_has_its_worked_values():
    """With three negatives, passing the first moves the curve to x = ln 2/ln 4 = 1/2."""
    assert gl.metrics.auc_mroc([4, 3, 2, 1], [0, 1, 0, 0]) == pytest.approx(1 / 2, abs=1e-12)
    # With three positives too, the height is ln(1 + TP)/ln 4: TP is 1 up to x = 1/2, and 2 from there on.
    area = (np.log(2) + np.log(3)) / np.log(4) / 2
    assert gl.metrics.auc_mroc([6, 5, 4, 3, 2, 1], [1, 0, 1, 0, 0, 1]) == pytest.approx(area, abs=1e-12)


def test_mroc_equals_its_authors_code(shared):
    for row in pd.read_csv(shared / "reference" / "mroc.csv").itertuples():
        scores, labels = (np.array(text.split(), dtype=float) for text in (row.scores, row.labels))
        assert gl.metrics.auc(scores, labels) == pytest.approx(row.auc, abs=1e-12)
        assert gl.metrics.auc_mroc(scores, labels) == pytest.approx(row.auc_mroc, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "error"), [("auc_mroc", 1e-7), ("average_precision", 1e-12), ("mrr", 1e-12)]
)
def test_very_long_ties(name, error):
    scores = [2] * 5 + [1] * 9000 + [0] * 50_000
    labels = [1, 1, 0, 0, 0] + [1] * 4 + [0] * 8996 + [1] * 9 + [0] * 49_991
    assert gl.metrics.measure(scores, labels, name) == pytest.approx(
        slow_metric(name, scores, labels), abs=error
    )


def test_no_ranking_beats_a_bound_and_the_ideal_ones_meet_them():
    rng = np.random.default_rng(3)
    for _ in range(150):
        n1, n2 = rng.integers(1, rng.choice([4, 25]), 2).tolist()
        labels = np.arange(n1 + n2) < n1
        holds = rng.random(n1 + n2) < np.where(labels, *rng.random(2))
        p1, p2 = holds[labels].mean(), holds[~labels].mean()
        index = holds * rng.integers(1, rng.choice([3, 50]), n1 + n2)
        mapped = rng.integers(0, rng.choice([3, 50]), 50)[index]
        for name in METRICS:
            bounds = gl.metrics.bounds(p1, p2, name, n_positives=n1, n_negatives=n2)
            worst, best, best_mapped = (holds * np.where(labels, 2, other) for other in (3, 1, -1))
            met = [slow_metric(name, scores, labels) for scores in (worst, best, best_mapped)]
            assert list(bounds.values()) == pytest.approx(met[name == "average_precision" :], abs=1e-12)
            value = gl.metrics.measure(index, labels, name)
            assert bounds.get("lower", 0) - 1e-12 <= value <= bounds["upper"] + 1e-12
            assert gl.metrics.measure(mapped, labels, name) <= bounds["upper_supervised"] + 1e-12


def test_bounds_equal_the_closed_forms_of_ran_et_al():
    n1, n2 = 20, 40
    for p1, p2 in itertools.product([0, 0.25, 0.6, 1], [0, 0.1, 0.75]):
        equations = [
            0.5 + (p1 - p2 - p1 * p2) / 2,
            0.5 + (p1 - p2 + p1 * p2) / 2,
            0.5 + (p1 + p2 - p1 * p2) / 2,
        ]
        assert list(gl.metrics.bounds(p1, p2).values()) == pytest.approx(equations, abs=1e-12)
        h1, h2 = n1 * p1, n2 * p2
        rate = (n1 - h1) / (n1 - h1 + n2 - h2)
        for k in (1, 8, 20, 35, 60):
            s23 = 1 if h1 >= k else h1 / k if k <= h1 + h2 else (h1 + rate * (k - h1 - h2)) / k
            s24 = 1 if h1 >= k else (h1 + rate * (k - h1)) / k if k <= n1 + n2 - h2 else n1 / k
            bounds = gl.metrics.bounds(p1, p2, f"precision@{k}", n_positives=n1, n_negatives=n2)
            assert (bounds["upper"], bounds["upper_supervised"]) == pytest.approx((s23, s24), abs=1e-12)


def test_judge_takes_the_lowest_score_as_lacking_the_feature():
    row = gl.metrics.judge(np.array([3, 1, 0, 2, 0, 0]) + 0.5, [1, 1, 1, 0, 0, 0], ["AUC", "hits@1"])
    assert (row["p1"], row["p2"]) == pytest.approx((2 / 3, 1 / 3))
    assert (row["auc_lower"], row["auc"], row["auc_upper"]) == pytest.approx((5 / 9, 6 / 9, 7 / 9))
    assert (row["hits@1"], row["hits@1_upper"]) == pytest.approx((1 / 3, 2 / 3))


@pytest.mark.parametrize(
    ("scores", "labels", "metric", "cause"),
    [
        ([1, 2], [1, 0], "precision@3", "beyond the list"),
        ([1, 2], [1, 1], "auc", "one positive and one negative"),
        ([], [], "auc", "one positive and one negative"),
        ([1, np.nan], [1, 0], "auc", "NaN"),
        ([1, 0], [0.3, 0.9], "auc", "labels must be"),
        ([1, 2, 3], [1, 0], "auc", "one label for each score"),
        (["a", "b"], [1, 0], "auc", "numbers"),
        ([1, 2], [1, 0], "f1", "unknown metric"),
        ([1, 2], [1, 0], "hits", "needs a K"),
        ([1, 2], [1, 0], "precision@0", "needs a K"),
        ([1, 2], [1, 0], "mrr@5", "takes no"),
    ],
)
def test_bad_input(scores, labels, metric, cause):
    with pytest.raises(gl.InputError, match=cause):
        gl.metrics.measure(scores, labels, metric)
