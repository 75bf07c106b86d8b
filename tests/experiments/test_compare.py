import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import friedmanchisquare, rankdata, ttest_rel, wilcoxon

import gpulink as gl
from gpulink.cli.main import main
from gpulink.experiments import rank_tests

FACTS = pd.DataFrame({"id": [16, 15, 14, 13, 12, 11, 10], "nodes": 10, "kind": list("zxxxxyy")})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    networks = {10 + seed: nx.powerlaw_cluster_graph(40, 3, 0.5, seed) for seed in range(7)}
    return gl.study(networks, tmp_path_factory.mktemp("compare") / "results", ["LP", "Katz", "PA"], repeats=3)


@pytest.fixture
def auc(study):
    return study.table.pivot(index="network", columns="index", values="auc")


def assert_paired(row, ours, theirs):
    interval = ttest_rel(ours, theirs).confidence_interval()
    assert row[["difference", "low", "high"]].tolist() == pytest.approx([(ours - theirs).mean(), *interval])
    assert row[["n", "wins", "losses"]].tolist() == [len(ours), (ours > theirs).sum(), (ours < theirs).sum()]


def test_differences_are_paired_by_network(study, auc):
    compared = study.compare("lp")
    assert_paired(compared.loc["PA"], auc["LP"], auc["PA"])
    assert compared.loc["Katz", ["difference", "wins", "ties", "losses"]].tolist() == [0, 0, 7, 0]


def test_each_group_has_a_row_and_counts_once_in_the_last_row(study, auc):
    compared = study.compare("LP", "PA", by="kind", facts=FACTS).loc["PA"]
    assert_paired(compared.loc["x"], auc.loc[12:15, "LP"], auc.loc[12:15, "PA"])
    assert compared.loc["z", "n"] == 1
    assert pd.isna(compared.loc["z", "low"])
    means = auc.groupby(FACTS.set_index("id")["kind"]).mean()
    assert_paired(compared.loc["(across groups)"], means["LP"], means["PA"])


def test_facts_come_in_any_usual_form(study, tmp_path):
    FACTS.to_csv(tmp_path / "facts.tsv", sep="\t", index=False)
    FACTS.to_csv(tmp_path / "excel.csv", sep=";", index=False, encoding="utf-8-sig")
    FACTS.to_parquet(tmp_path / "facts.parquet")
    FACTS.to_excel(tmp_path / "facts.xlsx", index=False)
    expected = study.compare("LP", by="kind", facts=FACTS)
    for facts in [
        FACTS.set_index("id"),
        FACTS.astype({"id": float}),
        FACTS.rename(columns={"id": "network"}),
        *tmp_path.iterdir(),
    ]:
        pd.testing.assert_frame_equal(study.compare("LP", by="kind", facts=facts), expected)
    by_name = dict(zip(FACTS["id"], FACTS["kind"], strict=True))
    pd.testing.assert_frame_equal(study.compare("LP", by=by_name), expected, check_names=False)


def test_networks_without_a_group_get_their_own_row(study):
    with pytest.warns(gl.GpulinkNotice, match="2 of the 7"):
        compared = study.compare("LP", "PA", by="kind", facts=FACTS[:5])
    assert compared.loc["PA"]["n"].to_dict() == {"(not given)": 2, "x": 4, "z": 1, "(across groups)": 2}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"against": "RA"}, "no index 'RA'"),
        ({"against": "LP"}, "no other index"),
        ({"metric": "mrr"}, "no metric"),
        ({"by": "kind"}, "give a table of `facts`"),
        ({"facts": FACTS}, "`by`"),
        ({"by": 3}, "by must be"),
        ({"by": "kind", "facts": "absent.csv"}, "cannot read"),
        ({"by": "kind", "facts": FACTS.assign(id=list("abcdefg"), nodes=0)}, "no group for any"),
        ({"by": "kind", "facts": pd.concat([FACTS, FACTS[:1]])}, "twice"),
        ({"by": "kind", "facts": FACTS.assign(nodes=range(10, 17))}, "could each name"),
    ],
)
def test_bad_input_is_refused(study, options, words):
    with pytest.raises(gl.InputError, match=words):
        study.compare("LP", **options)


