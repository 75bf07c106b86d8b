"""Growing trees with LightGBM, scikit-learn or cuML."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from gpulink.device import Device, get_device
from gpulink.models.estimators import make_classifier
from gpulink.models.stacked.examples import Examples
from gpulink.models.stacked.stack import LoadedStack, Stack, Tree

BOOSTING = {
    "objective": "binary",
    "extra_trees": True,  # random thresholds: smoother than the best ones, on so few links
    "learning_rate": 0.06,
    "num_leaves": 32,
    "max_depth": 7,
    "min_data_in_leaf": 10,
    "lambda_l2": 8,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "bin_construct_sample_cnt": 5000,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,  # no OpenMP team, which a process forked later would hang on
    "verbosity": -1,
}
ROUNDS = 100
HEAD_START = 0.5  # Boosting starts from this share of the regression's logit.
BOOSTED_SHARE = 0.8  # The boosted logit makes up this share of the result, and the regression's the rest.

FOREST = {"n_estimators": 40, "max_depth": 14, "min_samples_leaf": 3, "max_features": "sqrt"}
FOREST_SHARE = 0.5


class Learner(NamedTuple):
    stack: Stack
    split_gains: np.ndarray  # For each input, how much its splits reduced the loss.
    library: str

    def logits(self, table: np.ndarray) -> np.ndarray:
        return np.asarray(LoadedStack(self.stack, get_device("cpu")).logits(table))


def _example_weights(examples: Examples, unlinked_per_link: float) -> np.ndarray:
    """Weight each unlinked pair by the number it stands for, then scale the two classes to this ratio."""
    linked = examples.linked
    sample_weight = np.where(linked, 1, 1 / examples.chance)
    sample_weight[~linked] *= unlinked_per_link * linked.sum() / sample_weight[~linked].sum()
    return sample_weight


def boost(
    examples: Examples, coefficients: np.ndarray, intercept: float, device: Device, seed: int
) -> Learner:
    """Grow trees that start from part of the regression's logit, and correct it."""
    import lightgbm
    from scipy.optimize import brentq

    table, linked, sample_weight = examples.table, examples.linked, _example_weights(examples, 60)
    start = HEAD_START * (coefficients @ table + intercept)
    # A weighted share of links of 1/61 lies within these bounds.
    shift = brentq(
        lambda by: sample_weight @ (expit(start + by) - linked), -start.max() - 10, -start.min(), xtol=1e-6
    )
    rows = lightgbm.Dataset(
        table.T, linked, weight=sample_weight, init_score=(start + shift).astype(np.float32)
    )
    booster = lightgbm.train({**BOOSTING, "seed": seed}, rows, ROUNDS)
    trees = [_boosted_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
    linear = 1 - BOOSTED_SHARE + BOOSTED_SHARE * HEAD_START
    stack = Stack(
        linear * intercept + BOOSTED_SHARE * shift, linear * coefficients, BOOSTED_SHARE, trees, False
    )
    return Learner(stack, np.asarray(booster.feature_importance("gain")), "lightgbm")


def _boosted_tree(root: dict[str, Any]) -> Tree:
    nodes, rows = [root], []
    for node in nodes:
        if "leaf_value" in node:
            rows.append((0, 0.0, -1, -1, node["leaf_value"]))
        else:
            rows.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0.0))
            nodes += [node["left_child"], node["right_child"]]
    return Tree.of(*zip(*rows, strict=True))


def grow_forest(
    examples: Examples, coefficients: np.ndarray, intercept: float, device: Device, seed: int
) -> Learner:
    """Grow a forest and blend it with the regression. It draws rows by weight, so links must not be rare."""
    forest = make_classifier("random-forest", device, seed, **FOREST)
    forest.fit(*map(device.asarray, (examples.table.T, examples.linked, _example_weights(examples, 3))))
    fitted = forest.estimator.as_sklearn() if forest.library == "cuml" else forest.estimator
    trees = [
        Tree.of(
            tree.feature, tree.threshold, tree.children_left, tree.children_right, _link_share(tree.value)
        )
        for tree in (estimator.tree_ for estimator in fitted.estimators_)
    ]
    split_gains = device.to_host(device.asarray(forest.estimator.feature_importances_, np.float64))
    linear = 1 - FOREST_SHARE
    return Learner(
        Stack(linear * intercept, linear * coefficients, FOREST_SHARE, trees, True),
        split_gains,
        forest.library,
    )


def _link_share(by_class: np.ndarray) -> np.ndarray:
    return np.asarray(by_class[:, 0, 1] / np.maximum(by_class[:, 0].sum(axis=1), 1e-300))


LEARNERS = {"gradient-boosting": boost, "random-forest": grow_forest}
