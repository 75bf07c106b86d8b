import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

import gpulink as gl
from bench.zhang import __main__ as zhang
from bench.zhang import tables
from gpulink.cli.main import main
from gpulink.evaluation.noise import NOISE, Copies
from gpulink.evaluation.split import SplitOptions, split_graph
from tests.evaluation.test_noise import graphs_of, links, noisy

GRAPH = nx.powerlaw_cluster_graph(30, 3, 0.6, seed=1)
RATIOS = ["r_missing", "r_spurious", "r_swapped"]


@pytest.fixture(scope="module")
def result():
    return gl.robustness(GRAPH, ["RA", "PA", "RWR"], metrics=["auc", "ap"], repeats=4, device="cpu")


@pytest.mark.parametrize("negatives", ["all", "uniform"])
def test_every_run_matches_a_reference_from_sets_and_scikit_learn(negatives):
    found = gl.robustness(GRAPH, "CN", levels=0.3, negatives=negatives, repeats=3, seed=5, device="cpu")
    whole = gl.Graph(GRAPH, device="cpu").batch
    split = split_graph(whole, SplitOptions(0.1, 0, keep_connected=True), seed=5, repeats=3)
    copies, training = Copies(split.graph, whole, np.zeros(3, int), split.streams), graphs_of(split.graph)

    (sample,) = split.negatives.test(1)
    drawn = np.stack([sample.a, sample.b], axis=1).reshape(3, -1, 2) % len(GRAPH)

    def auc(graph, clean):
        positives = links(GRAPH) - links(clean)
        pool = nx.complement(GRAPH) if negatives == "all" else nx.Graph(drawn[training.index(clean)].tolist())
        unlinked = links(pool) - links(graph)
        scores = [len(nx.common_neighbors(graph, *pair)) for pair in (*positives, *unlinked)]
        return roc_auc_score([1] * len(positives) + [0] * len(unlinked), scores)

    before = [auc(graph, graph) for graph in training]
    assert found.table.loc["CN", "auc"] == pytest.approx(np.mean(before))
    for kind in NOISE:
        count = int(0.3 * training[0].number_of_edges())
        count -= count % 2 * (kind == "swapped")
        after = list(map(auc, noisy(copies, kind, count), training))
        assert found.runs.query("noise == @kind")["auc"].tolist() == pytest.approx(before + after)
        assert found.table.loc["CN", f"r_{kind}"] == pytest.approx(np.mean(after) / np.mean(before))


def test_the_tables_follow_from_the_runs(result):
    further = [f"{ratio}_average_precision" for ratio in RATIOS]
    assert list(result.table) == ["auc", *RATIOS, "average_precision", *further]
    by_level = result.runs.groupby(["index", "noise", "level"], sort=False)["average_precision"]
    np.testing.assert_allclose(result.curves["average_precision"], by_level.mean())
    np.testing.assert_allclose(result.curves["average_precision_std"], by_level.std())
    curve = by_level.mean()["RWR", "swapped"]
    assert curve.index.tolist() == [0, 0.1, 0.2, 0.3, 0.4]
    assert result.table.loc["RWR", further[2]] == pytest.approx(curve.iloc[1:].mean() / curve.iloc[0])
    np.testing.assert_allclose(result.curves["changed"], result.curves["level"], atol=2 / 70)
    assert result.settings["negatives"] == "all"


def test_without_noise_it_is_zhangs_evaluation():
    clean = gl.evaluate(GRAPH, "RA,MFI", hidden=0.1, train_share=0, keep_connected=True, repeats=3)
    np.testing.assert_allclose(gl.robustness(GRAPH, "RA,MFI", repeats=3).table["auc"], clean.table["auc"])


def test_the_same_on_any_device_budget_and_order_of_rows(device):
    options = {"indexes": ["RA", "MFI"], "levels": [0.3], "repeats": 2}
    expected = gl.robustness(GRAPH, **options, device="cpu").runs
    device.memory_budget = 30_000
    found = gl.robustness(np.array(GRAPH.edges)[::-1, ::-1], **options, device=device).runs
    assert_frame_equal(found, expected)


def test_settings_repeat_it_and_levels_do_not_affect_each_other(result):
    assert_frame_equal(gl.robustness(GRAPH, **result.settings).runs, result.runs)
    finer = gl.robustness(GRAPH, **result.settings | {"levels": np.arange(11) / 25, "noise": "swapped"}).runs
    alone = finer.query("level in (0, 0.2, 0.4)").reset_index(drop=True)
    assert_frame_equal(
        alone, result.runs.query("noise == 'swapped' and level in (0, 0.2, 0.4)").reset_index(drop=True)
    )


