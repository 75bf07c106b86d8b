"""Gradient boosting of a logistic loss, on the graph's device and for several learners at once.

Each tree tries random cuts, as extremely randomised trees do (Geurts et al. 2006), which is smoother than the
best cuts on so few links. It is fitted to a sample of the examples, drawn in proportion to their gradients.
Most unlinked pairs are easy and have almost no gradient, so a small sample loses little.
"""

from __future__ import annotations

import numpy as np

from gpulink.device import Array, Device
from gpulink.evaluation.random import random_bits, substream
from gpulink.models.stacked.stack import Tree
from gpulink.progress import progress

# The number of trees rises with the number of examples, from the first of these pairs to the second.
EXAMPLES, ROUNDS = (30_000, 100_000), (30, 50)
LEARNING_RATE = 0.2
DEPTH = 6  # At most 7, since the kernels number a tree's nodes in a byte.
# The penalty on the squares of the leaves. It rises with the examples, as the unlinked pairs' weights do.
RIDGE, EXAMPLES_PER_RIDGE = 8.0, 6000
LEAST_GAIN = 0.1
DRAWS = (4096, 16_384)  # The least and the most examples that are drawn for a tree.
N_CUTS = 64  # For each input.
CUT_SAMPLE = 5000  # The number of examples that decide the cuts.

BLOCK = 512  # This must equal kBlock in kernels/models/boosting_gradients.cu.
SLOTS = 32  # This must equal kSlots in kernels/models/boosting_trees.cu.
UNITS_PER_ONE = 2.0**24  # Gradients are added up in fixed point.
NODE = np.dtype([("input", np.int32), ("cut", np.int32), ("value", np.float32), ("gain", np.float32)])


def boosted_trees(
    device: Device, table: Array, weights: Array, start: Array, streams: np.ndarray
) -> tuple[list[list[Tree]], np.ndarray, Array]:
    """Return each learner's trees, each input's total gain, and each learner's final logits.

    `table` holds non-negative inputs, with a row per input and a column per example. `weights` and the logits
    at the `start` have a row per learner. The weight of an unlinked pair is negative, and that of an example
    which the learner leaves out is 0.
    """
    xp, (n_learners, n_examples) = device.xp, weights.shape
    spare = -n_examples % BLOCK
    bins, bins_per_one = _binned(device, table, n_examples + spare)
    weights, logits = (xp.pad(rows.astype(np.float32), ((0, 0), (0, spare))) for rows in (weights, start))
    cuts = _cuts(device.to_host(bins[:, : n_examples : -(-n_examples // CUT_SAMPLE)]))
    n_rounds = int(np.interp(n_examples, EXAMPLES, ROUNDS))
    of_tree = substream(streams[None, :], np.arange(n_rounds)[:, None])
    inputs, of_tree = device.asarray(_random_inputs(cuts, of_tree)), device.asarray(of_tree)
    n_draws, n_nodes = int(np.clip(n_examples // 8, *DRAWS)), (2 << DEPTH) - 1
    # The first round starts from trees that are a single leaf of 0.
    nodes = xp.zeros((n_rounds + 1, n_learners, n_nodes, NODE.itemsize // 4), dtype=np.int32)
    nodes[0, :, :, 0] = -1
    totals = xp.empty(weights.shape, dtype=np.int64)
    shared = {"bins": bins, "n_examples": bins.shape[1], "weights": weights, "logits": logits}
    shared["units_per_one"] = UNITS_PER_ONE
    growing = {
        "cuts": device.asarray(cuts),
        "n_cuts": N_CUTS,
        "gradient_totals": totals,
        "n_draws": n_draws,
        "depth": DEPTH,
        "learning_rate": LEARNING_RATE,
        "ridge": max(RIDGE, n_examples / EXAMPLES_PER_RIDGE),
        "least_gain": LEAST_GAIN,
        "all_draws": xp.empty((n_learners, n_draws, 4), dtype=np.int32),
        "all_drawn_bins": xp.empty((n_learners, n_draws, SLOTS), dtype=np.uint8),
        "level_trials": 1 << (DEPTH - 1),
        "level_slots": 1 << (DEPTH - 1),
    }

    def add_trees(trees: Array) -> None:
        device.launch(
            "boosting_gradients",
            totals.size // BLOCK,
            lanes=128,
            **shared,
            n_learners=n_learners,
            trees=trees,
            n_nodes=n_nodes,
            gradient_units=totals,
            reached_nodes=BLOCK,
        )

    add_trees(nodes[0])
    with progress("boosting", n_rounds) as bar:
        for turn, trees in enumerate(nodes[1:]):
            xp.cumsum(totals, axis=1, out=totals)
            of_turn = {"inputs": inputs[turn], "streams": of_tree[turn], "trees": trees}
            device.launch("boosting_trees", n_learners, lanes=512, **shared, **growing, **of_turn)
            add_trees(trees)
            bar.advance()
    grown = device.to_host(nodes[1:]).view(NODE)[..., 0]
    splits = grown[grown["input"] >= 0]
    gains = np.bincount(splits["input"], splits["gain"], len(cuts))
    by_learner = [
        [_as_tree(tree, bins_per_one) for tree in of_learner] for of_learner in grown.swapaxes(0, 1)
    ]
    return by_learner, gains, logits[:, :n_examples]


def _binned(device: Device, table: Array, width: int) -> tuple[Array, np.ndarray]:
    """Return each value's bin, from 1 to 255, and each input's number of bins per unit.

    Bin 1 holds only zeros. The bins' widths are powers of two, so their edges are exact.
    """
    exponent = np.frexp(np.maximum(device.to_host(table.max(axis=1)), 1) / 254)[1]
    bins_per_one = np.ldexp(np.float32(1), -exponent)
    bins = device.xp.ones((len(table), width), dtype=np.uint8)
    for row, values in enumerate(table):
        bins[row, : values.size] += device.xp.ceil(values * bins_per_one[row]).astype(np.uint8)
    return bins, bins_per_one


def _cuts(sample: np.ndarray) -> np.ndarray:
    """Return N_CUTS bins for each input: its quantiles, except that no one bin takes up many of them."""
    cuts = np.empty((len(sample), N_CUTS), dtype=np.uint8)
    for row, bins in enumerate(sample):
        counts = np.minimum(np.bincount(bins, minlength=2), len(bins) // N_CUTS + 1)
        totals = counts[:-1].cumsum()  # No example lies above the last bin.
        cuts[row] = np.searchsorted(totals, (np.arange(N_CUTS) + 0.5) / N_CUTS * totals[-1])
    return cuts


def _random_inputs(cuts: np.ndarray, streams: np.ndarray) -> np.ndarray:
    """Return SLOTS inputs for each stream. They are distinct if enough of the inputs have a cut."""
    usable = np.flatnonzero(cuts[:, -1]) if cuts.any() else np.zeros(1, dtype=np.int64)
    order = np.argsort(random_bits(substream(streams, "inputs")[..., None], usable))
    return usable[order[..., np.arange(SLOTS) % usable.size]].astype(np.int32)


def _as_tree(nodes: np.ndarray, bins_per_one: np.ndarray) -> Tree:
    splits = np.flatnonzero(nodes["input"] >= 0)
    kept = nodes[np.append(0, 2 * splits[:, None] + [1, 2])]
    is_split = kept["input"] >= 0
    left = np.where(is_split, 2 * is_split.cumsum() - 1, -1)
    threshold = (kept["cut"] - 1) / bins_per_one[kept["input"]]
    return Tree.of(kept["input"], threshold, left, left + 1, kept["value"])
