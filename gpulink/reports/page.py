"""`report`: one self-contained web page about a network."""

from __future__ import annotations

import base64
import html
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath
from typing import Any

import jinja2
import pandas as pd
from jinja2.runtime import Markup

import gpulink
from gpulink.errors import InputError, require_int
from gpulink.evaluation.backtest import horizon_in_words
from gpulink.evaluation.later import Later
from gpulink.evaluation.split_kinds import SplitChoice
from gpulink.experiments.assessment import judging_metric
from gpulink.experiments.experiment import HIDDEN
from gpulink.experiments.split_words import new_links_notes
from gpulink.graph import Graph, as_graph, summary
from gpulink.graph.keywords import require_keywords
from gpulink.graph.labels import labels_of
from gpulink.models.stacked.in_words import features_in_words, meaning_of_scores
from gpulink.pickling import PlainPickle
from gpulink.reports import canvas
from gpulink.reports.commands import command, file_name
from gpulink.reports.findings import Findings, noted_once
from gpulink.reports.precision_curves import curves_in_words, plot_curves
from gpulink.reports.shown_links import ShownLinks, has_long_names
from gpulink.resources.guard import within_limits
from gpulink.saving import PathLike, check_writable, saved_whole
from gpulink.tasks.predict import check_cap
from gpulink.text import counted, percent, printable
from gpulink.topk.best_links import one_ranking

MOST_LINKS_LISTED = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Report(PlainPickle):
    html: str
    results: dict[str, Any]  # what capability, evaluate, robustness and predict gave, by those names
    left_out: list[str]  # what the page lacks, and why
    curves: pd.DataFrame | None = None  # the precision by the length of the list, with a column per ranking

    def save(self, path: PathLike) -> None:
        _require_page_name(path)
        with saved_whole(path) as file:
            file.write(self.html.encode())

    def __repr__(self) -> str:
        return f"<gpulink report of {', '.join(self.results) or 'a network'}: see .html and .save(path)>"

    def _repr_html_(self) -> str:
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)  # its links stay inside it
        style = "width: 100%; height: 80vh; border: 0"
        frame = f'sandbox="allow-downloads" title="Report" style="{style}"'
        return f'<iframe {frame} srcdoc="{html.escape(page)}"></iframe>'


@within_limits()
def report(
    g: Any,
    out: PathLike | None = None,
    *,
    top: int = 50,
    max_per_node: int | None = None,
    labels: Any = None,
    label_column: str | None = None,
    index: Any = None,
    metric: str = "precision",
    split: str = "auto",
    cut: Any = None,
    later: Any = None,
    title: str | None = None,
    seed: int = 0,
    full: bool = False,
    **graph_options: Any,
) -> Report:
    """Make a web page about a network, and save it to `out` if that is given.

    The page leads with the `top` missing links, how many may be right, and the precision of shorter and
    longer lists. It draws the best few, and then describes the network, gives advice, and shows each index
    within its bounds and its robustness. `max_per_node`, `labels` and `label_column` are as for `predict`.

    The advice goes by `metric`, as in `capability`. The links are ranked by `index`. The default is auto, or
    RA or L3 on a large graph. A part for which the graph is too large is left out, and the page says so;
    `full=True` runs it anyway. Other keywords, such as `device`, are those of `Graph`.

    `split`, `cut` and `later` are as for `evaluate`. With `later`, the listed links that it has are marked.
    """
    require_keywords(report, graph_options)
    if require_int("top", top, least=1) > MOST_LINKS_LISTED:
        raise InputError(f"a page lists at most {MOST_LINKS_LISTED:,} links: use predict for more")
    require_int("seed", seed)
    check_cap(max_per_node)
    metric = judging_metric(metric).name
    if index is not None:
        one_ranking(index)
    choice = SplitChoice(split, cut, Later.of(later, g, graph_options))
    given = {"split": None if split == "auto" else split, "cut": cut, "later": choice.later}
    given = {name: value for name, value in given.items() if value is not None}
    if out is not None:
        check_writable(out, [g, later, *(labels if isinstance(labels, tuple | list) else [labels])])
        _require_page_name(out)
    with noted_once() as notices:
        graph = as_graph(g, **graph_options)
        if split == "time" or cut is not None:  # A split that the user asked for must not be left out.
            choice.splits(graph.batch, HIDDEN)
        # A graph that is made from a batch always gives pandas frames, whatever the input was.
        findings = Findings(Graph.from_batch(graph.batch), seed, full, metric, given)
        node_labels = labels_of(graph.names, labels, label_column)
        findings.gather(index, {"top": top, "max_per_node": max_per_node, "labels": node_labels})

    listing = {"top": top, "max_per_node": max_per_node, "labels": labels, "label_column": label_column}
    shown = None
    if "predict" in findings.calls:
        findings.calls["predict"] |= listing
        if len(links := findings.results["predict"]):
            shown = ShownLinks(
                findings.graph, links, one_ranking(findings.calls["predict"]["index"]), node_labels
            )
    rows = shown.rows() if shown else []
    figures, name = summary.facts(graph.batch, graph.cleaning), file_name(g)
    hub = (
        node_labels.distinct([int(graph.batch.degree.argmax())])[0].as_py() if node_labels else figures["hub"]
    )
    reading = {key: value for key, value in graph_options.items() if value is not None and key != "device"}
    asked = {**listing, "index": index, "metric": metric, "title": title, "seed": seed, "full": full or None}
    calls = {**findings.calls, "report": {**asked, **given, "output": "report.html"}}
    page = _template().render(
        **findings.results,
        shown=shown,
        rows=rows,
        long_names=has_long_names(rows),
        outcome=findings.outcome,
        curves=findings.curves,
        max_per_node=max_per_node,
        directed=graph.directed,
        figures=figures,
        hub=hub,
        where=graph_options.get("where"),
        metric=metric,
        title=title or name or "A network",
        facts=summary.lines(graph.batch, graph.cleaning),
        notices=[text for text in notices if text != str(graph.cleaning)],
        left_out=findings.left_out,
        commands=[command(verb, name, reading, keywords) for verb, keywords in calls.items()],
        from_file=name is not None,
        version=gpulink.__version__,
    )
    made = Report(page, findings.results, list(findings.left_out.values()), findings.curves)
    if out is not None:
        made.save(out)
    return made


def _require_page_name(path: PathLike) -> None:
    """Refuse other extensions, so that a slip such as `-o links.csv` cannot overwrite a table."""
    if PurePath(path).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"a report is a web page: end {path} in .html")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpulink", "reports"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_unless_markup,
    )
    environment.filters |= {"picture": _picture, "counted": counted, "percent": percent}
    environment.filters |= {"whole_percent": _whole_percent, "curves_in_words": curves_in_words}
    environment.filters |= {"horizon": horizon_in_words, "new_links_notes": new_links_notes}
    environment.filters |= {"meaning_of_scores": meaning_of_scores, "features_in_words": features_in_words}
    return environment.get_template("page.html", globals={"plot_curves": plot_curves})


def _printable_unless_markup(value: object) -> object:
    """Show control codes and marks that reorder text, and do not obey them. A macro has already done so."""
    return value if isinstance(value, Markup) else printable(value)


def _picture(figure: canvas.Figure) -> str:
    figure.set_dpi(240)  # The page shows it larger than it is drawn.
    return "data:image/png;base64," + base64.b64encode(canvas.rendered(figure, "png")).decode()


def _whole_percent(value: float) -> str:
    return "n/a" if pd.isna(value) else f"{value:.0%}"