def test_cross_validation_hides_each_link_once_a_repeat():
    hidden = []

    def spy(graph, pairs):
        if graph.n_links > 0.7 * GRAPH.number_of_edges():
            hidden.extend(links(GRAPH) - set(map(frozenset, graph.links().to_numpy().tolist())))
        return np.zeros(len(pairs))

    found = gl.robustness(GRAPH, gl.Index(spy), "missing", 0.5, folds=10, repeats=1, device="cpu")
    assert sorted(hidden, key=sorted) == sorted(links(GRAPH), key=sorted)
    assert found.runs["fold"].tolist() == [*range(10)] * 2
    assert "10-fold" in repr(found)


def test_a_star_and_a_clique_get_a_clear_answer():
    with pytest.raises(gl.InputError, match="no link can be hidden"):
        gl.robustness(nx.star_graph(40), "PA")
    with pytest.raises(gl.InputError, match="no negatives"):
        gl.robustness(nx.complete_graph(12), "PA")
    with pytest.warns(gl.GpulinkNotice, match=r"too few links to swap .* 0\.1: r_swapped is NaN"):
        star = gl.robustness(nx.star_graph(40), "CN", keep_connected=False, bipartite=False, repeats=2)
    assert star.table[RATIOS].isna().to_numpy().tolist() == [[False, False, True]]
    assert "n/a" in star.text()
    assert len(star.plot().axes) == 6


def test_noise_that_covers_a_lone_negative_is_not_blamed_on_unlinked_pairs():
    graph = nx.gnm_random_graph(8, 14, seed=0)  # as many unlinked pairs as links
    with pytest.warns(
        gl.GpulinkNotice, match="spurious links .* every test negative, of which a run has only 1"
    ):
        gl.robustness(graph, "RA", "spurious", [0.4])


def test_a_level_too_low_to_change_a_link_is_pointed_out():
    with pytest.warns(gl.GpulinkNotice, match="0.02 rounds down to no change"):
        gl.robustness(GRAPH, "RA", "swapped", [0.01, 0.02, 0.3], repeats=1)


def test_a_study_points_out_the_networks_on_which_a_level_changes_no_link():
    networks = {"small": GRAPH, "large": nx.powerlaw_cluster_graph(100, 3, 0.6, seed=1)}
    with pytest.warns(gl.GpulinkNotice, match="1 of the 2 networks lack an R or have a doubtful one"):
        study = gl.study(networks, None, "RA", 2, task="robustness", noise="swapped", levels=[0.02, 0.3])
    small, large = study.networks["shortfall"]
    assert "0.02 rounds down to no change" in small
    assert large == ""


