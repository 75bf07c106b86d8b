"""LaTeX tables: users' names stay text."""

import shutil
import subprocess

import pandas as pd
import pytest

import gpulink as gl

NAMES = ["my_index", "CN>L3", "[x]", "*a&b%c#", r"\input{secret}", "$x^2~y$", "a--b|c"]


def test_names_are_escaped_and_numbers_rounded():
    table = pd.DataFrame(
        {"difference": [-0.01234, None], "p": [1e-9, 0.5]}, pd.Index(NAMES[:2], name="against")
    )
    assert gl.to_latex(table, ["a note\n\\stop"]).splitlines() == [
        r"% a note\n\stop",
        r"% This table needs \usepackage{booktabs}.",
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"Against & Difference & $p$ \\",
        r"\midrule",
        r"my\_index & $-$0.012 & $<0.001$ \\",
        r"CN\textgreater{}L3 & -- & 0.500 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX")
def test_latex_prints_every_name_as_it_was_typed(tmp_path):
    table = gl.to_latex(pd.DataFrame({"index": NAMES, "auc": 0.5}))
    preamble = r"\documentclass{article}\usepackage{booktabs,lmodern}\usepackage[T1]{fontenc}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{table}\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, capture_output=True)
    printed = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, text=True)
    assert set(NAMES) <= set(printed.split())


@pytest.fixture(scope="module")
def study():
    networks = {name: name for name in ("karate", "les-miserables", "florentine", "davis")}
    metrics = "auc,aupr,ndcg,mcc,auc_precision,precision"
    return gl.study(networks, indexes="default,Random", repeats=2, metrics=metrics, device="cpu")


def test_means_keeps_only_the_metrics_asked_for(study):
    def measured(metrics):
        return [name.removesuffix("_std") for name in study.means(metrics=metrics) if name.endswith("_std")]

    assert measured("auc") == ["auc"]
    assert measured("aupr,auc_precision") == ["average_precision", "auc_precision"]
    assert "NDCG" not in gl.to_latex(study.means(metrics="mcc"))
    with pytest.raises(gl.InputError, match="no metric 'mrr'; it has auc, "):
        study.means(metrics="mrr")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_wide_and_long_tables_fit_the_page_and_lose_no_number(study, tmp_path):
    by = {"karate": "Social", "davis": "Social", "florentine": "Transportation", "les-miserables": "Other"}
    means, compared = gl.to_latex(study.means(by)), gl.to_latex(study.compare("RA", "L3,CH2-L3", by))
    assert means.count("$\\pm$") == 23 * 6  # Only the group of two networks has deviations.
    assert compared.count("begin{tabular}") == 1
    tables = "\n\n".join([means, compared, gl.to_latex(study.compare("RA")), gl.to_latex(study)])
    preamble = r"\documentclass{article}\usepackage{booktabs}\parindent=0pt\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{tables}\\end{{document}}")
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, text=True)
    assert "Overfull" not in log
