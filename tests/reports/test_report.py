import base64
import html
import json
import math
import os
import re
import shlex
import shutil
import subprocess

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import gpulink as gl
from gpulink.cli.main import main
from gpulink.indexes.scorer import Scorer
from gpulink.reports import findings
from gpulink.reports.neighbourhoods import Neighbourhoods
from gpulink.reports.precision_curves import PrecisionCurves
from gpulink.text import percent
from gpulink.topk.selection import Links, Selection
from tests.support.event_logs import event_log, timed_graph

NAMES = [
    '<script>document.title="ran"</script>',
    "</td><img src=x onerror=alert(1)>",
    "{{ 7*7 }}",
    "a\u202eb&amp;",
]
LABELS = {
    "3": "=1+1",
    "8": "<b>KRTAP10-3 and a long description</b>",
    "13": "a; b - c",
    "31": "ENSG00000132475",
}


def parsed(page):
    return BeautifulSoup(page, "html.parser")


def listed(page):
    rows = page.select("#predicted tbody tr")
    return [
        [end.select_one(".name").text for end in row.select(".end")] + [row.select_one(".via").text]
        for row in rows
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A network whose hubs have awkward names, with a loop and a filtered row, and its report."""
    folder = tmp_path_factory.mktemp("private")
    graph = nx.relabel_nodes(nx.karate_club_graph(), dict(zip([0, 33, 1, 2], NAMES, strict=True)))
    rows = [(str(a), str(b), 9) for a, b in graph.edges] + [("5", "5", 9), ("5", "20", 1)]
    pd.DataFrame(rows, columns=["source", "target", "sure"]).to_csv(folder / "my <links>.csv", index=False)
    words = ["--where", "sure > 5", "--index", "RA", "--top", "30", "-o", str(folder / "page.html")]
    pd.Series(LABELS, name="label").to_csv(folder / "labels.csv", index_label="id")
    words += ["--labels", str(folder / "labels.csv"), "--max-per-node", "6"]
    assert main(["report", str(folder / "my <links>.csv"), *words]) == 0
    return folder


@pytest.fixture
def page(folder):
    return parsed((folder / "page.html").read_text(encoding="utf-8"))


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
def test_the_page_holds_the_librarys_results_as_text(folder, page):
    graph = gl.read(folder / "my <links>.csv", where="sure > 5")
    options = {"top": 30, "max_per_node": 6, "labels": LABELS}
    expected = gl.predict(graph, "RA", explain=True, **options).replace("\u202e", r"\\u202e", regex=True)
    assert listed(page) == expected[["source_label", "target_label", "via"]].values.tolist()
    assert all(name in page.text for name in [*NAMES[:3], *LABELS.values()])
    assert all(words in page.text for words in gl.capability(graph).table["advice"])
    validation = gl.predict(graph, "RA", validate=True, repeats=5, **options).attrs["validation"]
    assert [row("td")[1].text.removeprefix("up to ") for row in page.select("#precision tbody tr")] == [
        percent(row["precision"]) for row in validation["by_missing"]
    ]
    assert "no forecast" in page.select_one(".lead").text
    assert "dropped 1 self-loop" in page.text
    assert page.h1.text == "my <links>.csv"


def test_the_page_stands_alone_and_keeps_the_folder_private(folder, page):
    assert not page.select("script, link, iframe, [onerror]")
    assert [image["src"][:22] for image in page("img")] == ["data:image/png;base64,"]
    assert {link["href"] for link in page.select("a:not([download])")} == {
        f"#{heading['id']}" for heading in page("h2")
    }
    assert folder.name not in str(page)


def test_its_commands_make_the_same_page(folder, page, monkeypatch):
    monkeypatch.chdir(folder)
    commands = [shlex.split(line) for line in page.pre.text.strip().splitlines()]
    assert [words[1] for words in commands] == ["capability", "evaluate", "robustness", "predict", "report"]
    assert [main(words[1:]) for words in commands] == [0] * 5
    assert (folder / "report.html").read_bytes() == (folder / "page.html").read_bytes()


MEASURE = """<script>
onload = () => { document.body.textContent = JSON.stringify(Array.from(frames, (frame) => {
  const all = (selector) => [...frame.document.querySelectorAll(selector)];
  const lines = (name) => {
    const range = new Range();
    range.selectNode(name.firstChild);
    return range.getClientRects();
  };
  return {
    title: frame.document.title,
    overflow: frame.document.documentElement.scrollWidth - frame.innerWidth,
    names: all(".name").length,
    broken: all(".name")
      .filter((name) => new Set(Array.from(lines(name), (box) => box.top)).size > 1)
      .map((name) => name.textContent),
    cut: all(".name, .wide:has(.links)").filter((box) => box.scrollWidth > box.clientWidth + 1).length,
    pictures: all("img").filter((image) => image.naturalWidth).length,
  };
})) }</script>"""


def test_a_browser_breaks_no_name_that_fits_a_line_and_runs_nothing(folder, page, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("no chromium on PATH")
    inner = html.escape((folder / "page.html").read_text(encoding="utf-8"))
    frames = "".join(f'<iframe width="{width}" srcdoc="{inner}"></iframe>' for width in (1100, 700, 360))
    (outer := tmp_path / "outer.html").write_text(
        f'<meta charset="utf-8">{MEASURE}{frames}', encoding="utf-8"
    )
    off = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", "--dump-dom", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += [f"--disable-{name}" for name in off]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    done = subprocess.run([browser, *flags, outer.as_uri()], capture_output=True, timeout=120)
    widths = json.loads(parsed(done.stdout.decode()).body.text)
    assert [shown.pop("overflow") <= 0 for shown in widths] == [True] * 3
    title = "my <links>.csv: link prediction"
    laptop, tablet, phone = (shown.pop("broken") for shown in widths)
    assert laptop == tablet == [] and all(len(name) > 30 for name in phone)  # Those pass a phone's line.
    names = len(page.select(".name"))
    assert widths == [{"title": title, "names": names, "cut": 0, "pictures": 1}] * 3


def test_the_saved_list_is_the_commands(folder, page, monkeypatch):
    monkeypatch.chdir(folder)
    command = next(line for line in page.pre.text.splitlines() if line.startswith("gpulink predict"))
    assert main([*shlex.split(command)[1:], "-o", "list.csv"]) == 0
    saved = base64.b64decode(page.select_one("a[download]")["href"].partition(",")[2])
    assert saved == (folder / "list.csv").read_bytes() and b"\"'=1+1" in saved


def test_the_links_lead_and_the_words_are_plain(page):
    assert [heading["id"] for heading in page("h2")][:3] == ["links", "right", "neighbourhoods"]
    assert not re.search("p1'|p₁|holds? (the feature|it)|where=", page.text)
    assert page.select_one(".curves")["alt"].count("auto: ") == 1
    with_auc = [cell.parent.th.text for cell in page.select(".auc")]
    assert len(with_auc) == len(set(with_auc)) == 22
    for table in page.select(".bars, .links"):
        table.decompose()
    assert not re.search(r"\b0\.\d{3}\b(?!%)", page.body.text)  # No other figure is written like an AUC.


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
@pytest.mark.parametrize("kind", ["random", "time", "later"])
def test_the_curve_passes_through_the_lists_own_precision(kind, monkeypatch):
    monkeypatch.setattr(findings, "LIMITS", {**findings.LIMITS, "auto": (0, 0), "robustness": (0, 0)})
    log, options = event_log(1, n_events=300), {"index": "RA", "top": 25, "max_per_node": 3}
    graph = timed_graph(log, directed=True) if kind == "time" else gl.Graph(timed_graph(log[:200]).links())
    later = {"later": log[["source", "target"]]} if kind == "later" else {}
    made = gl.report(graph, **options, **later)
    attrs = gl.predict(
        graph, **options, **later or {"validate": True, "repeats": 3 if kind == "time" else 5}
    ).attrs
    expected = attrs.get("later", attrs)["precision"]
    assert made.curves.loc[25, "RA"] == pytest.approx(expected) and expected > 0
    assert f"listed here ({percent(expected)})" in parsed(made.html).select_one(".lead").text
    assert len(made.curves.columns) == 4 and "auto is left out of the curves" in made.left_out[-1]


def test_the_curve_begins_with_the_list_even_if_a_longer_one_begins_otherwise():
    arcs = [(0, 1), (1, 2), (2, 3), (3, 4)]
    training, whole = gl.Graph(arcs, device="cpu").batch, gl.Graph([*arcs, (0, 4)], device="cpu").batch
    curves = PrecisionCurves([Scorer("CN")], Selection(3), 0, at_random=False)
    curves.measure(training, whole, Links(np.int32([0]), np.int32([4]), ()))
    assert curves.table()["CN"].tolist() == [1, 0, 0]


def test_a_drawing_holds_the_graphs_own_arcs():
    arcs = nx.gnp_random_graph(14, 0.2, seed=3, directed=True)
    drawer = Neighbourhoods(gl.Graph(arcs, directed=True).batch)
    links = arcs.to_undirected()
    for a, b in list(nx.non_edges(arcs))[::9]:
        drawing = drawer.of(a, b, [])
        lengths = [len(path) - 1 for path in nx.all_simple_paths(links, a, b, cutoff=3)]
        assert (drawing.n_common, drawing.n_paths_of_three) == (lengths.count(2), lengths.count(3))
        assert drawing.is_reversed_arc == arcs.has_edge(b, a)
        dots = [*drawing.ends, *drawing.inner]
        assert len({dot[1:] for dot in dots}) == len(dots) and bool(drawing.lines) == (
            max(lengths, default=0) > 1
        )
        for line in drawing.lines:
            x0, y0, _, _, x1, y1 = map(float, re.findall(r"[\d.]+", line.path))
            u, v = (min(dots, key=lambda dot: math.dist(dot[1:], at)).node for at in ((x0, y0), (x1, y1)))
            assert (line.head_at_end, line.head_at_start) == (arcs.has_edge(u, v), arcs.has_edge(v, u))


def test_the_page_says_which_parts_a_large_graph_lacks(real_device, monkeypatch, quick):
    monkeypatch.setattr(findings, "LIMITS", dict.fromkeys(findings.LIMITS, (50, 1e9)))
    made = gl.report("karate", device=real_device)
    assert list(made.results) == ["capability", "evaluate", "predict"]
    assert "L3" not in made.results["evaluate"].table.index
    precision = made.results["capability"].measured["precision"]
    assert precision["L3"] > precision["RA"] and made.results["predict"].attrs["index"] == "L3"
    assert len(made.left_out) == 3
    assert all("78 links" in words and words in parsed(made.html).text for words in made.left_out)
    assert gl.report("karate", full=True, index="L3", device=real_device).left_out == []


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
@pytest.mark.parametrize(
    ("graph", "n_listed"),
    [
        (nx.path_graph(3), 1),
        (nx.complete_graph(6), 0),
        (nx.star_graph(12), 50),
        (nx.path_graph([(0, 1), "a", 2.5]), 1),
    ],
)
def test_a_graph_too_small_to_evaluate_still_gets_a_page(graph, n_listed):
    made = gl.report(graph)
    assert len(listed(parsed(made.html))) == n_listed
    assert parsed(made._repr_html_()).iframe["srcdoc"].endswith(made.html[-200:])


def test_no_other_file_is_replaced(tmp_path):
    (links := tmp_path / "links.html").write_text("1 2\n2 3\n")
    with pytest.raises(gl.InputError, match="is an input"):
        gl.report(links, links)
    with pytest.raises(gl.InputError, match="web page"):
        gl.report("karate", tmp_path / "table.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["1 2\n2 3\n"]
