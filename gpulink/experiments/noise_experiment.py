"""The options of a test of robustness, and the loop that measures every noisy graph.

`robustness` and `study` share it. A run is one repeat, or one fold of a repeat.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from gpulink.device.segments import pieces_at_once
from gpulink.errors import InputError, as_list, require_choice, require_int, require_number
from gpulink.evaluation import random
from gpulink.evaluation.later import Later
from gpulink.evaluation.negatives import FixedNegatives, share_of
from gpulink.evaluation.noise import CHANGES_AT_ONCE, NOISE, Copies
from gpulink.evaluation.noise_levels import MOST_LEVELS, NoiseLevels
from gpulink.evaluation.pairs import Pairs
from gpulink.evaluation.split import Split, require_splittable
from gpulink.evaluation.split_kinds import SplitChoice, Splits, networks_of
from gpulink.evaluation.unlinked import count_unlinked
from gpulink.experiments.experiment import Experiment
from gpulink.experiments.on_cluster import Part, measure_on_cluster
from gpulink.experiments.repeats import EVERY, MOST_REPEATS, Measured, measure_repeats
from gpulink.graph.batch import GraphBatch
from gpulink.progress import progress

LEVELS = (0.1, 0.2, 0.3, 0.4)
HIDDEN = 0.1
# A run needs the memory of this many graphs: for its noise levels, for the sort that builds them, and for the
# graph of one level.
GRAPHS_HELD = 3
BYTES_PER_NEGATIVE = 64
SIZES = "n_hidden", "n_positives", "n_negatives"
AXES = {
    "metrics": ("metric", "index", "kind", "level", "network", "run"),
    **dict.fromkeys(("changed", "covered"), ("kind", "level", "network", "run")),
    **dict.fromkeys(SIZES, ("network", "", "run")),
}


@dataclass(frozen=True)
class NoiseRuns:
    """The results of every run. Level 0 has no noise. A level that the graph does not allow has NaN."""

    metrics: np.ndarray  # metrics x indexes x kinds x levels x networks x runs
    changed: np.ndarray  # kinds x levels x networks x runs: the share of training links really changed
    # In the same shape: whether the level failed only because its new links took every test negative.
    covered: np.ndarray
    sizes: dict[str, np.ndarray]  # n_hidden, n_positives, n_negatives, as networks x 1 x runs


class NoiseExperiment:
    """The checked options of a test of robustness. With no graph or device, it can go to any worker."""

    def __init__(
        self,
        indexes: Any = None,
        repeats: int = 20,
        seed: int = 0,
        *,
        noise: str | Iterable[str] = tuple(NOISE),
        levels: float | Iterable[float] = LEVELS,
        metrics: str | Iterable[str] = ("auc",),
        hidden: float | None = None,
        folds: int | None = None,
        negatives: str = "auto",
        keep_connected: bool | None = None,
        split: str = "auto",
        cut: Any = None,
        later: Later | None = None,
        ties: str = "expected",
        per_node: bool = False,
    ) -> None:
        if folds is not None and hidden is not None:
            raise InputError("give hidden or folds, not both: each fold hides its own share")
        self.clean = Experiment(
            indexes,
            repeats,
            seed,
            hidden=HIDDEN if hidden is None else hidden,
            train_share=0,
            negatives=negatives,
            keep_connected=folds is None if keep_connected is None else keep_connected,
            metrics=metrics,
            ties=ties,
            per_node=per_node,
        )
        self.options = replace(
            self.clean.options, folds=None if folds is None else require_int("folds", folds, 2)
        )
        random_only = [
            name for name, value in (("folds", folds), ("keep_connected", keep_connected)) if value
        ]
        self.choice = SplitChoice(split, cut, later, hidden not in (None, HIDDEN), random_only)
        self.n_folds = self.options.folds or 1
        self.n_runs = self.clean.repeats * self.n_folds
        if self.n_runs > MOST_REPEATS:
            raise InputError(f"repeats times folds must be at most {MOST_REPEATS:,}; got {self.n_runs:,}")
        self.kinds = _kinds(noise)
        self.levels = _levels(levels)

    @property
    def settings(self) -> dict[str, Any]:
        """The options, as keywords of `robustness`."""
        shared = self.clean.settings
        return {
            "indexes": shared["indexes"],
            "noise": list(self.kinds),
            "levels": list(self.levels),
            "hidden": shared["hidden"] if self.options.folds is None else None,
            "folds": self.options.folds,
            "negatives": shared["negatives"],
            "keep_connected": shared["keep_connected"] and self.choice.is_random,
            **{key: shared[key] for key in ("metrics", "repeats", "seed")},
            **self.choice.settings,
            **self.clean.protocol,
        }

    def choose_indexes(self, networks: Sequence[GraphBatch]) -> None:
        self.clean.choose_indexes(networks)

    def choose_split(self, networks: Sequence[GraphBatch]) -> None:
        """Settle the kind of split for all these networks. `settings` then names it."""
        self.choice = self.choice.settled(networks)

    def splits_of(self, networks: GraphBatch) -> Splits:
        return self.choice.splits(networks, self.options.hidden)

    def run(self, splits: Splits, names: Sequence[Any], client: Any = None) -> NoiseRuns:
        if not splits.is_fixed:
            require_splittable(np.diff(splits.networks.arc_start), self.options)
        measured = self._run(splits, names) if client is None else self._on_cluster(client, splits, names)
        sizes = {name: measured.pop(name) for name in SIZES}
        return NoiseRuns(**measured, sizes=sizes)

    def _on_cluster(self, client: Any, splits: Splits, names: Sequence[Any]) -> Measured:
        whole = copy(self)
        whole.clean, whole.choice = self.clean.for_worker(), SplitChoice()

        def work(splits: Splits, part: Part) -> Measured:
            some = copy(whole)
            some.clean = whole.clean.for_worker(part["index"])
            some.kinds, some.levels = whole.kinds[part["kind"]], whole.levels[part["level"]]
            return some._run(splits, names, part["run"])

        lengths = {
            "run": self.n_runs,
            "kind": len(self.kinds),
            "level": len(self.levels),
            "index": self.clean.n_separable,
        }
        return measure_on_cluster(client, work, splits, lengths, AXES.__getitem__, "adding noise")

    def _run(self, splits: Splits, names: Sequence[Any], chosen: slice = EVERY) -> Measured:
        networks = splits.networks
        streams = np.stack([random.streams(self.clean.seed, name, self.clean.repeats) for name in names])
        hidden = self.options.hidden if self.options.folds is None else 1 / self.options.folds
        run_bytes = GRAPHS_HELD * self.clean.repeat_bytes(networks, hidden * networks.n_arcs)
        share, alone = self.clean.budget_share, splits.one_at_a_time(self.clean.scorer)
        batch_bytes = networks.device.memory_budget if alone else run_bytes

        def work(runs: np.ndarray) -> Measured:
            repeat, fold = np.divmod(runs, self.n_folds)
            split = splits.make(streams[:, repeat], self.options, np.tile(fold, len(names)))
            copies = Copies(split.graph, networks, networks_of(streams[:, repeat]), split.streams)
            return self._measure(split, copies, run_bytes * len(runs) / share)

        runs = range(self.n_runs)[chosen]
        return measure_repeats(networks.device, work, runs, batch_bytes, "adding noise", share)

    def _measure(self, split: Split, copies: Copies, n_bytes: float) -> Measured:
        """Measure a batch of runs without noise, and at every level of every kind of noise."""
        at_once = 1
        if self.options.negatives != "all":
            split = replace(split, negatives=FixedNegatives(next(split.negatives.test(1)), in_pieces=False))
            at_once = pieces_at_once(split.graph.device, split.graph.n_links + split.graph.n_nodes, n_bytes)
        n_links, n_networks = np.diff(split.graph.arc_start), copies.networks.n_members
        shape = len(self.kinds), 1 + len(self.levels), len(n_links)
        values = np.full((len(self.clean.metrics), len(self.clean.scorer.rankings), *shape), np.nan)
        changed, covered = np.zeros(shape), np.zeros(shape, dtype=np.bool_)

        def noisy_versions() -> Iterator[tuple[Any, int, _NoisySplit]]:
            for row, kind in enumerate(self.kinds):
                unit = CHANGES_AT_ONCE[kind]
                wanted = np.stack([share_of(level, n_links) // unit * unit for level in self.levels])
                for level, version in enumerate(_noisy(split, copies, kind, wanted), start=1):
                    changed[row, level] = np.where(version.allowed, wanted[level - 1] / n_links, np.nan)
                    covered[row, level] = version.covered
                    if version.allowed.any():
                        yield slice(row, row + 1), level, version
                    else:
                        bar.advance()

        versions = chain(
            [(slice(None), 0, _NoisySplit(split, np.ones(len(n_links), dtype=np.bool_)))], noisy_versions()
        )
        n_versions = 1 + len(self.kinds) * len(self.levels)
        quicker = "fewer kinds or levels of noise" if n_versions > 2 else ""
        with progress("measuring", n_versions, independent=True, quicker=quicker) as bar:
            while some := list(islice(versions, at_once)):
                with bar.step(len(some)):
                    measured = self._metrics([version for _, _, version in some])
                for (rows, level, version), metrics in zip(some, measured, strict=True):
                    values[:, :, rows, level] = np.where(version.allowed, metrics, np.nan)[:, :, None]
        n_hidden = split.test_links.counts
        sizes = {"n_hidden": n_hidden, "n_positives": n_hidden, "n_negatives": split.negatives.n_test}
        return {
            "metrics": values.reshape(*values.shape[:-1], n_networks, -1),
            "changed": changed.reshape(*shape[:-1], n_networks, -1),
            "covered": covered.reshape(*shape[:-1], n_networks, -1),
            **{name: size.reshape(n_networks, 1, -1) for name, size in sizes.items()},
        }

    def _metrics(self, versions: Sequence[_NoisySplit]) -> list[np.ndarray]:
        """Return an array of metrics x indexes x members for each version."""
        split = versions[0].split if len(versions) == 1 else _joined([version.split for version in versions])
        measured = self.clean.measure(split, self.clean.metrics, graph=versions[0].graph, bounds=False)
        return np.split(
            np.stack([measured[metric.name] for metric in self.clean.metrics]), len(versions), axis=-1
        )


class _NoisySplit(NamedTuple):
    """A split at one level of noise. `allowed` and `covered` are per member, as in `NoiseRuns`."""

    split: Split
    allowed: np.ndarray
    covered: np.ndarray | bool = False
    # The noisy graph, if `measure` must drop the streamed negatives that it links.
    graph: GraphBatch | None = None


def _joined(splits: Sequence[Split]) -> Split:
    """Join versions of one split with sampled negatives, so that they share their launches."""
    graph, n_nodes = GraphBatch.concatenate([split.graph for split in splits]), splits[0].graph.n_nodes
    links = Pairs.concatenate([split.test_links for split in splits], n_nodes)
    negatives = Pairs.concatenate([next(split.negatives.test(1)) for split in splits], n_nodes)
    streams = np.concatenate([split.streams for split in splits])
    return Split(
        graph, links, graph, links.between(0, 0), FixedNegatives(negatives, in_pieces=False), streams
    )


def _noisy(split: Split, copies: Copies, kind: str, wanted: np.ndarray) -> Iterator[_NoisySplit]:
    """Yield the split at each level of one kind of noise. `wanted` has the changes per level and member.

    A member allows a level if it has that many changes, and they leave at least one test negative unlinked.
    Otherwise it stays without noise.
    """
    changes = NOISE[kind](copies, wanted[-1])
    for first in range(0, len(wanted), MOST_LEVELS):
        levels = NoiseLevels(split.graph, changes, wanted[first : first + MOST_LEVELS])
        for level, allowed in enumerate(levels.reached, start=1):
            graph = levels.at(level * allowed)
            if changes.added is None:
                yield _NoisySplit(replace(split, graph=graph), allowed)
                continue
            n_added = wanted[first + level - 1]
            left, sample = _negatives_left(split, graph, n_added)
            covered = ~left & (n_added < count_unlinked(copies.networks)[copies.network_of])
            if not left.all():
                allowed = allowed & left
                graph = levels.at(level * allowed)
                _, sample = _negatives_left(split, graph, 0 * wanted[0])
            if sample is None:
                yield _NoisySplit(split, allowed, covered, graph)
            else:
                yield _NoisySplit(replace(split, graph=graph, negatives=sample), allowed, covered)


def _negatives_left(
    split: Split, graph: GraphBatch, n_added: np.ndarray
) -> tuple[np.ndarray, FixedNegatives | None]:
    """Return whether `graph` leaves each member a negative, and which are left if they are a sample."""

    def unlinked(pairs: Pairs) -> Pairs:
        return pairs.keep(~graph.has_arc(pairs.a, pairs.b))

    if isinstance(split.negatives, FixedNegatives):
        sample = FixedNegatives(unlinked(split.negatives.test_pairs), in_pieces=False)
        return sample.n_test > 0, sample
    if (plenty := split.negatives.n_test > n_added).all():
        return plenty, None
    pieces = split.negatives.test(graph.device.memory_budget // BYTES_PER_NEGATIVE)
    return np.any([unlinked(pairs).counts for pairs in pieces], axis=0), None


def _kinds(noise: str | Iterable[str]) -> list[str]:
    words = [word.strip().lower() for item in as_list(noise) for word in str(item).split(",")]
    if not words:
        raise InputError(f"noise is empty: name at least one of {', '.join(NOISE)}")
    asked = {require_choice("noise", word, NOISE) for word in words}
    return [kind for kind in NOISE if kind in asked]


def _levels(levels: float | Iterable[float]) -> list[float]:
    name = "a level, which is a share of the training links such as 0.4,"
    above_zero = sorted({require_number(name, level, 0, 1) for level in as_list(levels)} - {0.0})
    if not above_zero:
        raise InputError("levels needs a level above 0")
    return above_zero
