"""Edge lists and matrices as people save and type them."""

import io
import random
import unicodedata

import pytest

import gpulink as gl
from gpulink.graph import pair_ids
from gpulink.graph.networks import read_networks
from tests.support.reading import links_of, undirected

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")

NUMBERS = undirected([(1, 2), (2, 3), (3, 10)])
PEOPLE = undirected([("Ann Lee", "Bo"), ("Bo", "Chloé"), ("Chloé", "Ann Lee")])


def read(text, **options):
    return gl.read(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n3 10",
        "1,2\r\n2,3\r\n3,10\r\n",
        "1;2\r2;3\r3;10\r",
        "1|2\n2|3\n3|10\n",
        "   1    2  0.5\n   2 \t  3  0.25 \n   3   10  1\n",
        "1\t2\n2 3\n3\t10\n",
        "1 2 0,5\n2 3 1,5\n3 10 2,5\n",
        "1 2\n2 3 0.5\n3 10\n",
        "1 2 {'weight': 1, 'a': 2}\n2 3 {}\n3 10 {'weight': 4}\n",
        "1 2 # first\n2 3\n3 10\n",
        "1, 2\n\n  \n2 ,3\n,\n3,10\n,\n",
        '"1", "2"\n"2", "3"\n"3", "10"\n',
        "1.0,2\n2.0,3\n3.0,10\n",
        "1.000000000000000000e+00 2.000000000000000000e+00\n2.0e+00 3.0e+00\n3.0e+00 1.0e+01\n",
        "# a comment, with a comma\n1,2\n#2,9\n2,3\n% more\n3,10\n",
        "# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t10\n",
        "#id\tGene A\tGene B\n7\t1\t2\n8\t2\t3\n9\t3\t10\n",
        "a,b\n1,2\n2,3\n3,10\n",
        "whatever anything\n1 2\n2 3\n3 10\n",
        "WEIGHT;TARGET ;Source\n0,5;2;1\n0,5;3;2\n1;10;3\n",
        ",0,1\n0,1,2\n1,2,3\n2,3,10\n",
        ",foo,bar\n0,1,2\n1,2,3\n2,3,10\n",
        '"from" "to"\n"1" 1 2\n"2" 2 3\n"3" 3 10\n',
        "source,target,\n1,2,\n2,3,\n3,10,\n",
        "source,target,weight\n1,2\n2,3,5\n3,10,\n",
        "sep=;\nsource;target\n1;2\n2;3\n3;10\n",
        "Flights from Oslo to Rome\n\n1 2\n2 3\n3 10\n",
        "My network,\n,\nExported,2024\n\nx,y\n1,2\n2,3\n3,10\n",
        "source,target\n1,2\nsource,target\n2,3\n3,10\n",
        "\ufeffsource,target\n1,2\n\ufeffsource,target\n2,3\n3,10\n",
        "1,2\n2,3\n3,10\nsource,target\n",
        "```csv\nsource,target\n1,2\n2,3\n3,10\n```\n",
        "source,target,weight\n-,-,(kg)\n1,2,1\n2,3,1\n3,10,1\n",
        "1,2\n2.0,3\n3,1e+01\n",
        "Title\n#id\tGene A\tGene B\n7\t1\t2\n8\t2\t3\n9\t3\t10\n",
        "1 2 0 0 0 0 1\n2 3 0 0 1 0 0\n3 10 0 0 0 0 0\n",
        "1 -> 2\n2 -> 3\n3 -> 10\n",
        "2020-01-01,1,2\n2020-01-01,2,3\n2020-01-02,3,10\n",
    ],
)
def test_numbered_links_however_they_are_written(text):
    assert links_of(read(text)) == NUMBERS


