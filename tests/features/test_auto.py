"""auto with node features and with extra indexes."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.models import auto_links
from gpulink.models.stacked import validation
from tests.features.graphs import planted, without_nodes

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")

NEW = [0, 1, 2, 3, 4, 5]
LINKS, TABLE = planted(240)
LINKS = without_nodes(LINKS, NEW)
PAIRS = np.column_stack([np.arange(30), np.arange(30) * 5 + 40])


@pytest.fixture(autouse=True, scope="module")
def quick_fits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(validation, "MOST_LINKS", 0)
        patch.setattr("gpulink.models.stacked.tiers.solved.MOST_NODES", 0)
        yield


@pytest.fixture(scope="module")
def graph(quick_fits):
    return gl.Graph(LINKS, node_features=TABLE, device="cpu")


def in_team(found, partner=0):
    return (found["source"] % 12 ^ partner == found["target"] % 12).mean()


def test_it_names_the_column_that_mattered(graph):
    shares = gl.fit(graph).column_importances
    assert shares["team"] > 0.1 > 0.03 > max(shares["height"], shares["tags"])


def test_the_report_names_that_column(graph, monkeypatch):
    model = gl.fit(graph)
    for module in ("predictor", "auto_index"):  # Fitting again for each split would take long.
        monkeypatch.setattr(f"gpulink.models.{module}.model_of", lambda *_, **__: model)
    assert "by the held-out loss that each saves: " in (page := gl.report(graph, top=5).html)
    assert f"team {model.column_importances['team']:.0%}" in page


def test_one_telling_column_is_found_among_many():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 60))).add_prefix("x")
    table = noise.assign(id=range(240), level=np.arange(240) % 12 / 2)
    shares = gl.fit(LINKS, node_features=table).column_importances
    assert shares["level"] > 5 * shares.drop("level").max()


@pytest.mark.parametrize("most_pairs", [np.inf, 0])
def test_a_node_without_links_gets_a_real_list(graph, most_pairs, monkeypatch):
    monkeypatch.setattr(auto_links, "MOST_PAIRS_SCORED", most_pairs)
    found = gl.predict(graph, per_node=8, exclude=[(0, 12), (0, 24)])
    new = found[found["source"].isin(NEW)]
    assert len(new) == 8 * len(NEW) and in_team(new) > 0.9
    assert not new[new["source"] == 0]["target"].isin([12, 24]).any()
    assert in_team(gl.predict(graph, nodes=NEW, top=20)) > 0.9


def test_a_new_item_gets_users_across_two_sides(monkeypatch):
    monkeypatch.setattr(auto_links, "MOST_PAIRS_SCORED", 0)
    links, table = planted(240, across=True)
    graph = gl.Graph(links[links[:, 1] > 5], bipartite=True, node_features=(None, table[["id", "team"]]))
    found = gl.predict(graph, targets=NEW, top=30)
    assert len(found) == 30 and in_team(found, partner=1) > 0.9


def test_a_saved_model_keeps_both_its_parts(graph, tmp_path):
    model = gl.fit(graph)
    model.save(tmp_path / "model.json")
    expected = gl.score(graph, PAIRS, model)
    shuffled = gl.Graph(LINKS[::-1], node_features=TABLE.sample(frac=1, random_state=0), device="cpu")
    for again in (gl.Model.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(gl.score(shuffled, PAIRS, again), expected)
    with pytest.raises(gl.InputError, match="needs node features"):
        gl.score(LINKS, LINKS, model)
    with pytest.raises(gl.InputError, match="needs a column height of numbers"):
        gl.score(LINKS, PAIRS, model, node_features=TABLE.drop(columns="height"))
    record = json.loads((tmp_path / "model.json").read_text())
    record["newcomers"]["trees"][0]["input"][0] = 10**6
    (tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(gl.InputError, match="damaged"):
        gl.Model.load(tmp_path / "model.json")


def test_a_later_table_may_have_other_columns_and_labels(graph):
    model = gl.fit(graph)
    expected = gl.score(graph, PAIRS, model)
    later = TABLE.assign(team="new " + TABLE["team"], age=np.arange(240) % 7 - 3.0).iloc[::-1, ::-1]
    with pytest.warns(gl.GpulinkNotice, match=r"ignores 1 column .* such as age"):
        pd.testing.assert_frame_equal(gl.score(LINKS, PAIRS, model, node_features=later), expected)
    assert in_team(gl.predict(LINKS, model, node_features=TABLE.assign(tags=np.nan), top=20)) > 0.9
    with pytest.raises(gl.InputError, match=r"tags of labels .* has it of the other kind"):
        gl.score(LINKS, PAIRS, model, node_features=TABLE.assign(tags=1.5))


def test_a_rare_flag_may_be_common_before_a_cut_and_in_a_later_graph():
    log = pd.DataFrame(LINKS, columns=["source", "target"])
    log["t"] = LINKS.max(axis=1) + np.random.default_rng(0).integers(80, size=len(log))
    model = gl.fit(log, time="t", node_features={"id": range(240), "flag": np.arange(240) < 59})
    assert "shared labels" in model.importances
    for flag in (np.arange(240) < 100, np.arange(240.0)):
        scores = gl.score(log, PAIRS, model, time="t", node_features={"id": range(240), "flag": flag})
        assert scores["model"].between(0, 1).all()


def test_every_device_gives_the_same_scores(graph, device):
    few = PAIRS[:12]
    expected = gl.score(graph, few, gl.fit(graph))["model"]
    np.testing.assert_allclose(gl.score(graph.to(device), few, gl.fit(graph))["model"], expected, rtol=1e-9)


def test_a_tiny_graph_ranks_by_the_cosine():
    table = {"id": list("abcd"), "kind": list("xyxy")}
    found = gl.predict([("a", "c"), ("c", "b")], nodes=["d"], per_node=1, node_features=table)
    assert found["target"].tolist() == ["b"]


def other_team(graph, pairs):
    """An index that is negative, and says all that there is to know."""
    names = np.asarray(graph.nodes)[pairs]
    return -1.0 * (names[:, 0] % 12 != names[:, 1] % 12)


def test_extra_indexes_are_learnt_and_given_again(tmp_path):
    graph = gl.Graph(LINKS, device="cpu")
    model, pairs = gl.fit(graph, extra=[other_team, "AA"]), PAIRS[6:]
    assert (
        "other_team (your index)" in model.importances.index[:3] and "AA (extra index)" in model.importances
    )
    model.save(tmp_path / "model.json")
    for again in (
        gl.Model.load(tmp_path / "model.json", extra=[other_team]),
        pickle.loads(pickle.dumps(model)),
    ):
        pd.testing.assert_frame_equal(gl.score(graph, pairs, again), gl.score(graph, pairs, model))
    with pytest.raises(gl.InputError, match=r"your own index other_team.*extra="):
        gl.score(graph, pairs, tmp_path / "model.json")
    with pytest.raises(gl.InputError, match="no index of your own named len"):
        gl.Model.load(tmp_path / "model.json", extra=len)
    with pytest.raises(gl.InputError, match="auto cannot be"):
        gl.fit(graph, extra="auto")