@pytest.mark.parametrize("negatives", ["uniform", "all"])
def test_noise_that_would_use_up_the_negatives_is_left_out(negatives):
    graph = nx.complete_graph(12)
    graph.remove_edges_from(nx.path_graph(12).edges)  # 11 unlinked pairs, and 50 training links
    with pytest.warns(gl.GpulinkNotice, match=r"too few unlinked pairs .* 0\.22: r_spurious is NaN"):
        found = gl.robustness(graph, "RA", "spurious", [0.02, 0.22, 0.5], negatives=negatives, repeats=3)
    assert found.curves["n_runs"].tolist() == [3, 3, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": [10, 20]}, "such as 0.4"),
        ({"levels": "0.1"}, "such as 0.4"),
        ({"levels": [float("nan")]}, "such as 0.4"),
        ({"levels": [0]}, "above 0"),
        ({"noise": "loud"}, "missing, spurious, swapped"),
        ({"noise": []}, "empty"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 500}, "too small"),
        ({"folds": 10, "hidden": 0.2}, "not both"),
        ({"folds": 10, "keep_connected": True}, "cannot keep"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.robustness(GRAPH, "CN", **options)


def test_figures_draw_the_tables(result):
    curves, ratios = np.reshape(result.plot(metric="ap").axes, (2, 3))
    drawn = result.curves.query("index == 'PA' and noise == 'spurious'")[["level", "average_precision"]]
    np.testing.assert_array_equal(curves[1].lines[1].get_xydata(), drawn)
    points = [line.get_xydata()[0] for line in ratios[2].lines[1:]]
    np.testing.assert_array_equal(points, result.table[["average_precision", "r_swapped_average_precision"]])
    assert len(result.plot("curves").axes) == 3
    with pytest.raises(gl.InputError, match="auc, average_precision"):
        result.plot(metric="mrr")


def test_index_names_are_escaped():
    name = "<b>$\\frac$\x1b[31m"
    found = gl.robustness(GRAPH, gl.Index(lambda g, pairs: pairs[:, 0], name=name), repeats=1)
    assert "<b>" not in found._repr_html_()
    assert "&lt;b&gt;" in found._repr_html_()
    assert "\x1b" not in repr(found)
    assert found.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("options", [{"levels": [0.2, 0.4]}, {"folds": 3}])
def test_a_study_gives_each_network_its_own_result(tmp_path, options):
    networks = {"one": GRAPH, "two": nx.gnm_random_graph(40, 110, seed=2)}
    study = gl.study(networks, tmp_path / "out", ["RA", "PA"], repeats=2, task="robustness", **options)
    for name, graph in networks.items():
        alone = gl.robustness(graph, ["RA", "PA"], repeats=2, name=name, **options)
        np.testing.assert_allclose(study.table.query("network == @name")[["auc", *RATIOS]], alone.table)
        np.testing.assert_allclose(study.load("curves").query("network == @name")["auc"], alone.curves["auc"])


def test_a_study_reports_what_networks_do_not_allow():
    dense = nx.complement(nx.path_graph(12))
    with pytest.warns(gl.GpulinkNotice) as notices:
        study = gl.study(
            {"ok": GRAPH, "dense": dense, "tree": nx.path_graph(30)}, None, "RA", 2, task="robustness"
        )
    assert study.failures["network"].tolist() == ["tree"]
    assert [bool(text) for text in study.networks["shortfall"]] == [False, True]
    assert any("1 of the 2 networks lack an R" in str(one.message) for one in notices)


def test_a_studys_figures_leave_out_of_a_curve_the_networks_that_fall_short(tmp_path, capsys):
    networks = {"one": GRAPH, "two": nx.gnm_random_graph(40, 110, 2), "full": nx.gnm_random_graph(12, 54, 0)}
    with pytest.warns(gl.GpulinkNotice, match="1 of the 3 networks lack an R"):
        study = gl.study(networks, tmp_path / "out", ["RA", "PA"], repeats=2, task="robustness")
    curves, ratios = np.reshape(study.plot().axes, (2, 3))
    pa = study.load("curves").query("index == 'PA'")
    for axes, rows in [
        (curves[0], "noise == 'missing'"),
        (curves[1], "noise == 'spurious' and network != 'full'"),
    ]:
        np.testing.assert_allclose(axes.lines[1].get_ydata(), pa.query(rows).groupby("level")["auc"].mean())
    points = study.table.query("index == 'PA'")[["auc", "r_missing"]]
    np.testing.assert_array_equal(ratios[0].lines[2].get_xydata(), points)
    assert main(["figures", str(study.path), "--out", str(tmp_path / "figures")]) == 0
    figures = {f"{name}-auc.png" for name in ("curves", "accuracy", "critical-difference", "paired")}
    assert {path.name for path in (tmp_path / "figures").iterdir()} == figures


def test_settings_hold_how_the_graph_was_read():
    links = np.random.default_rng(0).choice(400, 120, replace=False)
    links = np.column_stack(np.divmod(links, 20))
    first = gl.robustness(links, "L3", repeats=2, bipartite=True)
    assert_frame_equal(gl.robustness(links, **first.settings).table, first.table)


def test_an_undeclared_bipartite_graph_is_pointed_out():
    with pytest.warns(gl.GpulinkNotice, match="not declared"):
        gl.robustness(nx.hypercube_graph(5), "L3", repeats=1, bipartite=None)


def test_command_line(tmp_path, capsys):
    words = [
        "robustness",
        "les-miserables",
        "-i",
        "RA",
        "--levels",
        "0.1,0.3",
        "--repeats",
        "2",
        "--hidden",
        ".2",
    ]
    expected = gl.robustness("les-miserables", "RA", levels=[0.1, 0.3], repeats=2, hidden=0.2)
    assert main([*words, "--plot", str(tmp_path / "noise.svg")]) == 0
    assert_frame_equal(pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0), expected.table)
    assert b"<svg" in (tmp_path / "noise.svg").read_bytes()
    assert main([*words, "--curves"]) == 0
    assert_frame_equal(pd.read_csv(io.StringIO(capsys.readouterr().out)), expected.curves)
    assert main([*words, "--plot", str(tmp_path / "noise.doc")]) == 2


def test_zhangs_tables_on_one_network(shared, tmp_path, capsys):
    (tmp_path / "netsci.txt").symlink_to(shared / "classic" / "netsci.txt")
    assert zhang.main([str(tmp_path)]) == 0
    assert "S1: 12 of 12 within ±0.03" in capsys.readouterr().out


def test_zhangs_aucs_on_jazz(shared):
    figures = tables.published().query("table == 'S2' and network == 'jazz'")
    names = list(figures["index"].replace(tables.OUR_NAMES))
    found = gl.evaluate(shared / "classic" / "jazz.txt", names, 0.1, 0, keep_connected=True, repeats=60)
    assert (np.abs(found.table["auc"].to_numpy() - figures["target"]) <= figures["tolerance"]).all()


def test_the_reproduction_fails_on_the_wrong_network(tmp_path, capsys):
    nx.write_edgelist(nx.gnm_random_graph(60, 160, seed=0), tmp_path / "dolphins.txt", data=False)
    assert zhang.main([str(tmp_path), "--repeats", "3"]) == 1
    assert ")!" in capsys.readouterr().out
