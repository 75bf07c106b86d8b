"""The measurements behind `capability`: every index of every feature, at a cost that stays bounded."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gpulink.evaluation.metrics import Metric
from gpulink.evaluation.negatives import Negatives
from gpulink.evaluation.random import substream
from gpulink.evaluation.split import Split, SplitOptions, split_graph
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
        self, graph: GraphBatch, scorer: Scorer, hidden: float, seed: int, repeats: int | None
    ) -> None:
        if repeats is None:
            repeats = min(USUAL_REPEATS, math.ceil(ENOUGH_LINKS / max(graph.n_links * hidden / 2, 1)))
        self.graph, self.scorer, self._seed, self.repeats = graph, scorer, seed, repeats
        self.hidden = hidden

    def auc(self) -> pd.DataFrame:
        """Return p1, p2, and AUC against uniform negatives with its bounds, alone and with a forest."""
        graph, options = self.graph, SplitOptions(self.hidden)
        mapping = Mapping("batched-forest", graph.device)

        def work(split: Split) -> Measured:
            n_test, n_training = (
                np.minimum(links.counts, ENOUGH_LINKS) for links in (split.test_links, split.training_links)
            )
            copies = graph, np.zeros_like(n_test), split.streams
            sample = replace(
                split,
                test_links=split.test_links.part(0, n_test),
                training_links=split.training_links.part(0, n_training),
                negatives=Negatives(*copies, options.negatives, n_test, n_training, options.train_share),
            )
            return measure(sample, self.scorer, [Metric("auc")], mapping=mapping)

        table = self._means(work, options, "auc").drop(columns=["n_positives", "n_negatives"])
        table["lift"] = (table["auc_upper_supervised"] - table["auc_upper"]).clip(lower=0)
        return table

    def samples_pairs(self, metric: Metric) -> bool:
        """Say whether `precision` uses a sample. It never does for precision@K, since K may be small."""
        return not metric.k and int(count_unlinked(self.graph)[0]) * self.repeats > MOST_PAIRS_SCORED

    def precision(self, metric: Metric) -> pd.DataFrame:
        """Return the precision of the hidden links among all unlinked pairs, with its bounds."""
        sampled = self.samples_pairs(metric)
        n_draws = max(DRAWS_IN_ALL // self.repeats, LEAST_DRAWS_A_REPEAT)

        def work(split: Split) -> Measured:
            if sampled:
                links = split.test_links.part(0, np.minimum(split.test_links.counts, ENOUGH_LINKS))
                share, stream = len(links) / len(split.test_links), substream(split.streams, "sample")
                negatives = weighted_negatives(self.graph, split.graph, n_draws, share, stream)
                split = replace(split, test_links=links, negatives=negatives)
            return measure(split, self.scorer, [metric])

        options = SplitOptions(self.hidden, train_share=0, negatives="all")
        table = self._means(work, options, metric.name, one_at_a_time=sampled)
        return table.filter(like=metric.name)

    def _means(
        self, work: Callable[[Split], Measured], options: SplitOptions, name: str, one_at_a_time: bool = False
    ) -> pd.DataFrame:
        """Return a row per index: the means over the repeats, and the spread of the column `name`."""
        graph, device = self.graph, self.graph.device

        def split_and_measure(repeats: np.ndarray) -> Measured:
            return work(split_graph(graph, options, self._seed, repeats))

        repeat_bytes = device.memory_budget if one_at_a_time else BYTES_PER_LINK * graph.n_links
        runs = measure_repeats(device, split_and_measure, self.repeats, repeat_bytes, "measuring")
        names = pd.Index([ranking.name for ranking in self.scorer.rankings], name="index")
        table = pd.DataFrame({column: values.mean(axis=1) for column, values in runs.items()}, names)
        table[f"{name}_std"] = pd.DataFrame(runs[name], names).std(axis=1)
        return table
