import io

import matplotlib
import networkx as nx
import numpy as np
import pytest

import gpulink as gl
from gpulink.cli.main import main

NETWORKS = {f"n{seed}": nx.powerlaw_cluster_graph(60, 2, seed / 4, seed) for seed in range(4)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("figures") / "results"
    options = {"metrics": ["auc", "precision@5"], "negatives": "uniform", "classifier": "batched-forest"}
    return gl.study(NETWORKS, out, ["CN", "RA"], repeats=2, **options)


def svg_of(figure):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(picture := io.StringIO(), format="svg")
    return picture.getvalue()


def assert_points(axes, x, y):
    drawn = sorted(map(tuple, axes.collections[0].get_offsets().round(12).tolist()))
    np.testing.assert_allclose(drawn, sorted(zip(x.round(12), y.round(12), strict=True)), atol=1e-9)


def test_each_index_is_drawn_beside_its_name_and_in_its_band():
    result = gl.evaluate("karate", ["PA", "HDI", "RWR", "RA"], repeats=3)
    (axes,) = result.plot().axes
    name_at = dict(zip(axes.get_yticks(), (tick.get_text() for tick in axes.get_yticklabels()), strict=True))
    dots = {name_at[y]: x for line in axes.lines if line.get_marker() == "o" for x, y in line.get_xydata()}
    assert dots == result.table["auc"].to_dict()
    bars = [
        (name_at[bar.get_center()[1]], bar.get_x(), bar.get_x() + bar.get_width()) for bar in axes.patches
    ]
    assert "RWR" not in {name for name, *_ in bars}
    for name in ("PA", "HDI", "RA"):
        edges = sorted(edge for other, *ends in bars if other == name for edge in ends)
        bounds = result.table.loc[name, ["auc_lower", "auc_upper", "auc_upper", "auc_upper_supervised"]]
        assert edges == pytest.approx(bounds.tolist())


def test_any_measured_metric_can_be_drawn():
    result = gl.evaluate("karate", "RA", metrics=["average_precision", "hits@3"], repeats=1)
    assert "average precision" in svg_of(result.plot())
    assert "hits@3" in svg_of(result.plot("hits@3"))
    with pytest.raises(gl.InputError, match="was not measured"):
        result.plot("auc")


def test_index_names_are_drawn_literally():
    name = r"_$\nonsense{$"
    index = gl.Index(lambda graph, pairs: graph.adjacency.sum(axis=1)[pairs].prod(axis=1), name, "degree")
    study = gl.study(NETWORKS, indexes=[index], repeats=1)
    with matplotlib.rc_context({"text.usetex": True}):
        figures = [
            gl.evaluate("karate", index, repeats=1).plot(),
            study.plot(),
            gl.plot_mapping("karate", index),
        ]
    assert all(name in svg_of(figure) for figure in figures)


def test_study_figures_plot_the_columns_that_they_name(study):
    table = study.table.merge(study.networks[["network", "clustering"]])
    assert_points(
        study.plot("bounds", "precision@5").axes[0], table["precision@5_upper"], table["precision@5"]
    )
    assert_points(study.plot("lower-bounds").axes[0], table["auc_lower"], table["auc"])
    assert_points(
        study.plot("supervised-bounds").axes[0], table["auc_upper_supervised"], table["auc_supervised"]
    )
    assert_points(study.plot("scaling").axes[0], table["p1"] - table["p2"], table["auc"])
    assert_points(study.plot("supervised").axes[0], table["auc"], table["auc_supervised"])
    assert_points(study.plot("clustering").axes[0], table["clustering"], table["auc"])
    assert_points(study.plot("closure").axes[1], study.networks["p2_prime"], table["p2"][::2])
    lift = study.runs.eval("(1 - p1) * p2").groupby([study.runs["network"], study.runs["index"]]).mean()
    near = (table["auc"] > 0.95 * table["auc_upper"]).to_numpy()
    assert near.any()
    assert_points(study.plot("lift").axes[0], lift[near], (table["auc_supervised"] - table["auc"])[near])


def test_the_mapping_figure_shows_the_studys_first_repeat(study):
    figure = study.plot("mapping", networks=NETWORKS)
    index, _, _, network = figure.get_suptitle().split(",")[0].split()
    run = study.runs.set_index(["network", "index", "repeat"]).loc[network, index, 0]
    assert [axes.get_title() for axes in figure.axes] == [
        f"AUC {run[name]:.3f}" for name in ("auc", "auc_supervised")
    ]
    with pytest.raises(gl.InputError, match="not the study's networks"):
        study.plot("mapping", networks=dict.fromkeys(NETWORKS, "karate"))


def test_a_figure_that_the_study_cannot_give_says_what_it_needs():
    study = gl.study(NETWORKS, indexes="L3", repeats=1)
    for figure, words in [("lift", "classifier"), ("closure", "common-neighbor"), ("pie", "must be one of")]:
        with pytest.raises(gl.InputError, match=words):
            study.plot(figure)


def test_the_commands_write_pictures(study, tmp_path, capsys):
    assert main(["figures", str(study.path), "--out", str(tmp_path), "--picture", "svg"]) == 0
    assert "left out mapping" in capsys.readouterr().out
    assert {"bounds-auc.svg", "bounds-precision-at-5.svg", "lift.svg"} <= {
        path.name for path in tmp_path.iterdir()
    }
    assert main(["evaluate", "karate", "-i", "RA", "--plot", str(tmp_path / "bands.png")]) == 0
    assert (tmp_path / "bands.png").read_bytes().startswith(b"\x89PNG")
    assert main(["evaluate", "karate", "--plot", str(tmp_path / "bands.doc")]) == 2


def test_an_index_without_a_feature_is_compared_and_drawn_wherever_it_can_be():
    mine = gl.Index(lambda g, pairs: g.adjacency.sum(axis=1)[pairs].sum(axis=1), name="mine")
    networks = {"a": "karate", "b": "les-miserables", "c": "florentine"}
    study = gl.study(networks, indexes=[mine, "RA", "L3"], repeats=2, classifier="batched-forest")
    for figure in ("critical-difference", "paired", "supervised", "clustering"):
        texts = study.plot(figure).findobj(lambda artist: hasattr(artist, "get_text"))
        assert any("mine" in text.get_text() for text in texts), figure
    auc = study.table.pivot(index="network", columns="index", values="auc")
    (points,) = study.plot("paired", index="RA", against="L3").axes[0].collections
    assert sorted(points.get_offsets().tolist()) == sorted(auc[["L3", "RA"]].to_numpy().tolist())
    ranks = [text.get_text() for text in study.plot("critical-difference").axes[0].texts]
    assert all(f"({rank:.2f})" in text for rank, text in zip(study.ranks()["rank"], ranks, strict=True))