CLEAN = "Ann Lee,Bo\nBo,Chloé\nChloé,Ann Lee\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        *(f"Source,Target\n{CLEAN}".encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        unicodedata.normalize("NFD", CLEAN[:20]) + CLEAN[20:],
        CLEAN.replace(" ", "\u00a0", 1),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " ; "),
        '"Ann Lee"  Bo\nBo\tChloé\nChloé "Ann Lee" \n',
        "0,1\n" + CLEAN,
        "V1,V2\n" + CLEAN,
        "Person 1,Person 2\n" + CLEAN,
        "winner,loser\n" + CLEAN,
        "#from,to\n" + CLEAN,
        "Who knows whom\n" + CLEAN,
        "foo,bar,baz\n" + CLEAN.replace("\n", ",1\n"),
        CLEAN + "#Bo,Dee\n",
    ],
)
def test_named_links_however_they_are_written(data):
    assert links_of(read(data)) == PEOPLE


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nb,c\n",
        "u,v\nv,w\n",
        "alice,bob\n",
        "alice,bob\ncarol,dave\n",
        "node1,node2\nnode3,node4\n",
        "BRCA1,BRCA2\nTP53,MDM2\nTP53,CDK4\n",
        "gene,protein\nprotein,rna\n",
        "0,1\n1,2\n",
        "x,1\n1,2\n",
        "007,7\n7,0x7\n-0,0\n",
        "".join(f"{n},{n + 1}\n" for n in range(30_000)) + "5,007\n",
        "go,from\nfrom,to\nto,be\n",
        "NA,null\nnull,nan\nNone,N/A\n",
        "1.0,1\n1,1.5\n",
        "#metoo,#blm\n#blm,#vote\n",
        "#metoo,ann\n#blm,ann\n",
        "100%,5'-end\n5'-end,6\" disk\n",
        "x9,y9\n" + "".join(f"n{n},n{n + 1}\n" for n in range(400)) + "n3,x9\n",
    ],
    ids=lambda text: text[:30],
)
def test_a_first_link_stays_a_link_and_names_survive(text):
    graph = read(text)
    written = undirected(line.split(",") for line in text.splitlines())
    assert {frozenset(map(str, link)) for link in links_of(graph)} == written


WORDS = "ann Bo CY Dee_Lee gene user TP53 TP63 x1 x2 a b node7 007 12 3 NA weight é 1.5 id time".split()  # noqa: SIM905


def test_no_link_is_lost_to_a_header_and_no_header_read_as_a_link():
    rng, settled = random.Random(0), 0
    for _ in range(400):
        links = [rng.sample(WORDS, 2) for _ in range(rng.choice([8, 30]))]
        separator, weight = rng.choice(", ;\t"), rng.choice([[], ["0.5"]])
        header = rng.choice([None, None, ["Source", "Target"], ["protein1", "protein2"], ["Ego", "Alter"]])
        rows = [header + ["strength"] * len(weight)] if header else []
        rows += [link + weight for link in links]
        text = "".join(separator.join(row) + "\n" for row in rows)
        recurs = any(name in link for name in links[0] for link in links[1:])
        if header or recurs:
            assert {frozenset(map(str, link)) for link in links_of(read(text))} == undirected(links), text
            settled += 1
    assert settled > 300


def test_a_padded_id_is_seen_wherever_it_falls():
    for place in range(2**18 - 3, 2**18 + 3):
        links = "1,2\n" * (place // 4 - 1) + "1" * (1 + place % 4) + ",2\n"
        assert "07" in read(links + "07,2\n").nodes


@pytest.mark.parametrize("largest", [10**12, 2**63 - 1, 9_999_999_999_999_999_999])
def test_long_ids_keep_every_digit(largest):
    assert read(f"{largest} {largest - 1}\n5 {largest}\n").nodes.tolist() == [5, largest - 1, largest]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no links"),
        ("source,target\n", "holds no links"),
        ("1\n2\n3\n", "line 1 lacks one end"),
        ("1\n1,2\n2,3\n", "line 1 lacks one end"),
        ("# c\nsource,target\n1,2\n\n3,\n4,5\n", "line 5 lacks one end"),
        ("a\tb\t1\nb\t\t2\nb\tc\t3\n", "line 2 lacks one end"),
        ("1\t2\t1\n2\t\t2\n2\t3\t3\n", "line 2 lacks one end"),
        ("1 2\r\n# c\r\n3\r\n", "line 3 lacks one end"),
        ("source,target,w\n1,2,3\n,,4\n", "line 3 lacks one end"),
        ("source,target\nAnn,Bo\nLee, Ann,Bo\n", "line 3 has 3 fields"),
        ("Oslo Rome\nRome Paris\nNew York Rome\n", "line 3 has 3 fields"),
        ("1 2\n2 3\n3 4 5 6 7\n", "adjlist"),
        ('source,target,note\na,b,"oops\nb,c,x\nc,d,y\n', "line 2 opens a quote"),
        ("source,target\n" + "a,b\n" * 400 + 'a,"b\nc,d\n', "line 402 opens a quote"),
        ("Mentor,Pupil\nAnn,Bo\nBo,Cy\n", "line 1 .* header=True .* header=False"),
        ("4 5\n1 2\n2 3\n3 4\n4 1\n1 3\n", "counts of nodes and links"),
        ("1,2\n1.0,3\n", "both 1 and 1.0: write them alike"),
        ("1,2\n#N/A,3\n2,3\n", "ends at #N/A"),
        ("#REF!,2\n1,3\n2,3\n", "ends at #REF!"),
        ("source,target\nann,#N/A\nbo,#N/A\n", "ends at #N/A"),
        (",n1,n2,n3,note\nn1,0,1,1,x\nn2,1,0,0,y\nn3,1,0,0,z\n", "a matrix with text"),
        ("n1,n2,n3,name\n0,2,1,n1\n2,0,0,n2\n1,0,0,n3\n", "a matrix with text"),
        ("1,2\n1.23457E+18,2\n", "lost its last digits"),
        ("a,b,c,d\n0,1,0,0\n#REF!,0,1,0\n0,1,0,0\n0,0,0,0\n", "line 3: '#REF!' in the matrix"),
        ("id,from,to\n1,5,6\n2,6,7\nTotal,11,13\n", "holds totals"),
        ("luke\nleia,han\nhan,ben\n", "line 1 lacks one end"),
        (",luke\nleia,han\nhan,ben\n", "line 1 lacks one end"),
        ("1 2 3\n2 1 3 4\n3 1 2\n4 2\n", "adjlist"),
        ("1 binds 2\n2 binds 3\n3 binds 10\n", "source=0, target=2"),
        ("(1, 2)\n(2, 3)\n", "in brackets"),
        ("\0\0\0\0\1\0\0\0" * 9, "neither text"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nx,0,1,0\n", "column 'c' has no row"),
    ],
)
def test_a_fault_or_doubt_is_named(text, message):
    with pytest.raises(gl.InputError, match=message):
        read(text)


