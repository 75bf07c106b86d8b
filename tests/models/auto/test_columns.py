"""auto with time, direction and weights."""

import json

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.errors import InputError
from gpulink.evaluation.random import streams
from gpulink.evaluation.time_split import split_by_time
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.models import auto_links
from gpulink.models.stacked import cuts
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tiers import TIERS, tiers_to_fit
from tests.support.emulator.quick import QUICK
from tests.support.event_logs import FORMS, event_log, slow_split, timed_graph

pytestmark = pytest.mark.filterwarnings("ignore:.*(not used|repeated)")

LOG = event_log(0)


def drifting(n_events=2200, n_days=220):
    """Return a log in which each person is active for a month, and writes to others who are."""
    random, day = np.random.default_rng(0), np.arange(n_events) * n_days // n_events
    a, b = day // 2 + random.integers(0, 25, (2, n_events))
    return pd.DataFrame({"source": a, "target": b, "time": day})[a != b]


def pairs_in(frame):
    return list(zip(frame.source, frame.target, strict=True))


@pytest.fixture
def few_cuts(quick, monkeypatch):
    monkeypatch.setattr(cuts, "MOST_WINDOWS", 4)
    monkeypatch.setattr(cuts, "LEAST_DRAWS", 200)


@pytest.mark.parametrize("form", FORMS)
def test_windows_hold_the_new_links_and_end_before_the_latest(form):
    graph = timed_graph(LOG, **FORMS[form]).batch
    latest, *earlier = windows = cuts.windows_of(graph)
    assert len(earlier) > 3 and max(window.end for window in earlier) == latest.cut
    for window in windows:
        log = LOG[LOG.time < window.end]
        _, past, test, _ = slow_split(log, cut=window.cut, **FORMS[form])
        assert (window.n_new, window.n_events) == (len(test), len(log) - len(past))
        split = split_by_time(timed_graph(log, **FORMS[form]).batch, cut=window.cut)
        assert window.n_unlinked == count_unlinked(split.whole)[0]


@pytest.mark.parametrize("form", FORMS)
def test_drawn_pairs_stand_for_all_that_stay_unlinked(form, monkeypatch):
    monkeypatch.setattr(cuts, "LEAST_DRAWS", 600)
    graph = timed_graph(event_log(1, 120, 1500), **FORMS[form]).batch
    windows = cuts.windows_of(graph)
    found = cuts.examples_in_time(graph, windows, TIERS[:2], streams(0))
    assert found.linked.sum() == sum(window.n_new for window in windows)
    assert (found.linked & (found.group == cuts.LATEST_GROUP)).sum() == windows[0].n_new
    expected = sum(window.n_unlinked for window in windows)
    assert (1 / found.chance[~found.linked]).sum() == pytest.approx(expected, rel=0.04)


def test_the_learner_of_the_backtest_sees_nothing_of_the_latest_window(few_cuts):
    cut = cuts.windows_of(timed_graph(LOG).batch)[0].cut
    other, late = LOG.copy(), LOG.time >= cut
    other.loc[late, ["source", "weight"]] = np.roll(LOG[late][["source", "weight"]], 1, axis=0)
    other.loc[other.source == other.target] = LOG
    seen = []
    for log in (LOG, other):
        graph = timed_graph(log, directed=True).batch
        found = cuts.examples_in_time(graph, cuts.windows_of(graph), tiers_to_fit(graph), streams(0))
        seen.append(found.take(graph.device, np.flatnonzero(found.group != cuts.LATEST_GROUP)))
    for one, another in zip(*seen, strict=True):
        np.testing.assert_array_equal(one, another)


