"""A fitted learner as plain arrays, whichever library grew its trees, and scoring with it on any device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gpulink.device import Array, Device

COLUMNS_PER_TASK = 128  # of kernels/models/stacked_sums.cu
LEAST_VOTE = 1e-4  # keeps the logit of a unanimous forest finite


class Tree(NamedTuple):
    """A decision tree as arrays with an entry per node, parents first. A leaf is its own child."""

    input: np.ndarray
    threshold: np.ndarray
    left: np.ndarray  # for a value up to the threshold
    right: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, input: object, threshold: object, left: object, right: object, value: object) -> Tree:
        """Build a tree from a library's sequences, in which a leaf's children are negative.

        Thresholds are rounded down to float32, so that every float32 input stays on its side of each split.
        """
        exact, leaf = np.asarray(threshold, dtype=np.float64), np.asarray(left) < 0
        rounded = exact.astype(np.float32)
        rounded = np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        own = np.arange(len(leaf))
        return cls(
            np.where(leaf, 0, np.asarray(input)).astype(np.int32),
            np.where(leaf, np.float32(0), rounded),
            np.where(leaf, own, np.asarray(left)).astype(np.int32),
            np.where(leaf, own, np.asarray(right)).astype(np.int32),
            np.where(leaf, np.asarray(value), 0).astype(np.float32),
        )

    @property
    def depth(self) -> int:
        depth = [0] * len(self.left)
        for node, (left, right) in enumerate(zip(self.left.tolist(), self.right.tolist(), strict=True)):
            if left != node:
                depth[left] = depth[right] = depth[node] + 1
        return max(depth)


@dataclass(frozen=True, eq=False)
class Stack:
    """logit = intercept + coefficients · inputs + tree_factor * (the leaves' sum, or their mean's logit).

    Calibration then adds a shift to the logit, which is interpolated between the `shifts` at the `knots`.
    """

    intercept: float
    coefficients: np.ndarray
    tree_factor: float
    trees: Sequence[Tree]
    voting: bool  # This is set for a forest, whose leaves hold shares of links and are averaged.
    knots: np.ndarray = field(default_factory=lambda: np.zeros(1))
    shifts: np.ndarray = field(default_factory=lambda: np.zeros(1))
    learners: Sequence[Stack] = ()  # Those of which it is the mean. They are not saved.

    @classmethod
    def mean(cls, stacks: Sequence[Stack]) -> Stack:
        first = stacks[0]
        return cls(
            float(np.mean([stack.intercept for stack in stacks])),
            np.mean([stack.coefficients for stack in stacks], axis=0),
            first.tree_factor / (1 if first.voting else len(stacks)),
            [tree for stack in stacks for tree in stack.trees],
            first.voting,
            learners=stacks,
        )

    def rescaled(self, slope: float, shift: float) -> Stack:
        """Return the stack whose logit is slope * logit + shift.

        Its terms are rounded to float32, which drops the last digits, in which builds of BLAS differ.
        """
        return replace(
            self,
            intercept=float(np.float32(slope * self.intercept + shift)),
            coefficients=(slope * self.coefficients).astype(np.float32).astype(np.float64),
            tree_factor=float(np.float32(slope * self.tree_factor)),
        )


class LoadedStack:
    """A stack's arrays on a device."""

    def __init__(self, stack: Stack, device: Device) -> None:
        self._stack, self._device = stack, device
        self._calibration = device.asarray(stack.knots), device.asarray(stack.shifts)
        sizes = [len(tree.left) for tree in stack.trees]
        root = np.cumsum([0, *sizes], dtype=np.int32)
        joined = Tree(*map(np.concatenate, zip(*stack.trees, strict=True)))
        first = np.repeat(root[:-1], sizes)  # For each node, the position of its tree's root.
        nodes = [joined.input, joined.threshold.view(np.int32), joined.left + first, joined.right + first]
        self._arrays = {
            "coefficients": device.asarray(stack.coefficients, np.float64),
            "nodes": device.asarray(np.stack(nodes, axis=1), np.int32),
            "leaf_value": device.asarray(joined.value, np.float32),
            "root": device.asarray(root),
            "depth": device.asarray([tree.depth for tree in stack.trees], np.int32),
        }

    def logits(self, table: Array) -> Array:
        """Return the calibrated logit of each column of squashed inputs."""
        device, xp, stack = self._device, self._device.xp, self._stack
        n_inputs, n_columns = table.shape
        if spare := -n_columns % COLUMNS_PER_TASK:
            table = xp.concatenate([table, xp.zeros((n_inputs, spare), dtype=np.float32)], axis=1)
        linear, leaves = xp.empty((2, n_columns + spare), dtype=np.float64)
        device.launch(
            "stacked_sums",
            leaves.size // COLUMNS_PER_TASK,
            lanes=COLUMNS_PER_TASK,
            **self._arrays,
            inputs=device.asarray(table),
            n_inputs=n_inputs,
            n_columns=leaves.size,
            n_trees=len(stack.trees),
            linear_sum=linear,
            leaf_sum=leaves,
        )
        if stack.voting:
            share = xp.clip(leaves / len(stack.trees), 0, 1)
            leaves = xp.log((share + LEAST_VOTE) / (1 - share + LEAST_VOTE))
        logits = (stack.intercept + linear + stack.tree_factor * leaves)[:n_columns]
        return logits + xp.interp(logits, *self._calibration)