def test_options_settle_what_a_file_leaves_open():
    text = "Mentor,Pupil\nAnn,Bo\nBo,Cy\n"
    assert (read(text, header=True).n_links, read(text, header=False).n_links) == (2, 3)
    assert read(text, source="pupil", target="MENTOR").n_links == 2
    assert read("4 5\n1 2\n2 3\n3 4\n4 1\n1 3\n", header=True).n_nodes == 4
    assert links_of(read("9 1 2\n9 2 3\n8 3 10\n", source=1, target="2")) == NUMBERS
    assert links_of(read("1 2\n2 3\n3 10 2\n10\n", format="adjlist")) == NUMBERS
    assert "Ĺo" in read("Ĺo,Bo\nBo,Cy\n".encode("cp1250"), encoding="cp1250").nodes


def test_two_spellings_of_a_number_that_are_known_to_be_two_nodes():
    assert list(read("source,target\n1,2\n'1.0,2\n").nodes) == ["1", "1.0", "2"]
    assert list(read('*Vertices 3\n1 "1"\n2 "1.0"\n3 "2"\n*Edges\n1 3\n2 3\n').nodes) == ["1", "1.0", "2"]


SCORED = """protein1\tprotein2\tEvidence Type\tcombined_score
a\tb\tphysical\t900
b\tc\tgenetic\t700
c\td\tphysical\t150
d\te\tco-expression or other\t-
"""


@pytest.mark.parametrize(
    ("where", "sources"),
    [
        ("combined_score >= 700", "ab"),
        ("COMBINED_SCORE>7e2", "a"),
        ("combined_score != 700", "ac"),
        ("Evidence Type == physical", "ac"),
        ("`evidence type` = 'co-expression or other'", "d"),
        ("evidence_type != genetic and combined_score < 500 or protein1 == b", "bc"),
    ],
)
def test_where_keeps_the_rows_that_pass(where, sources):
    graph = read(SCORED, where=where)
    assert "".join(graph.links()["source"]) == sources
    assert graph.cleaning.filtered == 4 - len(sources)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("__import__('os').getcwd()", "takes comparisons"),
        ("combined_score > max(1, 2)", "takes comparisons"),
        ("1 < combined_score < 5", "takes comparisons"),
        ("combined_score > 1 and", "takes comparisons"),
        ("combined_score > 1 + 1", "takes comparisons"),
        ("score > 1", "no column 'score'; the columns are protein1"),
        ("Evidence Type > 1", "holds 'physical'"),
        ("combined_score > 1000", "no row passes"),
    ],
)
def test_where_is_never_code_and_says_what_is_wrong(where, message):
    with pytest.raises(gl.InputError, match=message):
        read(SCORED, where=where)


def test_where_reads_a_decimal_comma_but_does_not_guess_at_thousands():
    assert read("from;to;w\n1;2;0,5\n2;3;1,250\n", where="w > 1").n_links == 1
    with pytest.raises(gl.InputError, match="1,250"):
        read("from;to;w\n1;2;5\n2;3;1,250\n", where="w > 2")


