import os
import shlex
import shutil
import subprocess

import networkx as nx
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import gpulink as gl
from gpulink.cli.main import main
from gpulink.reports import findings
from gpulink.text import percent

NAMES = [
    '<script>document.title="ran"</script>',
    "</td><img src=x onerror=alert(1)>",
    "{{ 7*7 }}",
    "a\u202eb&amp;",
]


def parsed(page):
    return BeautifulSoup(page, "html.parser")


def listed(page):
    return [[cell.text for cell in row("td")] for row in page.select("#predicted tbody tr")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A network whose hubs have awkward names, with a loop and a filtered row, and its report."""
    folder = tmp_path_factory.mktemp("private")
    graph = nx.relabel_nodes(nx.karate_club_graph(), dict(zip([0, 33, 1, 2], NAMES, strict=True)))
    rows = [(str(a), str(b), 9) for a, b in graph.edges] + [("5", "5", 9), ("5", "20", 1)]
    pd.DataFrame(rows, columns=["source", "target", "sure"]).to_csv(folder / "my <links>.csv", index=False)
    words = ["--where", "sure > 5", "--index", "RA", "--top", "30", "-o", str(folder / "page.html")]
    assert main(["report", str(folder / "my <links>.csv"), *words]) == 0
    return folder


@pytest.fixture
def page(folder):
    return parsed((folder / "page.html").read_text(encoding="utf-8"))


@pytest.mark.filterwarnings("ignore::gpulink.GpulinkNotice")
def test_the_page_holds_the_librarys_results_as_text(folder, page):
    graph = gl.read(folder / "my <links>.csv", where="sure > 5")
    expected = gl.predict(graph, "RA", top=30, explain=True).replace("\u202e", r"\\u202e", regex=True)
    assert [[row[1], row[2], row[4]] for row in listed(page)] == expected[
        ["source", "target", "via"]
    ].values.tolist()
    assert all(name in page.text for name in NAMES[:3])
    assert all(words in page.text for words in gl.capability(graph).table["advice"])
    validation = gl.predict(graph, "RA", top=30, validate=True, repeats=5).attrs["validation"]
    assert [cell.text.removeprefix("up to ") for cell in page.select("#precision tr")[1]("td")] == [
        percent(row["precision"]) for row in validation["by_missing"]
    ]
    assert "no forecast" in page.select_one(".lead").text
    assert "dropped 1 self-loop" in page.text
    assert page.h1.text == "my <links>.csv"


def test_the_page_stands_alone_and_keeps_the_folder_private(folder, page):
    assert not page.select("script, link, iframe, [onerror]")
    assert [image["src"][:22] for image in page("img")] == ["data:image/png;base64,"] * 3
    assert {link["href"] for link in page("a")} == {f"#{heading['id']}" for heading in page("h2")}
    assert folder.name not in str(page)


def test_its_commands_make_the_same_page(folder, page, monkeypatch):
    monkeypatch.chdir(folder)
    commands = [shlex.split(line) for line in page.pre.text.strip().splitlines()]
    assert [words[1] for words in commands] == ["capability", "evaluate", "robustness", "predict", "report"]
    assert [main(words[1:]) for words in commands] == [0] * 5
    assert (folder / "report.html").read_bytes() == (folder / "page.html").read_bytes()


def test_a_browser_shows_it_and_runs_nothing(folder, page, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("no chromium on PATH")
    off = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", "--dump-dom", f"--user-data-dir={tmp_path}"]
    flags += [f"--disable-{name}" for name in off]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    done = subprocess.run(
        [browser, *flags, (folder / "page.html").as_uri()], capture_output=True, timeout=120
    )
    shown = parsed(done.stdout.decode())
    assert shown.title.text == "my <links>.csv: link prediction"
    assert listed(shown) == listed(page)


def test_the_page_says_which_parts_a_large_graph_lacks(real_device, monkeypatch):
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
    ("graph", "n_listed"), [(nx.path_graph(3), 1), (nx.complete_graph(6), 0), (nx.star_graph(12), 50)]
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
