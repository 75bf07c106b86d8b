"""The likeliest missing links."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from gpulink.errors import InputError, require_choice, require_int, require_number
from gpulink.evaluation.later import Later, later_check
from gpulink.graph import as_graph, end_ids, pair_ids, pairs_frame
from gpulink.graph.isolated import with_isolated
from gpulink.graph.labels import labels_of
from gpulink.graph.pairs import node_column
from gpulink.graph.undeclared_sides import LIST_ADVICE, point_out_sides
from gpulink.graph.unknown import UNKNOWN
from gpulink.models.predictor import LinkPredictor
from gpulink.pickling import PlainPickle
from gpulink.pickling.first_release import old_names
from gpulink.progress import progress
from gpulink.resources.guard import within_limits
from gpulink.topk.best_links import one_ranking, ranking_columns
from gpulink.topk.selection import Selection

__getattr__ = old_names(__name__)

DEFAULT_TOP = 100
LONGEST = 1 << 62  # a longer list than any graph has pairs


class ColumnsWithAttrs(PlainPickle, dict[str, Any]):
    """A dict of CuPy columns that can carry `attrs`, as a frame does."""

    attrs: dict[str, Any]

    def _plain_state(self) -> dict[str, Any]:
        return {"columns": dict(self), "attrs": self.attrs}

    def _set_plain_state(self, state: dict[str, Any]) -> None:
        self.update(state["columns"])
        self.attrs = state["attrs"]


@within_limits()
def predict(
    graph: Any,
    index: Any = "auto",
    *,
    top: int | None = None,
    per_node: int | None = None,
    max_per_node: int | None = None,
    min_score: float | None = None,
    nodes: Any = None,
    targets: Any = None,
    exclude: Any = None,
    unknown: str = "error",
    labels: Any = None,
    label_column: str | None = None,
    explain: bool = False,
    validate: bool = False,
    hidden: float | None = None,
    repeats: int | None = None,
    split: str = "auto",
    cut: Any = None,
    later: Any = None,
    classifier: str | None = None,
    seed: int = 0,
    directed: bool | None = None,
    weight: str | int | bool | None = None,
    time: str | int | bool | None = None,
    node_features: Any = None,
    device: Any = None,
    client: Any = None,
) -> Any:
    """Return the unlinked pairs that score highest, best first, as a frame of source, target and score.

    By a named index the list is exact, ties go by node order, and pairs that lack the index's feature are
    never listed. "auto" fits a stacked model, and puts its accuracy and inputs in `attrs["model"]`; on a
    large graph it ranks the candidates of several indexes. Its score is the chance that the pair is a link,
    if 5% of the true links are missing uniformly at random. With times it is a forecast: the chance of a
    first link within the events of `attrs["model"]["horizon"]`. `index` may also be a model from `gl.fit`.

    On a directed graph the pairs are arcs, and the reverse of a known arc may be listed.

    top: the length of one list for the whole graph, in which each pair appears once. The default is 100,
        unless `per_node` or `min_score` is given.
    per_node: the length of an independent list for each source. The result gains a `rank` column.
    max_per_node: going down the ranking, pass over a pair if either end is already listed this often.
    min_score: only pairs that score at least this; on its own, all of them.
    nodes, targets: list only these sources, and these targets. "auto" and fitted models list a node that
        has no link only if it is named here.
    exclude: pairs to leave out, in any form that holds links. Without direction, either end may come first.
    unknown: "skip" ignores names in `nodes`, `targets` and `exclude` that the graph lacks. "isolated" adds
        those in `nodes` and `targets` to the graph, without links.
    labels: readable names, as a file, a table or a mapping, or one of those for each of two sides. They add
        `source_label` and `target_label`, and name the nodes in `via`. `label_column` chooses their column.
    explain: adds `via`, the common neighbours or paths that weigh most in each link.
    validate: estimates the list's precision, as `attrs["precision"]`, with details in `attrs["validation"]`.
        On a graph with times it is a backtest: the list is made again at `repeats` earlier cuts (3), each
        before the last `hidden` (0.2) of the events that are left, or at one `cut`, and is checked against
        what followed. Otherwise, or with `split="random"`, it hides the share `hidden` (0.1) of the links,
        `repeats` times by `seed`, and supposes that the same share of the true links is missing uniformly at
        random; `by_missing` has other shares. That is no forecast of the links that will form or be found.
    later: a later snapshot or screen. It adds `in_later`, and the count of those in `attrs["later"]`.
    classifier: auto's learner, "gradient-boosting" or "random-forest". `seed` seeds it too.
    directed, weight, time, node_features: as for `Graph`.
    client: a Dask client, whose workers share out the sources.

    >>> predict([(1, 2), (2, 3), (3, 1), (3, 4)], "CN")
       source  target  score
    0       1       4      1
    1       2       4      1
    """
    scorer = one_ranking(index)
    predictor = LinkPredictor(scorer, classifier, seed, client)
    lengths = check_lengths(top, per_node, min_score)
    max_per_node = check_cap(max_per_node, per_node)
    require_choice("unknown", unknown, UNKNOWN)
    if validate:
        from gpulink.evaluation.validation import Validation

        validation = Validation(hidden, repeats, seed, split, cut)
    elif repeats is not None or hidden not in (None, 0.1):  # Programs may spell out the usual share.
        raise InputError("hidden and repeats are settings of validate, which was not asked for")
    elif split != "auto" or cut is not None:
        raise InputError("split and cut are settings of validate, which was not asked for")
    g = as_graph(graph, device, directed=directed, weight=weight, time=time, node_features=node_features)
    if unknown == "isolated":
        nodes, targets = (None if names is None else node_column(names) for names in (nodes, targets))
        g, unknown = with_isolated(g, [(nodes, None), (None, targets)]), "skip"
    ends = end_ids(g, nodes, targets, unknown)
    if exclude is not None:
        exclude = pair_ids(g, exclude, unknown, drop_loops=True, what="excluded pair")
    selection = Selection(*lengths, *ends, exclude=exclude, max_per_node=max_per_node)
    labels = labels_of(g.names, labels, label_column)
    snapshot = Later.of(later, graph, {})
    new_links = snapshot and snapshot.held_out(g.batch)

    if validate:
        repeats = validation.prepare(g.batch, predictor.by_model)
        with progress("predicting", 1 + repeats) as bar:
            with bar.step():
                links, report = predictor.links(g.batch, selection)
            with bar.step(repeats):
                listable = predictor.listable(g.batch, selection)
                validated = validation.run(predictor.training_links, selection, listable, links.size)
        report |= {"validation": validated, "precision": validated["precision"]}
    else:
        only_shown = not (explain or predictor.by_model) and len(ranking_columns(scorer)) == 1
        only_shown &= max_per_node is None and later is None
        links, report = predictor.links(g.batch, replace(selection, wide_ids=only_shown))
    point_out_sides(g, LIST_ADVICE)

    ranked_by = ranking_columns(scorer)
    columns = {"source_label": labels.of(links.a), "target_label": labels.of(links.b)} if labels else {}
    columns["score"] = links.score
    for column, scores in zip(ranked_by[1:], links.keys[1:], strict=True):
        columns[f"score_{column.name}"] = scores
    if selection.per_node:
        columns["rank"] = links.ranks
    if new_links:
        columns["in_later"] = new_links.whole.has_arc(links.a, links.b)
        report["later"] = later_check(new_links, predictor.listable(g.batch, selection), columns["in_later"])
    if explain:
        from gpulink.topk.explain import reasons

        columns["via"] = reasons(g, ranked_by, links.a, links.b, labels.distinct if labels else None)
    frame = pairs_frame(g, links.a, links.b, columns)
    frame = ColumnsWithAttrs(frame) if isinstance(frame, dict) else frame
    frame.attrs = {"index": scorer.rankings[0].name, "device": g.device, **report}
    return frame


def check_cap(max_per_node: Any, per_node: Any = None) -> int | None:
    if max_per_node is not None and per_node is not None:
        raise InputError(
            "max_per_node limits how often a node appears in one list of the whole graph, "
            "so it goes with top and not with per_node"
        )
    return None if max_per_node is None else require_int("max_per_node", max_per_node, least=1)


def check_lengths(top: Any, per_node: Any, min_score: Any) -> tuple[int | None, int | None, float | None]:
    """Return the three options that limit a list, checked, and with the default length if none is given."""
    if top is not None and per_node is not None:
        raise InputError(
            "give top, for one list of the whole graph, or per_node, for a list per node; not both"
        )
    if top is per_node is min_score is None:
        top = DEFAULT_TOP
    return (
        None if top is None else min(require_int("top", top, least=1), LONGEST),
        None if per_node is None else min(require_int("per_node", per_node, least=1), LONGEST),
        None if min_score is None else require_number("min_score", min_score, -1e300, 1e300),
    )
