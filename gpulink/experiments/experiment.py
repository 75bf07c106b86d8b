"""The options of an evaluation, and the loop that measures repeats x networks x indexes.

`evaluate` and `study` share it. Its results are arrays of networks x indexes x repeats.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpulink.cluster import share_out, worker_device
from gpulink.device import Device, get_device
from gpulink.errors import InputError, require_choice, require_int
from gpulink.evaluation import random
from gpulink.evaluation.given_split import GivenSplit
from gpulink.evaluation.inner_split import with_inner_training_set
from gpulink.evaluation.later import Later
from gpulink.evaluation.metrics import Metric, parse_metrics
from gpulink.evaluation.negatives import MOST_TRAINING_NEGATIVES, NEGATIVES
from gpulink.evaluation.split import Split, SplitOptions
from gpulink.evaluation.split_kinds import SplitChoice, Splits, earlier_splits
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.choices import choices
from gpulink.experiments.measure import BYTES_PER_RANKED_POSITIVE, bytes_per_pair, measure
from gpulink.experiments.on_cluster import Part, measure_on_cluster
from gpulink.experiments.repeats import EVERY, MOST_REPEATS, Measured, measure_repeats
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.scorer import Scorer
from gpulink.models.own_estimator import MODEL_BYTES_PER_ROW
from gpulink.progress import progress

AXES = "network", "index", "repeat"  # of every result
HIDDEN = 0.2
NEW_NODE_INDEXES = ("auto", "FeatureCosine", "FeatureCosine(hops=1)")  # The usual ones need links.
PAPERS_TRAIN_SHARE = 0.5  # This is the share in the main text of Ran et al.

# The memory of a repeat's training graph, including the arrays that are cached on it.
BYTES_PER_LINK, BYTES_PER_NODE, BYTES_PER_RECORD = 48, 48, 64

# When AUC and the other metrics have separate test sets, `p1` and `p2` are those of AUC's set, and
# `n_positives` and `n_negatives` those of the whole set. The other set's columns are renamed like this.
AUC_COLUMNS = {"n_positives": "auc_n_positives", "n_negatives": "auc_n_negatives"}
WHOLE_SET_COLUMNS = {"p1": "top_p1", "p2": "top_p2"}


class TestSet(NamedTuple):
    """Metrics that are measured on the same test set."""

    metrics: list[Metric]
    whole: bool  # Whether it has every hidden link and every negative, with none set aside for training.


class Experiment:
    """The checked options of an evaluation. It holds no graph or device, so it can go to any worker."""

    def __init__(
        self,
        indexes: Any = None,
        repeats: int = 20,
        seed: int = 0,
        *,
        hidden: float = HIDDEN,
        train_share: float | None = None,
        negatives: str = "auto",
        keep_connected: bool = False,
        metrics: Any = ("auc",),
        classifier: Any = None,
        tune: bool = False,
        split: str = "auto",
        cut: Any = None,
        later: Later | None = None,
        ties: str = "expected",
        per_node: bool = False,
    ) -> None:
        self.scorer = Scorer(NEW_NODE_INDEXES if indexes is None and split == "nodes" else indexes)
        self.metrics, self.ties = parse_metrics(metrics, ties), ties
        self.repeats, self.seed = require_int("repeats", repeats, least=1), require_int("seed", seed)
        if self.repeats > MOST_REPEATS:
            raise InputError(f"repeats must be at most {MOST_REPEATS:,}; got {repeats:,}")
        self.per_node, self.tests = per_node, _tests(self.metrics, train_share)
        if not isinstance(per_node, bool | np.bool_):
            raise InputError(
                f"per_node must be True or False, with the K in a metric such as recall@10; got {per_node!r}"
            )
        if per_node:
            if negatives not in ("auto", "all") or train_share:
                raise InputError(
                    "per_node ranks all of each node's pairs: leave out negatives and train_share"
                )
            negatives, self.tests = "all", [TestSet(self.metrics, whole=True)]
        given = {"train_share": train_share, "keep_connected": keep_connected}
        train_share = PAPERS_TRAIN_SHARE if train_share is None else train_share
        if require_choice("negatives", negatives, ("auto", *NEGATIVES)) == "auto":
            # Sampled negatives flatter every metric that looks at the top of the list.
            negatives = "uniform" if [metric.kind for metric in self.metrics] == ["auc"] else "all"
        self.options = SplitOptions(hidden, train_share, negatives, keep_connected)
        random_only = [name for name, value in given.items() if value]
        self.choice = SplitChoice(split, cut, later, hidden != HIDDEN, random_only, may_hide_nodes=True)
        self.classifier, self.tune = classifier, tune
        if classifier is None and tune:
            raise InputError("tune needs a classifier")
        if classifier is not None and train_share == 0:
            raise InputError("a classifier needs a train_share above 0 to learn from")
        self.mapping(get_device("cpu"))  # This refuses an unknown classifier before any graph is read.

    @property
    def settings(self) -> dict[str, Any]:
        """The options, as keywords of `evaluate`."""
        sets_aside = self.choice.is_random and not self.tests[-1].whole
        return {
            "indexes": self._indexes,
            "hidden": float(self.options.hidden),
            "train_share": float(self.options.train_share) if sets_aside else None,
            "negatives": self.options.negatives,
            "keep_connected": bool(self.options.keep_connected),
            "metrics": [metric.name for metric in self.metrics],
            "classifier": self.classifier,
            "tune": self.tune,
            "repeats": self.repeats,
            "seed": self.seed,
            **self.choice.settings,
            **self.protocol,
        }

    @property
    def protocol(self) -> dict[str, Any]:
        """The settings that say how ranks are counted, if they are not the defaults."""
        ties: dict[str, Any] = {} if self.ties == "expected" else {"ties": self.ties}
        return ties | ({"per_node": True} if self.per_node else {})

    def measure(self, split: Split, metrics: Sequence[Metric], **options: Any) -> dict[str, np.ndarray]:
        """Measure one split, as one ranking or as a ranking for each node."""
        if not self.per_node:
            return measure(split, self.scorer, metrics, **options)
        from gpulink.experiments.per_node import measure_per_node

        return measure_per_node(split, self.scorer, metrics, **options)

    def mapping(self, device: Device) -> Any:
        """Return the `Mapping` that fits the classifier on this device, or None if there is no classifier."""
        if self.classifier is None:
            return None
        from gpulink.models.mapping import Mapping

        return Mapping(self.classifier, device, self.tune)

    def classifier_settings(self, device: Device, client: Any) -> dict[str, Any]:
        """Return the classifier's settings where it is fitted, since a worker may have another library."""
        if client is None:
            return self.mapping(device).settings
        ((_, settings),) = share_out(client, _classifier_settings, self.for_worker(), [device.name])
        return settings

    @property
    def _indexes(self) -> list[Any]:
        own = {column.name: column.own for column in self.scorer.columns if column.own}
        return [own.get(ranking.name, ranking.name) for ranking in self.scorer.rankings]

    @property
    def n_separable(self) -> int:
        """How many parts the indexes can make. A sub-ranking needs the user's indexes beside it."""
        columns, rankings = self.scorer.columns, self.scorer.rankings
        joint = [key for ranking in rankings if len(ranking.keys) > 1 for key in ranking.keys]
        return 1 if any(columns[key].own for key in joint) else len(rankings)

    def for_worker(self, indexes: slice = EVERY) -> Experiment:
        """Return the experiment for some of its indexes, and without `later`, which may be an open file."""
        part = copy(self)
        part.choice = SplitChoice()
        if self.n_separable > 1:
            part.scorer = Scorer(self._indexes[indexes])
        return part

    def choose_indexes(self, networks: Sequence[GraphBatch]) -> None:
        """Settle the default indexes, or check the given ones, now that the networks are known."""
        self.scorer = self.scorer.for_graphs(networks)

    def choose_split(self, networks: Sequence[GraphBatch]) -> None:
        """Settle the kind of split for all these networks. `settings` then names it."""
        self.choice = self.choice.settled(networks)

    def splits_of(self, networks: GraphBatch) -> Splits:
        return self.choice.splits(networks, self.options.hidden)

    def run(
        self, splits: Splits, names: Sequence[Any], client: Any = None, repeats: slice = EVERY
    ) -> Measured:
        """Measure the indexes on each network's splits, which `names` seed, here or on a cluster.

        They are measured only once if nothing is drawn at random. `repeats` is a worker's share of them.
        """
        tests, options, n_repeats = self.tests, self.options, self.repeats
        n_test = splits.networks.n_arcs * options.hidden * self._tested_share(tests[-1])
        if not splits.sets_aside:
            # No test link is set aside for a classifier, so all the metrics have one test set.
            tests = [TestSet(self.metrics, whole=False)]
            options = options if self.classifier is not None else replace(options, train_share=0)
        if splits.is_fixed:
            n_test = splits.n_test
            n_repeats = 1 if self.classifier is None and options.negatives == "all" else n_repeats
        if client is not None:
            return self._on_cluster(client, Experiment.run, splits, names, n_repeats)
        streams = np.stack([random.streams(self.seed, name, n_repeats) for name in names])

        def split(repeats: np.ndarray, whole: bool) -> Split:
            return splits.make(streams[:, repeats], replace(options, train_share=0) if whole else options)

        alone = splits.one_at_a_time(self.scorer)
        return self._in_batches(splits.networks, tests, split, range(n_repeats)[repeats], n_test, alone)

    def run_given(self, given: GivenSplit, name: Any, client: Any = None, repeats: slice = EVERY) -> Measured:
        """Measure the indexes on the user's own split. It is run only once if nothing is drawn at random."""
        graph, trains = given.graph, self.classifier is not None
        takes_all = given.n_negatives is None and self.options.negatives == "all"
        draws = trains or (given.n_negatives is None and not takes_all)
        streams = random.streams(self.seed, name, self.repeats if draws else 1)
        if client is not None:
            return self._on_cluster(client, Experiment.run_given, given, name, len(streams))

        earlier = earlier_splits([graph], self.options.hidden) if trains and graph.has_time else None

        def split(repeats: np.ndarray, whole: bool) -> Split:
            if earlier is not None:
                return earlier.as_training_set(
                    given.repeated(streams[repeats], self.options, False), self.options
                )
            return given.repeated(streams[repeats], self.options, trains and not whole)

        # A given test set loses pairs to training only when it has all the negatives that there are.
        tests = self.tests if trains and takes_all and not earlier else [TestSet(self.metrics, whole=False)]
        # Each repeat holds a copy of the given negatives, and 16 of those weigh about as much as a test link.
        return self._in_batches(
            graph, tests, split, range(len(streams))[repeats], given.n_links + (given.n_negatives or 0) / 16
        )

    def _on_cluster(
        self, client: Any, run: Callable[..., Measured], splits: Any, names: Any, n_repeats: int
    ) -> Measured:
        whole = self.for_worker()

        def work(splits: Any, part: Part) -> Measured:
            return run(whole.for_worker(part["index"]), splits, names, repeats=part["repeat"])

        lengths = {"repeat": n_repeats, "index": self.n_separable}
        return measure_on_cluster(client, work, splits, lengths, lambda name: AXES, "evaluating")

    def _in_batches(
        self,
        networks: GraphBatch,
        tests: list[TestSet],
        split_of: Callable[[np.ndarray, bool], Split],
        repeats: range,
        n_test: float,
        one_at_a_time: bool = False,
    ) -> Measured:
        mapping = self.mapping(networks.device)
        shape = len(self.scorer.rankings), networks.n_members, -1

        def work(repeats: np.ndarray) -> Measured:
            columns = self._measure(tests, partial(split_of, repeats), mapping)
            # The copies are in C order, so that means over the repeats are always summed in the same order.
            return {name: values.reshape(shape).swapaxes(0, 1).copy() for name, values in columns.items()}

        repeat_bytes = networks.device.memory_budget if one_at_a_time else self.repeat_bytes(networks, n_test)
        return measure_repeats(networks.device, work, repeats, repeat_bytes, "evaluating", self.budget_share)

    def _measure(
        self, tests: list[TestSet], split_of: Callable[[bool], Split], mapping: Any
    ) -> dict[str, np.ndarray]:
        """Measure each test on its split. `split_of` is told whether the test set is to be whole."""
        columns: dict[str, np.ndarray] = {}
        with progress("measuring", sum(map(self._tested_share, tests)), independent=True) as bar:
            for test in tests:
                with bar.step(self._tested_share(test)):
                    split = split_of(test.whole)
                    n_hidden = split.test_links.counts
                    if split.training_graph is split.graph:
                        n_hidden = n_hidden + split.training_links.counts
                    if test.whole and mapping is not None:
                        split = with_inner_training_set(split, self.options)
                    columns["chosen"] = choices(self.scorer, split.graph)  # The tests have the same graphs.
                    measured = self.measure(split, test.metrics, mapping=mapping)
                renamed = {} if len(tests) == 1 else WHOLE_SET_COLUMNS if test.whole else AUC_COLUMNS
                columns |= {renamed.get(name, name): values for name, values in measured.items()}
                del split  # This frees its memory before the next split is made.
        return columns | {"n_hidden": np.broadcast_to(n_hidden, columns["n_positives"].shape)}

    def _tested_share(self, test: TestSet) -> float:
        return 1.0 if test.whole else 1 - self.options.train_share

    def repeat_bytes(self, networks: GraphBatch, n_test: float) -> float:
        """Estimate the memory that one repeat with `n_test` test links needs."""
        rows = len(self.scorer.rankings)
        pairs, ranked = 2 * n_test, rows * n_test
        if self.classifier is not None:
            training = 2 * networks.n_arcs * self.options.hidden * self.options.train_share
            if self.options.negatives == "all":
                training += np.minimum(count_unlinked(networks), MOST_TRAINING_NEGATIVES).sum()
            pairs, ranked = pairs + training, 2 * ranked + rows * training
            if not isinstance(self.classifier, str):
                ranked += rows * training * MODEL_BYTES_PER_ROW / BYTES_PER_RANKED_POSITIVE
        graph_bytes = BYTES_PER_LINK * networks.n_links + BYTES_PER_NODE * networks.n_nodes
        if networks.records:
            graph_bytes += BYTES_PER_RECORD * networks.records.link.size
        if self.classifier is not None and self.tests[-1].whole:
            graph_bytes *= 2  # the classifier's training graph
        return float(graph_bytes + bytes_per_pair(self.scorer) * pairs + BYTES_PER_RANKED_POSITIVE * ranked)

    @property
    def budget_share(self) -> float:
        """The share of the memory budget for a batch of repeats. Streamed negatives need room beside it."""
        return 0.25 if self.options.negatives == "all" else 1


def _classifier_settings(experiment: Experiment, asked_device: str) -> dict[str, Any]:
    return experiment.mapping(worker_device(asked_device)).settings


def _tests(metrics: list[Metric], train_share: float | None) -> list[TestSet]:
    """Choose each metric's test set. If there are two, AUC's comes first.

    A random share of the pairs has the same expected AUC as all of them, so AUC keeps the papers' split. But
    the best K of half the pairs are only as good as the best 2K of all, so the other metrics rank them all.
    """
    if train_share is not None:
        return [TestSet(metrics, whole=False)]
    tests = [
        TestSet([metric for metric in metrics if metric.kind == "auc"], whole=False),
        TestSet([metric for metric in metrics if metric.kind != "auc"], whole=True),
    ]
    return [test for test in tests if test.metrics]
