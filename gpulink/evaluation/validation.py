"""The options of `predict(validate=True)`: a backtest on a graph with times, and else random trials."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.errors import InputError, require_choice, require_int
from gpulink.evaluation.backtest import backtest, backtest_in_words
from gpulink.evaluation.list_precision import Predictor, TrialWatcher, in_words, random_trials
from gpulink.evaluation.split import SplitOptions, require_splittable
from gpulink.evaluation.split_kinds import SplitChoice
from gpulink.evaluation.time_split import TimeSplit, split_by_time
from gpulink.graph.batch import GraphBatch
from gpulink.topk.selection import Selection

HIDDEN_LINKS, HIDDEN_EVENTS = 0.1, 0.2
# The default repeats, as (fewer links than, repeats). More hidden links give a steady mean in fewer repeats,
# and each repeat of a model is a whole fit.
REPEATS_BY_SIZE = ((100_000, 10), (sys.maxsize, 3))
MODEL_REPEATS_BY_SIZE = ((10_000, 5), (sys.maxsize, 1))
# A cut has only one list, whatever the graph's size, so further cuts help until they lie too far back.
CUTS_BY_SIZE = ((sys.maxsize, 3),)
MODEL_CUTS_BY_SIZE = ((200_000, 3), (sys.maxsize, 1))


class Validation:
    """Making one checks the options, `prepare` checks the graph, and `run` estimates a list's precision."""

    def __init__(self, hidden: float | None, repeats: int | None, seed: int, split: str, cut: Any) -> None:
        require_choice("split", split, ("auto", "random", "time"))
        self._choice = SplitChoice(split, cut, hidden_given=hidden is not None)
        self._options = SplitOptions(HIDDEN_LINKS if hidden is None else hidden, train_share=0)
        self._hidden_events = HIDDEN_EVENTS if hidden is None else hidden
        self._seed = require_int("seed", seed)
        self._repeats = repeats if repeats is None else require_int("repeats", repeats, least=1)
        if cut is not None and repeats not in (None, 1):
            raise InputError("the repeats of a backtest are its cuts, and cut gives one: leave out repeats")
        self._first_cut: TimeSplit | None = None

    def prepare(self, batch: GraphBatch, by_model: bool) -> int:
        """Raise if the graph cannot be split. Return the number of lists that `run` will make."""
        self._batch, cut = batch, self._choice.cut
        by_size: tuple[tuple[int, int], ...]
        if self._choice.settled([batch]).is_random:
            require_splittable(np.array([batch.n_arcs]), self._options)
            by_size = MODEL_REPEATS_BY_SIZE if by_model else REPEATS_BY_SIZE
        else:
            self._first_cut = split_by_time(batch, self._hidden_events, cut)
            by_size = MODEL_CUTS_BY_SIZE if by_model else CUTS_BY_SIZE
        usual = next(count for most_links, count in by_size if batch.n_links < most_links)
        self._n_lists = self._repeats or (usual if cut is None else 1)
        return self._n_lists

    def run(
        self,
        predict: Predictor,
        selection: Selection,
        listable: Selection,
        length: int,
        watch: TrialWatcher | None = None,
    ) -> dict[str, Any]:
        """Estimate the precision of a list of `length` links, or of lists per node as selected.

        `listable` has the sources and targets that the user's list could hold, among which a guess is made.
        """
        batch = self._batch
        if not selection.per_node:  # Hiding links changes the scores, so `min_score` would change the length.
            selection = replace(selection, top=length, min_score=None)
        # Known links are taken off the excluded pairs, or they could not be found once they are hidden.
        if selection.exclude is not None:
            a, b = selection.exclude
            unlinked = ~batch.has_arc(a, b)
            selection = replace(selection, exclude=(a[unlinked], b[unlinked]))
        if self._first_cut is None:
            listable = replace(listable, exclude=selection.exclude)
            return random_trials(
                batch, predict, selection, listable, length, self._options, self._n_lists, self._seed, watch
            )
        hidden = self._hidden_events if self._choice.cut is None else None
        return backtest(batch, predict, selection, self._first_cut, hidden, self._n_lists, watch)


def validation_in_words(result: dict[str, Any]) -> str:
    """Describe `attrs["validation"]` in plain text."""
    return backtest_in_words(result) if "by_cut" in result else in_words(result)