def test_the_notice_names_evidence_that_went_unused():
    with pytest.warns(
        gl.GpulinkNotice, match=r"not used: Evidence Type \(where=\), combined_score \(weight="
    ):
        read(SCORED)
    assert read(SCORED, where="combined_score > 1").cleaning.unused_columns == ("Evidence Type",)


def test_the_notice_points_out_two_kinds_of_node_that_share_ids():
    ratings = "userId,movieId\na,a\na,c\nb,a\n"
    with pytest.warns(gl.GpulinkNotice, match=r"userId and movieId share 1 of their ids.*bipartite=True"):
        read(ratings)
    assert str(read(ratings, bipartite=True).cleaning) == ""


def test_a_dash_for_a_missing_id_does_not_become_a_hub():
    text = "#ID\tEntrez Gene A\tEntrez Gene B\tBioGRID ID A\tBioGRID ID B\n"
    assert links_of(read(text + "1\t5\t-\t1\t2\n2\t-\t6\t2\t3\n3\t6\t-\t3\t10\n")) == NUMBERS


def test_konect_declares_sides_direction_and_isolated_nodes():
    assert read("% bip unweighted\n% 3 4 2\n1 1\n1 2\n2 1\n").sides == (4, 2)
    graph = read("% asym unweighted\n% 2 5 5\n1 2\n2 3\n")
    assert (graph.n_nodes, graph.cleaning.direction_ignored) == (5, True)


PATH = undirected(["ab", "bc"])


@pytest.mark.parametrize(
    ("text", "links", "sides"),
    [
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", PATH, None),
        ("Title\nname;c;a;b\na;;;0,5\nb;2;0,5;\nc;;;2\n", PATH, None),
        ("a b c\na 0 1 0\nb 0 0 1\nc 0 0 NA\n", PATH, None),
        ("Name,A,B,C\na,0,1,0\nb,1,0,1\nc,0,1,0\n", PATH, None),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0\n", PATH, None),
        (",a,b,c\n0,0,1,0\n1,1,0,1\n2,0,1,0\n", PATH, None),
        ("0 1 0\n1 0 1\n0 1 0\n", undirected([(0, 1), (1, 2)]), None),
        (",5,6,7\n5,0,1,0\n6,1,0,1\n7,0,1,0\n", undirected([(5, 6), (6, 7)]), None),
        (",X5,X6,X7\n5,0,1,0\n6,1,0,1\n7,0,1,0\n", undirected([(5, 6), (6, 7)]), None),
        (",x,y\na,1,0\nb,1,1\n", undirected(["ax", "bx", "by"]), (2, 2)),
        ("plant,x,y,z\na,3,0,0\nb,0,12,0\n", undirected(["ax", "by"]), (2, 3)),
        (",x,y,Total\na,1,0,1\nb,1,1,2\nTotal,2,1,3\n", undirected(["ax", "bx", "by"]), (2, 2)),
        ("who,x,y,z\na,x,,\nb,,X,x\n", undirected(["ax", "by", "bz"]), (2, 3)),
        ("1 2 1\n2 3 1\n3 10 1\n", NUMBERS, None),
    ],
)
def test_matrices_are_told_from_lists(text, links, sides):
    graph = read(text)
    assert (links_of(graph), graph.sides) == (links, sides)


@pytest.mark.parametrize("pairs", ["1 x\n", "u,v\n1,x\n", "Source,Target,RA\n1,x,0.5\n"])
def test_a_pairs_file_finds_nodes_however_each_was_read(pairs):
    for graph in (read("1,2\n2,x\n"), gl.Graph([(1, 2), (2, "x")])):
        assert [end.tolist() for end in pair_ids(graph, io.StringIO(pairs))] == [[0], [2]]


def test_the_first_row_of_a_pairs_file_is_a_pair_if_it_names_nodes():
    graph = gl.Graph([("gene", "protein"), ("ann", "bo")])
    assert len(pair_ids(graph, io.StringIO("gene,protein\nann,bo\n"))[0]) == 2


def test_a_name_marked_as_text_leaves_the_other_rules_of_text_files_on():
    marked = "source,target,network\n'1.0,2,7\n2,3,7\n"
    with pytest.raises(gl.InputError, match="#N/A"):
        read(marked + "2,#N/A,7\n")
    assert list(read(marked + "2,Zoe\u0308,7\n3,Zo\u00eb,7\n").nodes) == ["1.0", "2", "3", "Zo\u00eb"]
    ((name, build),) = read_networks(io.StringIO(marked)).items()
    assert (name, list(build().nodes)) == (7, ["1.0", "2", "3"])
