import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from gpulink.device import get_device
from gpulink.errors import InputError
from gpulink.evaluation.random import streams
from gpulink.models import library_trees
from gpulink.models.mapping import CLASSIFIERS, Mapping

EVERY_KIND = [*CLASSIFIERS, KNeighborsClassifier(1)]


def mapped(device, classifier, scores, labels, test, tune=False, start=None, test_start=None, keys=None):
    start = np.array([0, len(scores)]) if start is None else start
    keys = streams(0, repeats=len(start) - 1) if keys is None else keys
    fitted = Mapping(classifier, device, tune).fit(
        device.asarray(scores), device.asarray(labels), start, keys
    )
    test_start = np.array([0, len(test)]) if test_start is None else test_start
    return device.to_host(fitted.apply(device.asarray(test, np.float64), test_start))


def humped(seed, n, zeros=0.5, levels=12):
    """Links are likeliest at middling scores and least likely at high ones."""
    rng = np.random.default_rng(seed)
    scores = rng.integers(1, levels + 1, n) / levels * (rng.random(n) > zeros)
    return scores, rng.random(n) < np.select([scores == 0, scores <= 0.5], [0.5, 0.85], 0.15)


@pytest.mark.parametrize("classifier", [*CLASSIFIERS, RandomForestClassifier(10)], ids=str)
def test_zeros_land_between_the_good_and_the_bad_scores(device, classifier):
    good, zero, bad = mapped(device, classifier, *humped(0, 600), [0.25, 0, 0.9])
    assert good > zero > bad


@pytest.mark.parametrize(
    ("name", "kind"), [("gradient-boosting", GradientBoostingClassifier), ("adaboost", AdaBoostClassifier)]
)
def test_boosting_on_groups_equals_boosting_on_rows(name, kind):
    scores, labels = humped(1, 900, levels=90)
    labels[scores > 0.6] = False  # a long run of one label
    expected = kind().fit(scores[:, None], labels).predict_proba(scores[:, None])[:, 1]
    np.testing.assert_allclose(mapped(get_device("cpu"), name, scores, labels, scores), expected, atol=1e-9)


@pytest.mark.parametrize("classifier", ["random-forest", "batched-forest"])
def test_forests_match_a_plain_one_among_many_zeros(real_device, classifier):
    (scores, labels), (test, truth) = humped(2, 20_000, 0.97, 150), humped(3, 100_000, 0.97, 150)
    plain = RandomForestClassifier(40, random_state=0).fit(scores[:, None], labels)
    expected, found = (
        plain.predict_proba(test[:, None])[:, 1],
        mapped(real_device, classifier, scores, labels, test),
    )
    holds = test > 0
    assert roc_auc_score(truth[holds], found[holds]) == pytest.approx(
        roc_auc_score(truth[holds], expected[holds]), abs=0.02
    )
    assert found[~holds][0] == pytest.approx(labels[scores == 0].mean(), abs=0.02)


@pytest.mark.gpu
def test_cuml_runs_the_forest_where_it_is_installed(monkeypatch):
    pytest.importorskip("cuml")
    device = get_device("cuda")
    scores, labels = humped(2, 200_000, 0.99)
    assert Mapping("random-forest", device).settings["learner"] == "cuml"
    crossed, to_host = [], device.to_host
    monkeypatch.setattr(device, "to_host", lambda array: crossed.append(array.size) or to_host(array))
    good, zero, bad = mapped(device, "random-forest", scores, labels, [0.25, 0, 0.9])
    assert (good, zero, bad) == pytest.approx((0.85, 0.5, 0.15), abs=0.12)
    assert max(crossed) <= 3


def test_thinning_keeps_each_values_share_and_leaves_rare_values_alone():
    counts = np.array([[3, 0], [1, 2], [40, 99_960]])
    rows, weights = library_trees.thinned(np, counts)
    assert rows.tolist() == [[3, 0], [1, 2], [1, 256]]
    np.testing.assert_allclose(rows * weights, [[3, 0], [1, 2], [256 * 0.0004, 256 * 0.9996]])


@pytest.mark.parametrize("classifier", EVERY_KIND, ids=str)
def test_rounding_errors_change_no_mapped_score(device, classifier):
    rng = np.random.default_rng(4)
    scores, labels = rng.integers(0, 12, 40) / 3, rng.random(40) < 0.5
    test = np.repeat(np.arange(24) / 6, 3)  # every other value lies on a threshold

    def jittered(values):
        return values * (1 + rng.integers(-2, 3, len(values)) * 2.0**-52)

    found = mapped(device, classifier, jittered(scores), labels, jittered(test))
    assert (found[::3] == found[1::3]).all()
    if Mapping(classifier, device).settings["learner"] != "cuml":
        assert found.tolist() == mapped(get_device("cpu"), classifier, scores, labels, test).tolist()


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_tiny_scores_are_told_apart(classifier):
    scores = np.repeat([0, 1e-11, 2e-11], 20)
    low, high, low_again = mapped(get_device("cpu"), classifier, scores, scores == 1e-11, scores[::20])
    assert high > max(low, low_again)


