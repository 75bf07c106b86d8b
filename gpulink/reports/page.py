"""`report`: one self-contained web page about a network."""

from __future__ import annotations

import base64
import html
import os
import shlex
from dataclasses import dataclass
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import jinja2
import pandas as pd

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
from gpulink.pickling import PlainPickle
from gpulink.reports import canvas
from gpulink.reports.findings import Findings, noted_once
from gpulink.resources.guard import within_limits
from gpulink.saving import PathLike, check_writable, saved_whole
from gpulink.text import percent, printable
from gpulink.topk.best_links import one_ranking

MOST_LINKS_LISTED = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Report(PlainPickle):
    html: str
    results: dict[str, Any]  # what capability, evaluate, robustness and predict gave, by those names
    left_out: list[str]  # what the page lacks, and why

    def save(self, path: PathLike) -> None:
        _require_page_name(path)
        with saved_whole(path) as file:
            file.write(self.html.encode())

    def __repr__(self) -> str:
        return f"<gpulink report of {', '.join(self.results) or 'a network'}: see .html and .save(path)>"

    def _repr_html_(self) -> str:
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)  # its links stay inside it
        style = "width: 100%; height: 80vh; border: 0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


@within_limits()
def report(
    g: Any,
    out: PathLike | None = None,
    *,
    top: int = 50,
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

    The page describes the network, gives advice, and shows each index within its bounds and its robustness.
    It lists the `top` missing links with their reasons, and the commands that repeat it all.

    The advice goes by `metric`, as in `capability`. The links are ranked by `index`. The default is auto, or
    RA or L3 on a large graph. A part for which the graph is too large is left out, and the page says so;
    `full=True` runs it anyway. Other keywords, such as `device`, are those of `Graph`.

    `split`, `cut` and `later` are as for `evaluate`. With `later`, the listed links that it has are marked.
    """
    require_keywords(report, graph_options)
    if require_int("top", top, least=1) > MOST_LINKS_LISTED:
        raise InputError(f"a page lists at most {MOST_LINKS_LISTED:,} links: use predict for more")
    require_int("seed", seed)
    metric = judging_metric(metric).name
    if index is not None:
        one_ranking(index)
    choice = SplitChoice(split, cut, Later.of(later, g, graph_options))
    given = {"split": None if split == "auto" else split, "cut": cut, "later": choice.later}
    given = {name: value for name, value in given.items() if value is not None}
    if out is not None:
        check_writable(out, [g, later])
        _require_page_name(out)
    with noted_once() as notices:
        graph = as_graph(g, **graph_options)
        if split == "time" or cut is not None:  # A split that the user asked for must not be left out.
            choice.splits(graph.batch, HIDDEN)
        # A graph that is made from a batch always gives pandas frames, whatever the input was.
        findings = Findings(Graph.from_batch(graph.batch), seed, full, metric, given)
        findings.gather(top, index)

    # The page shows only the file's name, since the folders above it may be private.
    name = PurePath(g).name if isinstance(g, str | os.PathLike) and g != "-" else None
    reading = {key: value for key, value in graph_options.items() if value is not None and key != "device"}
    asked = {"top": top, "index": index, "metric": metric, "title": title, "seed": seed, "full": full or None}
    calls = {**findings.calls, "report": {**asked, **given, "output": "report.html"}}
    page = _template().render(
        **findings.results,
        metric=metric,
        title=title or name or "A network",
        facts=summary.lines(graph.batch, graph.cleaning),
        notices=[text for text in notices if text != str(graph.cleaning)],
        left_out=findings.left_out,
        commands=[_command(verb, name, reading, keywords) for verb, keywords in calls.items()],
        from_file=name is not None,
        version=gpulink.__version__,
    )
    made = Report(page, findings.results, list(findings.left_out.values()))
    if out is not None:
        made.save(out)
    return made


def _require_page_name(path: PathLike) -> None:
    """Refuse other extensions, so that a slip such as `-o links.csv` cannot overwrite a table."""
    if PurePath(path).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"a report is a web page: end {path} in .html")


def _command(verb: str, file: str | None, reading: dict[str, Any], keywords: dict[str, Any]) -> str:
    """Return the shell command that does the same as a call with these keywords."""
    words = ["gpulink", verb, "FILE" if file is None else f"./{file}" if file.startswith("-") else file]
    for key, value in {**reading, **keywords}.items():
        option = "--input-format" if key == "format" else f"--{key.replace('_', '-')}"
        if key == "bipartite":
            words += [option, {True: "yes", False: "no"}.get(value, value)]
        elif isinstance(value, bool):
            words.append(option if value else f"--no-{option[2:]}")
        elif value is not None:
            words += [
                option,
                ",".join(value) if isinstance(value, list) else str(getattr(value, "name", value)),
            ]
    return shlex.join(words)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=printable,  # control codes and marks that reorder text are shown, not obeyed
    )
    environment.filters |= {"picture": _picture, "decimals": _decimals, "percent": percent}
    environment.filters |= {"horizon": horizon_in_words, "new_links_notes": new_links_notes}
    return environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))


def _picture(figure: canvas.Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(canvas.rendered(figure, "png")).decode()


def _decimals(value: float) -> str:
    return "n/a" if pd.isna(value) else f"{value:.3f}"