def test_the_command_gives_the_librarys_answer(study, tmp_path):
    assert (
        main(["compare", str(study.path), "LP", "--against", "PA,Katz", "-o", str(tmp_path / "out.csv")]) == 0
    )
    written = pd.read_csv(tmp_path / "out.csv", index_col=0)
    pd.testing.assert_frame_equal(written, study.compare("LP", ["PA", "Katz"]), check_dtype=False)


def test_indexes_and_metrics_are_spelled_as_when_the_study_was_made():
    indexes = ["adamic-adar", "cn > katz(beta=.05)"]
    made = gl.study(["karate", "florentine"], indexes=indexes, metrics="auc,AP", repeats=2)
    expected = made.compare("AA", "CN>Katz(beta=0.05)", metric="average_precision")
    pd.testing.assert_frame_equal(made.compare(*indexes, metric="AP"), expected)
    assert "average precision" in made.plot("bounds", "AP").get_suptitle()


def test_rank_tests_are_those_of_scipy(study, auc):
    compared, places = (
        study.compare("LP"),
        rankdata(-auc[["LP", "Katz", "PA"]].round(12), axis=1).mean(axis=0),
    )
    p = wilcoxon(auc["LP"], auc["PA"]).pvalue
    assert compared.loc["PA", ["p", "p_holm"]].tolist() == pytest.approx([p, min(2 * p, 1)])
    assert compared.loc["Katz", ["p", "p_holm"]].tolist() == [1, 1]
    assert [compared["rank"].iloc[0], *compared["rank_against"]] == pytest.approx(places)
    assert study.ranks()["rank"].tolist() == pytest.approx(sorted(places))
    expected = friedmanchisquare(*auc.round(12).to_numpy().T)
    for table in (compared, study.ranks()):
        assert [table.attrs["friedman"][name] for name in ("statistic", "p")] == pytest.approx(list(expected))
    assert study.ranks("LP,Katz").attrs["friedman"] is None
    grouped = study.compare("LP", "PA", by="kind", facts=FACTS)
    assert grouped.loc[("PA", "x"), "p"] == wilcoxon(auc.loc[12:15, "LP"], auc.loc[12:15, "PA"]).pvalue


def test_holm_rejects_exactly_what_the_step_down_procedure_does():
    p_values = pd.Series(np.random.default_rng(0).uniform(0, 0.4, 9) ** 2)
    adjusted = rank_tests.holm(pd.concat([p_values, pd.Series([np.nan], [9])]))
    for level in np.linspace(0.001, 0.5, 200):
        rejected = []
        for name, p in p_values.sort_values().items():
            if p > level / (len(p_values) - len(rejected)):
                break
            rejected.append(name)
        assert sorted(rejected) == adjusted.index[adjusted <= level].tolist()


def test_bars_join_only_the_indexes_that_no_test_tells_apart():
    noise = np.random.default_rng(0).normal(0, 0.01, (40, 1)) * [1, -1, 0, 1, -1]
    assert rank_tests.alike_runs(pd.DataFrame(np.array([0.9, 0.9, 0.7, 0.5, 0.5]) + noise)) == [
        (0, 1),
        (3, 4),
    ]


def test_the_commands_give_ranks_means_and_a_table_for_a_paper(study, tmp_path, capsys):
    FACTS.to_csv(tmp_path / "facts.csv", index=False)
    assert main(["compare", str(study.path)]) == 0
    out, err = capsys.readouterr()
    assert out.startswith("index,n,mean,rank,best")
    assert "Friedman's test of 3 indexes on 7 networks" in err
    by = ["--by", "kind", "--facts", str(tmp_path / "facts.csv")]
    assert main(["means", str(study.path), *by, "--format", "table"]) == 0
    assert "x: 4 networks" in capsys.readouterr().out
    assert main(["means", str(study.path), *by, "-o", str(tmp_path / "table.tex")]) == 0
    latex, means = (tmp_path / "table.tex").read_text(), study.means("kind", FACTS)
    assert latex.count("\\midrule") == 3
    assert f"\\textbf{{{means.loc['x', 'auc'].max():.3f}}} $\\pm$" in latex