@pytest.mark.parametrize("classifier", EVERY_KIND, ids=str)
def test_nothing_to_learn_gives_a_constant(device, classifier):
    scores, labels = np.array([1.0, 2, 0, 0, 1, 1, 2, 2]), np.array([1, 1, 1, 0, 1, 0, 1, 0], dtype=bool)
    start = np.array([0, 2, 2, 4, 8])
    found = mapped(device, classifier, scores, labels, [0, 3] * 4, start=start, test_start=np.arange(5) * 2)
    assert np.isfinite(found).all()
    assert (found[0:6:2] == found[1:6:2]).all()


@pytest.mark.parametrize("tune", [False, True])
def test_a_segment_does_not_depend_on_its_batch(real_device, tune):
    (scores, labels), start, keys = (
        humped(5, 300, levels=60),
        np.array([0, 101, 230, 300]),
        streams(0, repeats=3),
    )
    together = mapped(real_device, "batched-forest", scores, labels, scores, tune, start, start, keys)
    rows = slice(101, 230)
    alone = mapped(
        get_device("cpu"), "batched-forest", scores[rows], labels[rows], scores[rows], tune, keys=keys[1:2]
    )
    assert together[rows].tolist() == alone.tolist()


def test_tuning_prunes_a_forest_that_would_learn_noise(real_device):
    (scores, labels), (test, truth) = humped(6, 1500, 0, 10**6), humped(7, 5000, 0, 10**6)
    plain, tuned = (
        mapped(real_device, "batched-forest", scores, labels, test, tune) for tune in (False, True)
    )
    assert roc_auc_score(truth, tuned) > roc_auc_score(truth, plain) + 0.01


def test_tuning_takes_the_setting_that_cross_validates_best(monkeypatch):
    def only_one_setting_learns(name, training, settings):
        share = training.positives / (training.positives + training.negatives)
        tried.append(settings[0])
        return share if settings == [{"n_estimators": 150, "learning_rate": 0.6}] else 1 - share

    tried = []
    monkeypatch.setattr("gpulink.models.mapping.library_answers", only_one_setting_learns)
    mapped(get_device("cpu"), "adaboost", *humped(8, 300), [0.0], tune=True)
    assert {tuple(s.values()) for s in tried} == {
        (n, r) for n in (50, 100, 150) for r in (0.2, 0.4, 0.6, 0.8)
    }
    assert tried[-1] == {"n_estimators": 150, "learning_rate": 0.6}


def test_an_estimator_sees_the_scores_themselves_and_stays_unfitted(device):
    (scores, labels), test, estimator = humped(9, 200), np.linspace(0, 1, 50), LogisticRegression()
    expected = LogisticRegression().fit(scores[:, None], labels).predict_proba(test[:, None])[:, 1]
    np.testing.assert_allclose(mapped(device, estimator, scores, labels, test), expected, atol=1e-8)
    assert not hasattr(estimator, "coef_")


class Constant:
    def __init__(self, chances):
        self.chances = chances

    def fit(self, x, y):
        pass

    def predict_proba(self, x):
        return np.tile(self.chances, (len(x), 1))


@pytest.mark.parametrize("chances", [[0.5], [0.5, np.nan]])
def test_bad_probabilities_are_refused(chances):
    with pytest.raises(InputError, match="two finite numbers"):
        mapped(get_device("cpu"), Constant(chances), *humped(0, 30), [1.0])


def test_settings_name_the_learner_and_tell_estimators_apart():
    def settings(classifier):
        return Mapping(classifier, get_device("cpu")).settings

    assert settings("Random_Forest") == {
        "classifier": "random-forest",
        "learner": "scikit-learn",
        "tune": False,
    }
    assert settings("batched-forest")["learner"] == "gpulink"
    assert settings(Constant([0, 1])) == settings(Constant([0, 1])) != settings(Constant([1, 0]))
    pipelines = [make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression(C=c)) for c in (2, 2, 3)]
    assert settings(pipelines[0]) == settings(pipelines[1]) != settings(pipelines[2])


@pytest.mark.parametrize(
    ("classifier", "tune", "words"),
    [
        ("forest", False, "must be one of"),
        (LogisticRegression, False, "must be one of"),
        (LogisticRegression(), True, "GridSearchCV"),
        ("adaboost", "yes", "True or False"),
    ],
)
def test_bad_options_are_refused(classifier, tune, words):
    with pytest.raises(InputError, match=words):
        Mapping(classifier, get_device("cpu"), tune)
