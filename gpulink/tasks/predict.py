"""The likeliest missing links."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gpulink.errors import InputError, require_choice, require_int, require_number
from gpulink.graph import as_graph, end_ids, pair_ids, pairs_frame
from gpulink.graph.batch import GraphBatch
from gpulink.graph.undeclared_sides import LIST_ADVICE, point_out_sides
from gpulink.models.auto_links import ModelPredictor, without_isolated_nodes
from gpulink.progress import progress
from gpulink.resources.guard import within_limits
from gpulink.topk.best_links import best_links, one_ranking, ranking_columns, require_own_cross_scores
from gpulink.topk.selection import Links, Selection

DEFAULT_TOP = 100
DEFAULT_HIDDEN = 0.1
LONGEST = 1 << 62  # a longer list than any graph has pairs
REPEATS_BY_SIZE = ((100_000, 10), (sys.maxsize, 3))  # more hidden links need fewer repeats for a steady mean
MODEL_REPEATS_BY_SIZE = ((10_000, 5), (sys.maxsize, 1))  # each is a whole fit


class Columns(dict[str, Any]):
    """A dict of CuPy columns that can carry `attrs`, as a frame does."""

    attrs: dict[str, Any]


@within_limits()
def predict(
    graph: Any,
    index: Any = "auto",
    *,
    top: int | None = None,
    per_node: int | None = None,
    min_score: float | None = None,
    nodes: Any = None,
    targets: Any = None,
    exclude: Any = None,
    unknown: str = "error",
    explain: bool = False,
    validate: bool = False,
    hidden: float = DEFAULT_HIDDEN,
    repeats: int | None = None,
    classifier: str | None = None,
    seed: int = 0,
    device: Any = None,
    client: Any = None,
) -> Any:
    """The unlinked pairs that score highest: a frame of source, target and score, best first.

    By a named index the list is exact, ties go by node order, and pairs that lack the index's feature are
    never listed. "auto" fits a stacked model, and puts its accuracy and features in `attrs["model"]`; on a
    large graph it ranks the candidates of several indexes. Its score is the chance that the pair is a link,
    if 5% of the true links are missing uniformly at random. `index` may also be a model from `gl.fit`.

    top: the best so many of the whole graph, each pair once; 100 unless `per_node` or `min_score` is given.
    per_node: the best so many for each source, as independent lists with a `rank` column.
    min_score: only pairs that score at least this; on its own, all of them.
    nodes, targets: list only these sources, and these targets. "auto" and fitted models list a node that
        has no link only if it is named here.
    exclude: pairs to leave out, either way round, in any form that holds links.
    unknown: "skip" passes over names in those three that the graph lacks.
    explain: adds `via`, the common neighbours or paths that weigh most in each link.
    validate: hides a share `hidden` of the links, `repeats` times by `seed`, to estimate the list's
        precision. `attrs["precision"]` supposes that the same share of the true links is missing, and
        `attrs["validation"]["by_missing"]` has other shares. All assume that links are missing uniformly at
        random, and none is a forecast of the links that will form or be found.
    classifier: auto's learner, "gradient-boosting" or "random-forest". `seed` seeds it too.
    client: a Dask client, whose workers share out the sources.

    >>> predict([(1, 2), (2, 3), (3, 1), (3, 4)], "CN")
       source  target  score
    0       1       4      1
    1       2       4      1
    """
    scorer = one_ranking(index)
    by_model = ModelPredictor.for_index(scorer, classifier, seed)
    lengths = check_lengths(top, per_node, min_score)
    require_choice("unknown", unknown, ("error", "skip"))
    if validate:
        from gpulink.evaluation.list_precision import validation
        from gpulink.evaluation.split import SplitOptions, require_splittable

        split, seed = SplitOptions(hidden, train_share=0), require_int("seed", seed)
        repeats = repeats if repeats is None else require_int("repeats", repeats, least=1)
    elif repeats is not None or hidden != DEFAULT_HIDDEN:
        raise InputError("hidden and repeats are settings of validate, which was not asked for")
    g = as_graph(graph, device=device)
    selection = Selection(
        *lengths,
        *end_ids(g, nodes, targets, unknown),
        exclude=None
        if exclude is None
        else pair_ids(g, exclude, unknown, drop_loops=True, what="excluded pair"),
    )
    attrs: dict[str, Any] = {"index": scorer.rankings[0].name, "device": g.device}

    def best(batch: GraphBatch, selection: Selection) -> Links:
        selection = without_isolated_nodes(batch, scorer, selection)
        if by_model is None:
            links = best_links(batch, scorer, selection, client)
            if batch is g.batch:  # a training graph may have lost the few pairs that scored
                require_own_cross_scores(batch, scorer, selection, links)
            return links
        if batch is not g.batch:
            return by_model.refitted_links(batch, selection, client)
        links, report = by_model.links(batch, selection, client)
        attrs.update(report)
        return links

    if validate:
        require_splittable(np.array([g.n_links]), split)
        by_size = MODEL_REPEATS_BY_SIZE if by_model else REPEATS_BY_SIZE
        repeats = repeats or next(count for most_links, count in by_size if g.n_links < most_links)
        with progress("predicting", 1 + repeats) as bar:
            with bar.step():
                links = best(g.batch, selection)
            with bar.step(repeats):
                listable = without_isolated_nodes(g.batch, scorer, selection)
                attrs["validation"] = validation(
                    g.batch, best, selection, listable, links.size, split, repeats, seed
                )
        attrs["precision"] = attrs["validation"]["precision"]
    else:
        links = best(g.batch, selection)
    point_out_sides(g, LIST_ADVICE)

    ranked_by = ranking_columns(scorer)
    columns = {"score": links.score}
    columns |= {
        f"score_{column.name}": key for column, key in zip(ranked_by[1:], links.keys[1:], strict=True)
    }
    if selection.per_node:
        columns["rank"] = links.ranks
    if explain:
        from gpulink.topk.explain import reasons

        columns["via"] = reasons(g, ranked_by, links.a, links.b)
    frame = pairs_frame(g, links.a, links.b, columns)
    frame = Columns(frame) if isinstance(frame, dict) else frame
    frame.attrs = attrs
    return frame


def check_lengths(top: Any, per_node: Any, min_score: Any) -> tuple[int | None, int | None, float | None]:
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
