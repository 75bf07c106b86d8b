"""Pairs grouped by their source."""

import numpy as np
import pytest

from gpulink.counts.grouping import FLAG, PairsBySource, source_keys

A, B = np.array([7, 2, 7, 1, 7]), np.array([0, 7, 3, 4, 5])
SOURCE = np.array([7, 2, 7, 4, 7])


def test_pairs_are_grouped_by_source_and_keep_their_order_within_a_group():
    grouped = PairsBySource.sort(np, source_keys(np, SOURCE))
    assert grouped.sources.tolist() == [2, 4, 7]
    assert grouped.start.tolist() == [0, 1, 2, 5]
    assert grouped.positions.tolist() == [1, 3, 0, 2, 4]
    assert grouped.targets(A, B).tolist() == [7, 1, 0, 3, 5]


@pytest.mark.parametrize("n_left_out", [0, 1, 15, 20])
def test_pairs_with_negative_keys_are_left_out(n_left_out):
    keys = source_keys(np, np.arange(20)[::-1])
    keys[:n_left_out] = -1
    assert PairsBySource.sort_chosen(np, keys).positions.tolist() == list(range(n_left_out, 20))[::-1]


def test_a_flagged_pair_is_a_task_of_its_own_and_no_task_is_too_long():
    keys = source_keys(np, np.full(7, 3))
    keys[:2] |= FLAG
    assert PairsBySource.sort(np, keys).task_starts(4, flagged_alone=True).tolist() == [0, 4, 5, 6, 7]
