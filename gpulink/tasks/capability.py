"""`capability`: the most that each topological feature can do on a graph, and what to do about it."""

from __future__ import annotations

from typing import Any

from gpulink.errors import InputError, require_int
from gpulink.evaluation.later import Later
from gpulink.evaluation.split import SplitOptions
from gpulink.evaluation.split_kinds import SplitChoice
from gpulink.experiments.assessment import assess, judging_metric
from gpulink.experiments.capability_result import Capability
from gpulink.experiments.evaluation_result import repeatable_settings
from gpulink.experiments.experiment import HIDDEN
from gpulink.experiments.survey import Survey
from gpulink.graph import as_graph
from gpulink.graph.keywords import require_keywords
from gpulink.graph.undeclared_sides import point_out_sides
from gpulink.indexes import default_indexes
from gpulink.indexes.scorer import Scorer, listed_indexes
from gpulink.resources.guard import within_limits


@within_limits()
def capability(
    g: Any,
    indexes: Any = None,
    hidden: float = HIDDEN,
    repeats: int | None = None,
    seed: int = 0,
    *,
    metric: str = "precision",
    split: str = "auto",
    cut: Any = None,
    later: Any = None,
    **graph_options: Any,
) -> Capability:
    """Measure every index of each feature beside that feature's ceiling, and say which to use.

    Links are hidden as in `evaluate`, which describes `split`, `cut` and `later`. The advice goes by
    `metric`. "precision" ranks the hidden links among all unlinked pairs, and looks at as many of the best as
    links were hidden; "precision@K" looks at the best K. "auc" gives the advice of Ran et al., against
    uniform negatives. AUC is shown in every case.

    On a directed graph the features include six motifs, and the advice says which of them predict its arcs.
    The indexes that use a graph's weights or times are measured with the features that they refine.

    Name the `indexes` that you use now, and the advice is about them. By default there are 20 `repeats`,
    or fewer on a large graph. Other keywords, such as `device`, are those of `Graph`.

    >>> capability("les-miserables").table.loc["common-neighbor", "verdict"]
    'keep'
    """
    require_keywords(capability, graph_options)
    SplitOptions(hidden)  # This refuses a bad share before the graph is read.
    choice = SplitChoice(split, cut, Later.of(later, g, graph_options), hidden != HIDDEN)
    judge, seed = judging_metric(metric), require_int("seed", seed)
    if repeats is not None:
        require_int("repeats", repeats, least=1)
    in_use = [] if indexes is None else listed_indexes(indexes)
    rankings_in_use = Scorer(in_use).rankings if in_use else []
    for ranking in rankings_in_use:
        if ranking.feature is None:
            raise InputError(f"{ranking.name} is of no single feature, so it has no bounds: use evaluate")
    graph = as_graph(g, **graph_options)
    scorer = Scorer([*in_use, *default_indexes(graph.batch)]).for_graphs([graph.batch])
    choice = choice.settled([graph.batch])
    survey = Survey(graph.batch, choice.splits(graph.batch, hidden), scorer, hidden, seed, repeats)
    settings = {
        "indexes": in_use or None,
        "hidden": hidden,
        "repeats": survey.repeats,
        "seed": seed,
        "metric": judge.name,
        **choice.settings,
    }
    result = assess(survey, judge, len(rankings_in_use), repeatable_settings(settings, graph, graph_options))
    if graph_options.get("bipartite") is None:
        point_out_sides(graph)
    return result
