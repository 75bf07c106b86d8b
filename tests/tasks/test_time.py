"""Splits by time and later snapshots, through the public calls."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.evaluation import split_kinds
from tests.support.event_logs import FORMS, event_log, slow_split, timed_graph

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

LOG = event_log(0)
METRICS = ["auc", "precision", "mrr"]
same = pd.testing.assert_frame_equal


@pytest.mark.parametrize("form", FORMS)
def test_a_split_by_time_ranks_the_new_links_among_the_unlinked_pairs_of_seen_nodes(real_device, form):
    graph, (cut, past, test, unseen_share) = (
        timed_graph(LOG, real_device, **FORMS[form]),
        slow_split(LOG, **FORMS[form]),
    )
    earlier = timed_graph(past, real_device, **FORMS[form])
    sources, targets = (
        np.unique(past[end] if form == "two sides" else past.iloc[:, :2]) for end in LOG.columns[:2]
    )
    known = set(zip(past.source, past.target, strict=True))
    pairs = [
        (a, b) for a in sources for b in targets if (a, b) not in known and (a != b or form == "two sides")
    ]
    if form == "undirected":
        pairs = [(a, b) for a, b in pairs if a < b and (b, a) not in known]
    scores, labels = gl.score(earlier, pairs, "L3")["L3"], [pair in test for pair in pairs]

    by_time = gl.evaluate(graph, "L3", metrics=METRICS)
    by_later = gl.evaluate(earlier, "L3", metrics=METRICS, later=LOG[["source", "target"]])
    for result in (by_time, by_later):
        for metric in METRICS:
            assert result.table.loc["L3", metric] == pytest.approx(gl.metrics.measure(scores, labels, metric))
        assert result.details["unseen_share"] == pytest.approx(unseen_share)
        assert (result.details["n_positives"], result.details["n_unlinked"]) == (
            len(test),
            len(pairs) - len(test),
        )
        assert result.details["repeats"] == 1 and np.isnan(result.table.loc["L3", "auc_std"])
        assert "new links touch an unseen node" in repr(result)
    assert f"split by time at {cut}" in repr(by_time)
    same(gl.evaluate(graph, "L3", metrics=METRICS, cut=by_time.details["cut"]).table, by_time.table)
    same(gl.evaluate(earlier, "L3", metrics=METRICS, test=test).table, by_time.table)


def test_a_random_split_of_a_graph_with_times_is_the_papers():
    result = gl.evaluate(timed_graph(LOG), "RA", repeats=3, split="random")
    same(result.runs, gl.evaluate(LOG[["source", "target"]], "RA", repeats=3).runs)
    assert result.settings["split"] == "random" and "unseen_share" not in result.details


@pytest.mark.parametrize("task", [gl.evaluate, gl.robustness, gl.capability])
@pytest.mark.parametrize("form", ["undirected", "directed"])
def test_every_task_splits_by_time_and_its_settings_repeat_it(task, form, monkeypatch):
    graph, (cut, past, _, unseen_share) = (
        timed_graph(LOG, **FORMS[form]),
        slow_split(LOG, cut=120, **FORMS[form]),
    )
    options = {"repeats": 2} | ({"classifier": "batched-forest"} if task is gl.evaluate else {})
    result = task(graph, "RA", cut=cut, **options)
    assert result.details["unseen_share"] == pytest.approx(unseen_share) and "at 120" in repr(result)
    same(task(timed_graph(past, **FORMS[form]), "RA", later=LOG.iloc[:, :2], **options).table, result.table)
    monkeypatch.setattr(split_kinds, "MOST_ROWS_COPIED", 0)  # The repeats then run one at a time.
    same(task(graph, **result.settings).table, result.table)


def test_the_advice_rests_on_the_precision_that_evaluate_gives():
    graph = timed_graph(LOG)
    expected = gl.evaluate(graph, metrics="precision").table["precision"]
    assert gl.capability(graph, repeats=2).measured["precision"][expected.index].tolist() == expected.tolist()


def test_a_classifier_learns_from_an_earlier_cut_and_the_same_whatever_follows():
    def graphs_scored(log, **split):
        seen = []

        def spy(graph, pairs):
            seen.append((graph.batch.records.time.max(), graph.nodes.to_numpy()[pairs].tolist()))
            return np.ones(len(pairs))

        gl.evaluate(timed_graph(log), gl.Index(spy), classifier="batched-forest", repeats=1, **split)
        return seen

    (last, training), *_, (last_scored, _) = graphs_scored(LOG, cut=120)
    _, past, learned, _ = slow_split(LOG[LOG.time < 120])
    assert last == past.time.max() < last_scored < 120 and set(learned) <= set(map(tuple, training))
    assert graphs_scored(LOG[LOG.time < 140], cut=120)[0] == (last, training)
    assert graphs_scored(LOG[LOG.time < 120], test=slow_split(LOG, cut=120)[2])[0] == (last, training)


@pytest.mark.parametrize("task", ["evaluate", "robustness"])
def test_a_study_splits_each_network_at_its_own_time_and_resumes(task, tmp_path):
    logs = {"a": LOG, "b": event_log(1, 30, 300), "still": LOG.assign(time=1)}
    graphs = {name: timed_graph(log) for name, log in logs.items()}

    def run(**changed):
        return gl.study(graphs | changed, tmp_path, "RA", 2, task=task)

    study = run()
    for name in "ab":
        alone = getattr(gl, task)(graphs[name], "RA", repeats=2, name=name)
        assert study.table.set_index("network").loc[name, "auc"] == alone.table.loc["RA", "auc"]
        assert study.networks.set_index("network").loc[name, "unseen_share"] == alone.details["unseen_share"]
    assert "the same time" in study.failures["error"][0] and "split by time" in repr(study)
    assert json.loads((tmp_path / "manifest.json").read_text())["settings"]["split"] == "time"
    same(run().table, study.table)
    with pytest.raises(gl.InputError, match="'a' has changed"):
        run(a=timed_graph(LOG.assign(time=2 * LOG.time)))
    with pytest.raises(gl.InputError, match="split: time then, random now"):
        gl.study(graphs, tmp_path, "RA", 2, task=task, split="random")
    with pytest.raises(gl.InputError, match="3 of the 4 networks have times"):
        run(plain="karate")


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (gl.evaluate, {"train_share": 0.5}, "train_share applies to links that are hidden at random"),
        (gl.evaluate, {"keep_connected": True}, "this split is by time"),
        (gl.evaluate, {"keep_connected": True, "later": [(0, 10)]}, "later hides none"),
        (gl.robustness, {"folds": 3}, "folds applies"),
        (gl.capability, {"hidden": 0.3, "cut": 50}, "give hidden or cut, not both"),
        (gl.evaluate, {"split": "random", "cut": 50}, 'cannot go with split="random"'),
        (gl.evaluate, {"split": "date"}, "split must be one of auto, random, time"),
        (gl.evaluate, {"later": [(0, 10)], "cut": 50}, "leave out split and cut"),
        (gl.evaluate, {"later": [(0, 10)], "test": [(0, 10)]}, "leave out split, cut and later"),
        (gl.evaluate, {"test": LOG.iloc[:, :2]}, "give later="),
        (gl.evaluate, {"later": LOG.iloc[:, :2]}, "later has no new link"),
        (lambda graph, **options: gl.evaluate("karate", **options), {"cut": 3}, "needs the links' times"),
        (lambda graph, **options: gl.study([graph], **options), {"later": [(0, 10)]}, "use evaluate"),
    ],
)
def test_options_that_make_no_sense_together_are_refused(task, options, message):
    with pytest.raises(gl.InputError, match=message):
        task(timed_graph(LOG), **options)


PATH = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]
LATER = [("b", "a"), ("a", "c"), ("c", "a"), ("x", "a"), ("a", "x"), ("x", "y"), ("y", "y"), ("y", "a")]


@pytest.mark.parametrize("form", [list, iter, gl.Graph, pd.DataFrame, "networkx"])
def test_later_may_overlap_the_graph_repeat_links_and_name_other_nodes(form):
    form = pytest.importorskip(form).Graph if isinstance(form, str) else form
    result = gl.evaluate(PATH, "RA", later=form(LATER), metrics="mrr")
    assert [result.details[key] for key in ("new_links", "unseen_share", "n_positives")] == [4, 0.75, 1]
    same(
        gl.evaluate(PATH, **result.settings).table,
        gl.evaluate(PATH, "RA", test=[("a", "c")], metrics="mrr").table,
    )


def test_later_is_read_with_the_options_of_the_graph_that_fit_it(tmp_path):
    old, new, plain = (tmp_path / name for name in ("old.csv", "new.csv", "plain.csv"))
    old.write_text("id,p,q,score\n1,a,b,9\n2,b,c,9\n3,c,d,9\n4,d,e,9\n5,a,d,1\n6,a,e,1\n7,b,e,1\n")
    new.write_text("id,p,q,score\n1,a,c,9\n2,a,d,1\n")
    plain.write_text("source,target\na,c\nb,d\n")
    for later, n_new in ((new, 1), (old, 3), (plain, 2)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = gl.evaluate(old, "RA", later=later, source="p", target="q", where="score > 5")
        assert result.details["new_links"] == n_new
        assert any("later was read without" in str(one.message) for one in caught) == (later is plain)


def test_a_classifier_of_a_graph_without_times_learns_from_the_graph_alone():
    past = slow_split(LOG)[1].iloc[:, :2]
    result = gl.evaluate(past, "RA", later=LOG.iloc[:, :2], classifier="batched-forest", repeats=2)
    same(gl.evaluate(past, "RA", later=LOG.iloc[:, :2], repeats=2).runs[["auc"]], result.runs[["auc"]])
    assert "the same test links" in repr(result)


@pytest.mark.parametrize("ticks", [1, 10**3, 10**9])
def test_unix_times_take_dates_and_lengths_of_time(ticks):
    log = event_log(3)
    seconds = 1_704_067_200 + 86_400 * log.time  # Days from 1 January 2024.
    unix, dated = log.assign(time=seconds * ticks), log.assign(time=pd.to_datetime(seconds, unit="s"))
    options = {"indexes": "TRA(half_life=30d)", "cut": "2024-05-01", "metrics": "average_precision"}
    found, wanted = (gl.evaluate(timed_graph(one), **options).table for one in (unix, dated))
    pd.testing.assert_frame_equal(found, wanted)
    horizons = {
        gl.predict(timed_graph(one), "TRA", validate=True).attrs["validation"]["horizon_time"]
        for one in (unix, dated)
    }
    assert len(horizons) == 1
    with pytest.raises(gl.InputError, match=r"first event, \S+ \(2024-01-01\)"):
        gl.evaluate(timed_graph(unix), "RA", cut=2024)
    with pytest.raises(gl.InputError, match="such as 2592000 if those are seconds, or 30 if days"):
        gl.evaluate(timed_graph(log), "TRA(half_life=30d)")


@pytest.mark.parametrize("form", FORMS)
def test_labelled_pairs_of_a_graph_with_times_are_the_links_that_follow_the_cut(form):
    log = event_log(4)
    graph = timed_graph(log, **FORMS[form])
    _, past, test, _ = slow_split(log, **FORMS[form])
    rest, pairs, labels = gl.labelled_pairs(graph)
    assert rest.links().equals(timed_graph(past, **FORMS[form]).links())
    assert sorted(pairs[labels == 1].itertuples(index=False, name=None)) == test
    assert gl.labelled_pairs(graph, split="random").graph.links().time.max() > past.time.max()
    with pytest.raises(gl.InputError, match="keep_connected"):
        gl.labelled_pairs(graph, keep_connected=True)


def test_later_leaves_out_the_column_of_times_that_comes_before_the_ends():
    log = event_log(5)[["time", "source", "target"]]
    early, late = log[:300], log[300:]
    wanted = gl.evaluate(early, "RA", time="time", later=late, metrics="mrr")
    found = gl.evaluate(early.to_numpy(), "RA", time=0, later=late.to_numpy(), metrics="mrr")
    assert found.table.equals(wanted.table)


@pytest.mark.parametrize(
    "task",
    [
        lambda graph, **options: gl.score(graph, [(0, 10)], **options),
        lambda graph, **options: gl.predict(graph, "DRA>TRA>WRA", **options),
        lambda graph, **options: gl.labelled_pairs(graph, **options).graph.links(),
        lambda graph, **options: gl.fit(graph, **options).accuracy,
    ],
    ids=["score", "predict", "labelled_pairs", "fit"],
)
def test_a_task_takes_the_keywords_that_the_notice_names(task, quick):
    log = event_log(6)
    found = task(log, directed=True, weight="weight", time="time")
    assert found.equals(task(timed_graph(log, directed=True)))
