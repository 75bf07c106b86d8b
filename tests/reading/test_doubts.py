"""Tables whose ends, sides or first row are in doubt: each is read rightly, or the error's advice works."""

import csv
import io
import json
import re
import shlex

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpulink as gl
from gpulink.cli.main import main
from gpulink.graph import pair_ids
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

LINKS = [(a + 1, b + 1) for a, b in nx.barabasi_albert_graph(80, 3, seed=0).edges]
NAMED = [(f"N{a}", f"N{b}") for a, b in LINKS]
RATINGS = (np.argwhere(np.random.default_rng(0).random((40, 70)) < 0.2) + 1).tolist()
GENES = [(500 + gene, f"C{disease:03}") for gene, disease in RATINGS]


def rows(pattern, links):
    return "".join(
        pattern.format(a, b, row=row, code=row * 7 % 3, share=row * 7 % 9 / 10 + 0.1, group=row // 20) + "\n"
        for row, (a, b) in enumerate(links)
    )


def keywords(text):
    """Return the options in a text such as `source="a", target=2`."""
    pairs = re.findall(r'(\w+)=("[^"]*"|\w+)', text)
    return {
        name: json.loads(value.lower() if value.istitle() and value[0] != '"' else value)
        for name, value in pairs
    }


def first_advice(error):
    """Return the first options that an error says to pass, for Python and for the command line."""
    python, command = re.search(r"pass (\w+=[^(]*) \((--[^)]*)\)", str(error)).groups()
    return keywords(python), shlex.split(command)


DOUBTFUL = {
    "routes": (rows("A{group},9{group}0,N{0},7{0},N{1},7{1},,0,CR{code}", LINKS), NAMED),
    "gene and symbol": (
        "geneId\tgeneSymbol\tDSI\tdiseaseId\tdiseaseName\tscore\n"
        + rows("{0}\tG{0}\t0.{0}1\t{1}\tIllness {1}\t{share}", GENES),
        [(str(gene), disease) for gene, disease in GENES],
    ),
    "name and id": (rows("N{0}\t7{0}\tN{1}\t7{1}\t{share}", LINKS), NAMED),
    "head, relation, tail": (rows("{0}\t{code}\t{1}", LINKS), LINKS),
    "layer first": (rows("{code} {0} {1} 1", LINKS), LINKS),
    "node, layer, node, layer": (rows("{0} {code} {1} {code} 1.5", LINKS), LINKS),
    "many layers": (rows("{0} {group} {1} {group}", LINKS), LINKS),
    "relation between two kinds": (rows("{0}\tkind{code}\t{1}", GENES), GENES),
    "row numbers": (rows("{row},{0},{1}", LINKS[::-1]), LINKS),
    "provenance": ("drug,target,source\n" + rows("{},{},lab{code}", NAMED), NAMED),
    "counts": (f"80 {len(LINKS)}\n" + rows("{} {}", LINKS), LINKS),
    "counts of a file that is cut short": ("80 900\n" + rows("{} {}", LINKS), LINKS),
    "count of nodes": ("80\n" + rows("{} {}", LINKS), LINKS),
    "numeric header": ("2019,2020\n" + rows("{},{}", NAMED), NAMED),
    "a few timed links": ("107 1 2\n114 2 3\n121 3 1\n", [(1, 2), (2, 3), (3, 1)]),
    "title": ("Friends, 2020\n\n" + rows("{},{}", NAMED), NAMED),
}


@pytest.mark.parametrize("kind", DOUBTFUL)
def test_pasting_the_advice_gives_the_right_links(kind, tmp_path, capsys):
    text, links = DOUBTFUL[kind]
    (path := tmp_path / "links.txt").write_text(text)
    with pytest.raises(gl.InputError) as raised:
        gl.read(path)
    options, flags = first_advice(raised.value)
    found = links_of(gl.read(path, **options))
    assert undirected(map(str, link) for link in found) == undirected(map(str, link) for link in links)
    assert main(["info", str(path), *flags, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["links"] == len(links)


@pytest.mark.parametrize("suffix", ["", ".parquet", ".xlsx"])
def test_frames_sheets_and_parquet_are_checked_like_text(suffix, tmp_path):
    data = frame = pd.read_csv(io.StringIO(DOUBTFUL["gene and symbol"][0]), sep="\t")
    if suffix:
        data = tmp_path / f"genes{suffix}"
        (frame.to_parquet if suffix == ".parquet" else frame.to_excel)(data, index=False)
    with pytest.raises(gl.InputError, match="one to one") as raised:
        gl.Graph(data)
    numbers, names, first, *_ = raised.value.__notes__[0].splitlines()
    assert numbers.index("[3]") == names.index("diseaseId") == first.index("C0")
    assert first_advice(raised.value)[0] == {"source": "geneId", "target": "diseaseId"}


def test_the_command_shows_the_first_rows_under_its_error(tmp_path, capsys):
    (path := tmp_path / "links.txt").write_text(rows("{0}\t{code}\t{1}\t\x1b", LINKS))
    assert main(["info", str(path)]) == 2
    assert capsys.readouterr().err.splitlines()[1:3] == ["  [0]  [1]  [2]  [3]", "  1    0    2    \\x1b"]


@pytest.mark.parametrize("top", [":START_ID,:END_ID,:TYPE\n", "Who knows whom\n"])
def test_header_true_skips_no_link_under_a_header_that_looks_like_a_title(top):
    graph = gl.read(io.StringIO(top + "a,b,\nb,c,\nc,d,\n"), header=True, format="edges")
    assert links_of(graph) == undirected(["ab", "bc", "cd"])


@pytest.mark.parametrize("header", [None, True])
def test_counts_under_a_title_are_not_read_as_a_link(header):
    text = f"Our own network\n{{}}80 {len(LINKS)}\n" + rows("{} {}", LINKS)
    with pytest.raises(gl.InputError, match='put "# " before it'):
        gl.read(io.StringIO(text.format("")), header=header)
    assert links_of(gl.read(io.StringIO(text.format("# ")), header=header)) == undirected(LINKS)


def test_contacts_under_a_title():
    text = "Contacts at the school\n\n20 1 2\n40 2 3\n40 1 3\n60 3 4\n"
    assert links_of(gl.read(io.StringIO(text))) == undirected([(1, 2), (2, 3), (1, 3), (3, 4)])


def test_a_column_named_w_may_be_an_end():
    assert links_of(gl.read(io.StringIO("v,w,label\n" + rows("{},{},{code}", LINKS)))) == undirected(LINKS)


@pytest.mark.parametrize("rest", ["2 5 6\n1 3 5\n2 4 6\n", "5 6\n4 5 6\n"])
def test_a_small_metis_file_that_is_cut_short_is_no_table(rest):
    with pytest.raises(gl.InputError, match="METIS") as raised:
        gl.read(io.StringIO("6 9\n" + rest))
    assert gl.read(io.StringIO("6 9\n" + rest), **first_advice(raised.value)[0]).n_nodes == 6


def test_pairs_need_not_form_a_network():
    graph = gl.Graph(LINKS)
    one_to_one = [(node, node + 40, node + 1) for node in range(1, 30)]
    for pairs in (one_to_one, io.StringIO("".join(f"{a} {b} {c}\n" for a, b, c in one_to_one))):
        assert (pair_ids(graph, pairs)[1] + 1).tolist() == list(range(41, 70))
    with pytest.raises(gl.InputError, match="column 0 and column 2, keep only those"):
        pair_ids(graph, io.StringIO(rows("{0} {code} {1}", LINKS)))


@pytest.mark.parametrize("shape", [(30, 30), (10, 15)])
def test_two_numberings_that_are_short_or_of_one_length_are_not_merged(shape):
    cells = np.argwhere(np.random.default_rng(0).random(shape) < 0.2) + 1
    with pytest.raises(gl.InputError, match="numbering of its own"):
        gl.read(io.StringIO(rows("{} {}", cells)))


def test_a_file_of_random_pairs_or_of_links_to_a_few_hubs_has_one_side():
    drawn = np.random.default_rng(0).integers(0, 30, (200, 2))
    for links in (drawn, *(nx.scale_free_graph(300, seed=seed).edges() for seed in range(5))):
        assert not gl.read(io.StringIO(rows("{} {}", links))).bipartite


def test_an_empty_name_among_numbers_is_no_node():
    with pytest.raises(gl.InputError, match=r"row 1 .* lacks one end"):
        gl.Graph(pd.DataFrame({"source": [1, "", "a"], "target": [2, 1, 2]}))


def test_a_relation_between_named_nodes_is_no_end():
    graph = gl.read(io.StringIO(rows("{0}\tkind{code}\t{1}", NAMED)))
    assert links_of(graph) == undirected(NAMED)
    assert "the ends are column 0 and column 2" in str(graph.cleaning)


def test_a_long_sorted_table_is_judged_by_all_of_it():
    rng = np.random.default_rng(0)
    heads, tails = np.sort(rng.integers(0, 15_000, 100_000)), rng.integers(0, 15_000, 100_000)
    codes = rng.integers(0, 237, len(heads))
    for columns, in_doubt in (([heads, codes, tails], True), ([heads, tails, codes], False)):
        array = np.column_stack(columns)
        for data in (array, io.StringIO(pd.DataFrame(array).to_csv(header=False, index=False))):
            if in_doubt:
                with pytest.raises(gl.InputError, match="source=0, target=2"):
                    gl.Graph(data)
            else:
                assert gl.Graph(data).n_links == gl.Graph(array[:, :2]).n_links


@pytest.mark.parametrize(
    "text",
    [
        rows("{}\t{}\t{code}\t88000{row}", RATINGS),
        rows("{}::{}::4::97830{row}", RATINGS),
        rows("{1} {0}", RATINGS),
        "source,target\n" + rows("{},{}", RATINGS),
        "userId,movieId\n1,2\n1,3\n2,1\n",
    ],
    ids=lambda text: text[:16],
)
def test_two_numberings_are_never_merged_unasked(text):
    with pytest.raises(gl.InputError, match="numbering of its own") as raised:
        gl.read(io.StringIO(text))
    sides = gl.read(io.StringIO(text), **first_advice(raised.value)[0]).sides
    assert sorted(sides) in ([40, 70], [2, 3])
    assert gl.read(io.StringIO(text), bipartite=False).n_nodes == max(sides)


@pytest.mark.parametrize(
    "links",
    [
        [(a, b) for a, b in RATINGS if a < b],
        [(a, b) for a, b in RATINGS if a != b],
        np.random.default_rng(0).integers(0, 50, (400, 2)).tolist(),
        [*((a, b) for a, b in RATINGS if b > 40), *LINKS[:30], *((b, a) for a, b in LINKS[:30]), (5, 5)],
        [(0, 1, 5), (0, 2, 3), (0, 3, 2)],
        [(1, 2), (1, 3), (2, 1), (2, 9)],
        [("a", "b", "friend"), ("c", "d", "foe")],
    ],
    ids=[
        "lower id first",
        "a crawl without self-loops",
        "random",
        "mutual links",
        "a weighted star",
        "typed",
        "typed with kinds",
    ],
)
def test_one_sided_lists_raise_no_doubt(links):
    assert links_of(gl.Graph(links)) == undirected(link[:2] for link in links if link[0] != link[1])


def test_a_declared_count_is_checked():
    for top in ("# Nodes: 80 Edges: {}\n", "% sym unweighted\n% {} 80 80\n"):
        whole, cut = (gl.read(io.StringIO(top.format(n) + rows("{} {}", LINKS))) for n in (len(LINKS), 900))
        assert str(whole.cleaning) == ""
        assert f"declares 900 links but holds {len(LINKS)}" in str(cut.cleaning)
    with pytest.raises(gl.InputError, match="node 9, outside the 3 nodes declared"):
        gl.read(io.StringIO("% sym unweighted\n% 2 3 3\n1 2\n2 9\n"))


def test_konect_defines_its_ends():
    text = "% bip posweighted\n" + rows("{code} {1} {0}", LINKS)
    assert gl.read(io.StringIO(text)).sides[0] == 3


def test_the_notice_names_the_ends_and_what_went_unused():
    with pytest.warns(gl.GpulinkNotice) as caught:
        gl.read(io.StringIO("flow,from,to,sign,timestamp,note\n" + rows("2,{},{},-1,{row},x", LINKS)))
    for part in (
        'flow (weight="flow"), sign (where=), timestamp (time="timestamp")',
        "the ends are from and to",
        "in a result means nothing",
    ):
        assert part in str(caught[0].message)


def test_real_one_sided_lists_are_read_unasked(shared):
    for folder in ("classic", "large", "directed", "weighted", "temporal"):
        for path in (shared / folder).iterdir():
            assert not gl.read(path).bipartite, path.name


def test_every_shared_case_is_read_rightly_or_asks(shared):
    cases, wrong = shared.parent / "cases", {}
    for case in csv.DictReader((cases / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        path, options = cases / case["file"], keywords(case["may_ask_for"])
        try:
            graph = gl.read(path)
        except gl.InputError as error:
            if not case["nodes"]:
                continue
            if not options or case["may_ask_for"] not in str(error):
                wrong[path.name] = str(error)
                continue
            graph = gl.read(path, **options)
        if case["file"] == "links-by-position.json":  # Its notes allow this reading in place of an error.
            assert links_of(graph) == undirected([(1, 2), (2, 3)])
            continue
        noticed = "notice" not in case["notes"] or "declares" in str(graph.cleaning)
        if (str(graph.n_nodes), str(graph.n_links)) != (case["nodes"], case["links"]) or not noticed:
            wrong[path.name] = repr(graph)
    assert wrong == {}
