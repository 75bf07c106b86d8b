"""A table whose columns name two kinds of thing and share no node is a bipartite graph."""

import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from tests.support.reading import links_of

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

ENDS = np.argwhere(np.random.default_rng(0).random((20, 30)) < 0.25)
TABLE = pd.DataFrame({"drug": [f"d{a}" for a, _ in ENDS], "protein": [f"P{b}" for _, b in ENDS]})


def headed(header):
    return TABLE.set_axis(header.split(","), axis=1)


def crosses(frame):
    return len(frame) > 0 and (frame.source.str[0] != frame.target.str[0]).all()


@pytest.mark.parametrize(
    "header",
    [
        *("drug,protein", "protein,drug", "drug,target", "userId,movieId", "gene_symbol,disease_name"),
        *("recipe,ingredient", "miRNA,Target Gene", "source_drug,target_disease", "drug,drug_class"),
    ],
)
def test_two_kinds_of_thing_are_two_sides(header):
    with pytest.warns(gl.GpulinkNotice, match=r"share no node.*two sides.*bipartite=False"):
        assert gl.Graph(headed(header)).sides == tuple(TABLE.nunique())


@pytest.mark.parametrize(
    "header",
    [
        *("source,target", "from,to", "protein_a,protein_b", "gene1,gene2", "bait,prey", "winner,loser"),
        *("source_user,target_user", "gene,interacting_gene", "V1,V2", "p,q", "bait_symbol,prey_symbol"),
    ],
)
def test_two_roles_of_one_kind_are_not_two_sides(header):
    for table in (headed(header), pd.DataFrame(np.sort(ENDS), columns=header.split(","))):
        graph = gl.Graph(table)
        assert not graph.bipartite and "bipartite" not in str(graph.cleaning)


def test_files_and_frames_agree_with_the_declared_graph(tmp_path, device):
    TABLE.to_csv(tmp_path / "links.csv", index=False)
    TABLE.to_parquet(tmp_path / "links.parquet")
    TABLE.to_json(tmp_path / "links.json", orient="records")
    declared = gl.Graph(TABLE, bipartite=True)
    for data in (TABLE, *tmp_path.iterdir()):
        graph = gl.Graph(data, device=device)
        assert graph.sides == declared.sides and graph.links().equals(declared.links())


def test_the_columns_must_be_long_enough_and_share_no_node():
    star = pd.DataFrame({"drug": "d", "protein": [f"P{number}" for number in range(11)]})
    assert gl.Graph(star).bipartite
    assert not gl.Graph(pd.concat([star[:10]] * 5)).bipartite
    assert not gl.Graph(TABLE.assign(drug=range(len(TABLE)), protein=range(-len(TABLE), 0))).bipartite
    graph = gl.Graph(TABLE.replace("P3", "d3"))
    assert not graph.bipartite and "share 1 of their ids" in str(graph.cleaning)


def test_bipartite_false_keeps_one_side():
    graph = gl.Graph(TABLE, bipartite=False)
    assert not graph.bipartite and not str(graph.cleaning) and links_of(graph) == links_of(gl.Graph(TABLE))
    assert not crosses(gl.predict(graph, "CN"))
    undone = gl.study({"drugs": gl.Graph(TABLE)}, indexes="L3", repeats=1, bipartite=False).networks
    assert (undone.declared_bipartite[0], undone.note[0]) == (False, "")


@pytest.mark.parametrize("index", ["auto", "L3", "PA"])
def test_predictions_join_the_two_sides(index):
    assert crosses(gl.predict(TABLE, index, top=200))


@pytest.mark.parametrize("index", ["auto", "L3", "PA", "CH2-L3", "RWR"])
def test_lists_may_be_asked_for_from_either_side(index):
    def scores(frame, *ends):
        return frame.set_index(list(ends)).score.sort_index().to_dict()

    forwards = scores(gl.predict(TABLE, index, targets=["P3", "P7"], top=100), "source", "target")
    backwards = gl.predict(TABLE, index, nodes=["P3", "P7"], per_node=100)
    assert crosses(backwards) and scores(backwards, "target", "source") == pytest.approx(forwards)
    to_a_drug = gl.predict(TABLE, index, targets="d2", top=5)
    assert to_a_drug.score.tolist() == pytest.approx(
        gl.predict(TABLE, index, nodes="d2", top=5).score.tolist()
    )


def test_validation_from_the_second_side_measures_the_same_list():
    proteins = TABLE.protein.unique()
    forwards, backwards = (
        gl.predict(TABLE, "L3", top=50, validate=True, **ends).attrs["precision"]
        for ends in ({"targets": proteins}, {"nodes": proteins})
    )
    assert backwards == pytest.approx(forwards) and forwards > 0


@pytest.mark.parametrize(
    "ends", [{"nodes": ["d1", "P1"]}, {"targets": ["d1", "P1"]}, {"nodes": "P1", "targets": "P2"}]
)
def test_one_list_cannot_mix_the_sides(ends):
    with pytest.raises(gl.InputError, match="one side at a time"):
        gl.predict(TABLE, "L3", **ends)


def test_pairs_may_be_named_either_way_round():
    best = gl.predict(TABLE, "L3", top=10)
    turned = list(zip(best.target[:5], best.source[:5], strict=True))
    assert gl.score(TABLE, turned, "L3")["L3"].tolist() == pytest.approx(best.score[:5].tolist())
    rest = gl.predict(TABLE, "L3", top=5, exclude=[*turned, ("P1", "P2")])
    assert rest.equals(best[5:].reset_index(drop=True))
    assert gl.evaluate(TABLE, "L3", test=turned).table.auc["L3"] == 1


def test_a_study_reads_the_sides_of_each_network():
    table = pd.concat([TABLE.assign(network="all"), TABLE[::2].assign(network="half")])
    found = gl.study(table, indexes="L3", repeats=2)
    assert found.networks.declared_bipartite.all()
    assert found.table.equals(gl.study(table, indexes="L3", repeats=2, bipartite=True).table)


def test_the_command_reads_its_own_output(tmp_path, capsys):
    links, best, scores = (str(tmp_path / name) for name in ("links.csv", "best.csv", "scores.csv"))
    TABLE.to_csv(links, index=False)
    assert main(["predict", links, "-i", "L3", "--nodes", "P3", "--top", "4", "-o", best]) == 0
    assert "--bipartite no" in capsys.readouterr().err
    assert main(["score", links, best, "-i", "L3", "-o", scores]) == 0
    assert pd.read_csv(scores)["L3"].tolist() == pytest.approx(pd.read_csv(best).score.tolist())
    assert main(["predict", links, "-i", "L3", "--nodes", "P3", "--exclude", best, "-o", scores]) == 0
    assert not set(pd.read_csv(scores).target) & set(pd.read_csv(best).target)
    assert main(["predict", links, "-i", "CN", "--bipartite", "no"]) == 0
