"""Splits, noise, metrics and solvers on a large graph. Other jobs run these only on small ones."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import assert_same_columns
from bench.networks import with_columns

REPEATS = 2


def means(result, *columns):
    return {column: result.table[column].to_numpy() for column in columns}


def evaluated(graph):
    result = gl.evaluate(graph, "RA", classifier="batched-forest", repeats=REPEATS)
    return means(result, "auc", "auc_supervised")


def noisy(graph, kinds):
    result = gl.robustness(graph, "PA", kinds, levels=[0.2], repeats=REPEATS)
    return means(result, "auc", *(f"r_{kind}" for kind in kinds))


def by_time(graph):
    return means(gl.evaluate(graph, "TPA,DPA", repeats=REPEATS), "auc")


def same_solved(ours, theirs):
    np.testing.assert_allclose(ours["RWR"], theirs["RWR"], rtol=1e-6, equal_nan=False)


def run(bench):
    networks = list(bench.files_or(bench.rmat(20 if bench.on_gpu else 16)))
    for title, job, graphs in (
        ("Evaluate RA with the batched forest", evaluated, networks),
        ("Evaluate TPA and DPA by time", by_time, map(with_columns, networks)),
        ("PA with missing and spurious links", partial(noisy, kinds=["missing", "spurious"]), networks),
        ("PA with swapped links", partial(noisy, kinds=["swapped"]), networks),  # Swaps take one team.
    ):
        for network in graphs:
            yield bench.compare(f"{title}, {REPEATS} repeats", network, job, {})
    for index, n_pairs, same in (
        ("L3", bench.size(10_000, 8), assert_same_columns),
        ("CCPA", bench.size(64, 4), assert_same_columns),
        ("RWR", bench.size(16, 2), same_solved),
    ):
        for network in networks:
            ours = network.scoring(index, n_pairs // 2, n_pairs // 2)
            yield bench.compare(f"{index} of {n_pairs:,} pairs", network, ours, {}, same)
