"""The measurements behind `capability`: every index of every feature, at a cost that stays bounded."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gpulink.evaluation.metrics import Metric
from gpulink.evaluation.negatives import share_of
from gpulink.evaluation.random import streams, substream
from gpulink.evaluation.split import Split, SplitOptions
from gpulink.evaluation.split_kinds import Splits
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.evaluation.weighted_sample import weighted_negatives
from gpulink.experiments.measure import measure
from gpulink.experiments.repeats import Measured, measure_repeats
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import Scorer
from gpulink.models.mapping import Mapping

USUAL_REPEATS = 20
ENOUGH_LINKS = 20_000  # This many test links give p1 and p2 to within ±0.004.
BYTES_PER_LINK = 1000  # The memory of a repeat, with all the indexes and their forests.

# All unlinked pairs are scored if the repeats have at most this many in total. Otherwise a weighted sample of
# them is.
MOST_PAIRS_SCORED = 2_000_000
DRAWS_IN_ALL = 400_000
LEAST_DRAWS_A_REPEAT = 20_000


class Survey:
    """Measures indexes on the splits that `evaluate` makes with the same settings."""

    def __init__(
        self, graph: GraphBatch, splits: Splits, scorer: Scorer, hidden: float, seed: int, repeats: int | None
    ) -> None:
        if repeats is None:
            repeats = min(USUAL_REPEATS, math.ceil(ENOUGH_LINKS / max(graph.n_arcs * hidden / 2, 1)))
        self.graph, self.scorer, self._seed, self.repeats = graph, scorer, seed, repeats
        self.splits, self.hidden = splits, hidden

    @property
    def n_hidden(self) -> int:
        """The number of links that a repeat hides."""
        if self.splits.is_fixed:
            return self.splits.n_test
        return int(share_of(self.hidden, np.array([self.graph.n_arcs]))[0])

    def auc(self) -> pd.DataFrame:
        """Return p1, p2, and AUC against uniform negatives with its bounds, alone and with a forest."""
        graph, options = self.graph, SplitOptions(self.hidden)
        mapping = Mapping("batched-forest", graph.device)

        def work(split: Split) -> Measured:
            return measure(split, self.scorer, [Metric("auc")], mapping=mapping)

        table = self._means(work, options, "auc", self.repeats, most_links=ENOUGH_LINKS)
        table = table.drop(columns=["n_positives", "n_negatives"])
        table["lift"] = (table["auc_upper_supervised"] - table["auc_upper"]).clip(lower=0)
        return table

    def samples_pairs(self, metric: Metric) -> bool:
        """Say whether `precision` uses a sample. It never does for precision@K, since K may be small."""
        n_pairs = int(count_unlinked(self.splits.networks)[0]) * (1 if self.splits.is_fixed else self.repeats)
        return not metric.k and n_pairs > MOST_PAIRS_SCORED

    def precision(self, metric: Metric) -> pd.DataFrame:
        """Return the precision of the hidden links among all unlinked pairs, with its bounds."""
        sampled = self.samples_pairs(metric)
        n_draws = max(DRAWS_IN_ALL // self.repeats, LEAST_DRAWS_A_REPEAT)

        def work(split: Split) -> Measured:
            if sampled:
                links = split.test_links.part(0, np.minimum(split.test_links.counts, ENOUGH_LINKS))
                share, stream = len(links) / self.n_hidden, substream(split.streams, "sample")
                negatives = weighted_negatives(self.splits.networks, split.graph, n_draws, share, stream)
                split = replace(split, test_links=links, negatives=negatives)
            return measure(split, self.scorer, [metric])

        options = SplitOptions(self.hidden, train_share=0, negatives="all")
        repeats = 1 if self.splits.is_fixed and not sampled else self.repeats
        most_links = ENOUGH_LINKS if sampled and self.splits.is_fixed else None
        table = self._means(work, options, metric.name, repeats, most_links, one_at_a_time=sampled)
        return table.filter(like=metric.name)

    def _means(
        self,
        work: Callable[[Split], Measured],
        options: SplitOptions,
        name: str,
        n_repeats: int,
        most_links: int | None,
        one_at_a_time: bool = False,
    ) -> pd.DataFrame:
        """Return a row per index: the means over the repeats, and the spread of the column `name`."""
        graph, device = self.graph, self.graph.device

        def split_and_measure(repeats: np.ndarray) -> Measured:
            return work(
                self.splits.make(streams(self._seed, "", repeats)[None], options, most_links=most_links)
            )

        one_at_a_time |= self.splits.one_at_a_time(self.scorer)
        repeat_bytes = device.memory_budget if one_at_a_time else BYTES_PER_LINK * graph.n_arcs
        runs = measure_repeats(device, split_and_measure, range(n_repeats), repeat_bytes, "measuring")
        names = pd.Index([ranking.name for ranking in self.scorer.rankings], name="index")
        table = pd.DataFrame({column: values.mean(axis=1) for column, values in runs.items()}, names)
        table[f"{name}_std"] = pd.DataFrame(runs[name], names).std(axis=1)
        return table