def test_measures_of_time_and_weight_follow_their_definitions(real_device):
    graph = timed_graph(LOG, real_device, directed=True)
    ids = {name: at for at, name in enumerate(np.unique(LOG.iloc[:, :2]))}
    log, n = LOG.assign(source=LOG.source.map(ids), target=LOG.target.map(ids)), len(ids)
    age = (log.time.to_numpy() > log.time.to_numpy()[:, None]).mean(axis=1)

    def matrix(values):
        sums = np.zeros((n, n))
        np.add.at(sums, (log.source, log.target), values)
        return sums

    recent, slow, weight = matrix((1 + 32 * age) ** -2), matrix((1 + 8 * age) ** -2), matrix(log.weight)
    busy, total = np.sqrt(slow + slow.T), weight + weight.T
    root = np.sqrt(total / np.sort(total[np.triu(total) > 0])[graph.batch.n_links // 2])
    a, b = (ends.astype(np.int32) for ends in np.nonzero((weight == 0) & ~np.eye(n, dtype=bool)))
    expected = {
        "RA of busy links": (busy / busy.sum(axis=0) @ busy)[a, b],
        "shared weight": np.minimum(root[a], root[b]).sum(axis=1),
        "weight of the reverse arc": root[a, b],
        "recent events sent": np.sqrt(recent.sum(axis=1) / len(log)),
        "recent events received": np.sqrt(recent.sum(axis=0) / len(log)),
        "recent activity": np.sqrt((recent + recent.T).sum(axis=0) / len(log)),
        "idle time": np.sqrt([age[(log.source == v) | (log.target == v)].min() for v in range(n)]),
        "age": np.sqrt([age[(log.source == v) | (log.target == v)].max() for v in range(n)]),
        "in-degree": (weight > 0).sum(axis=0),
    }
    device = graph.batch.device
    measured = Measures(graph.batch, device.asarray(a), device.asarray(b), tiers_to_fit(graph.batch))
    for name, values in expected.items():
        found = device.to_host((measured.of_pair | measured.of_node)[name])
        np.testing.assert_allclose(found, values, rtol=1e-5, err_msg=name)


def test_a_forecast_finds_later_links_and_knows_how_many(monkeypatch):
    monkeypatch.setattr(cuts, "MOST_WINDOWS", 4)
    _, past, test, _ = slow_split(drifting(), cut=200)
    found = gl.predict(gl.Graph(past, time="time"), top=3 * len(test))
    hits, facts = np.array([pair in test for pair in pairs_in(found)]), found.attrs["model"]
    assert facts["horizon"]["events"] == (past.time >= int(facts["horizon"]["from"])).sum()
    assert facts["horizon"]["backtest"] and "missing" not in facts
    assert hits.sum() > 0.8 * len(test)
    assert found.score.sum() == pytest.approx(hits.sum(), rel=0.3)
    assert facts["accuracy"]["auto"]["precision"] == pytest.approx(hits[: len(test)].mean(), abs=0.15)
    assert facts["accuracy"]["auto"]["precision"] > 3 * facts["accuracy"]["RA"]["precision"]


@pytest.mark.parametrize("most_pairs", [0, 10**6])
def test_arcs_are_listed_the_right_way_round(most_pairs, quick, monkeypatch):
    monkeypatch.setattr(auto_links, "MOST_PAIRS_SCORED", most_pairs)
    monkeypatch.setattr("gpulink.models.stacked.examples.MOST_POSITIVES", 400)
    random = np.random.default_rng(0)
    # Only the multiples of 5 regulate, and only the others are regulated.
    arcs = [(a, b) for a in range(0, 60, 5) for b in range(60) if b % 5 and random.random() < 0.4]
    found = gl.predict(gl.Graph(arcs, directed=True), top=50)
    assert ((found.source % 5 == 0) & (found.target % 5 > 0)).all()
    assert (found.source < found.target).any() and (found.source > found.target).any()
    assert not set(arcs) & set(pairs_in(found))


def test_units_and_the_order_of_rows_change_no_score(real_device, few_cuts):
    expected = gl.predict(timed_graph(LOG, directed=True))
    other = LOG.assign(time=LOG.time**3 - 7, weight=LOG.weight * 2.0**600).sample(frac=1, random_state=0)
    found = gl.predict(timed_graph(other, real_device, directed=True))
    pd.testing.assert_frame_equal(found, expected)


def test_a_gpus_arithmetic_changes_no_score(few_cuts):
    expected, found = (gl.predict(timed_graph(LOG, device, directed=True)) for device in ("cpu", QUICK))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12, atol=0)


@pytest.mark.parametrize("form", FORMS)
def test_candidates_of_a_large_graph_hold_the_best(form, few_cuts, monkeypatch):
    graph = timed_graph(drifting(800, 120).assign(weight=2), **FORMS[form])
    exact = gl.predict(graph, top=10, explain=True)
    monkeypatch.setattr(auto_links, "MOST_PAIRS_SCORED", 0)
    monkeypatch.setattr(auto_links, "OVERALL", (200, 200))
    found = gl.predict(graph, top=10)
    assert found.attrs["candidates"] != "all pairs"
    assert found.score.sum() >= 0.95 * exact.score.sum()


def test_a_saved_model_names_the_columns_that_it_needs(few_cuts, tmp_path):
    columns, path = {"time": "time", "weight": "weight", "directed": True}, tmp_path / "model.json"
    graph = gl.Graph(LOG, **columns)
    gl.fit(graph, classifier="random-forest").save(path)
    model = gl.Model.load(path)
    assert model.summary()["columns"] == ["direction", "weight", "time"]
    pd.testing.assert_frame_equal(gl.predict(graph, model), gl.predict(graph, classifier="random-forest"))
    for left_out in columns:
        with pytest.raises(InputError, match=f"the model needs .*{left_out}="):
            gl.predict(gl.Graph(LOG, **{key: columns[key] for key in columns if key != left_out}), model)
    with pytest.raises(InputError, match="cannot tell an arc from its reverse"):
        gl.predict(graph, gl.fit(LOG.iloc[:, :2]))
    with pytest.warns(UserWarning, match="flattered"):
        gl.evaluate(graph, model, metrics="auc")
    record = json.loads(path.read_text())
    del record["facts"]["horizon"]["span"]
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="damaged"):
        gl.Model.load(path)


def test_two_snapshots_give_a_forecast_but_no_backtest(few_cuts):
    horizon = gl.fit(timed_graph(LOG.assign(time=2023 + (LOG.time > 120)))).summary()["horizon"]
    assert (horizon["from"], horizon["events"], horizon["backtest"]) == (
        "2024",
        (LOG.time > 120).sum(),
        False,
    )


@pytest.mark.parametrize("log", [LOG.assign(time=5), pd.concat([LOG, LOG.assign(time=999)])])
def test_without_new_links_the_times_are_ignored(log, quick):
    with pytest.warns(UserWarning, match="ignores the times"):
        found = gl.predict(gl.Graph(log, time="time"))
    pd.testing.assert_frame_equal(found, gl.predict(log.iloc[:, :2]))
    assert "horizon" not in found.attrs["model"]


def test_the_commands_say_what_a_score_means(few_cuts, tmp_path, capsys):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    read, model = [str(tmp_path / "log.csv"), "--time", "time", "--directed"], str(tmp_path / "model.json")
    for command in (["fit", *read, "-o", model], ["predict", *read, "--model", model]):
        assert main(command) == 0
        said = " ".join("".join(capsys.readouterr()).split())
        assert "in a forecast of the" in said and "first link within the next" in said
        assert "at random" not in said
