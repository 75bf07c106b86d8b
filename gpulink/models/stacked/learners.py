"""Growing trees with LightGBM, scikit-learn or cuML."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gpulink.device import Device
from gpulink.models.estimators import make_classifier
from gpulink.models.stacked.stack import Tree

BOOSTING = {
    "objective": "binary",
    "extra_trees": True,  # random thresholds: smoother than the best ones, on so few links
    "learning_rate": 0.07,
    "num_leaves": 32,
    "max_depth": 7,
    "min_data_in_leaf": 10,
    "lambda_l2": 4,
    "feature_fraction": 0.25,
    "max_bin": 63,
    "bin_construct_sample_cnt": 5000,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,  # no OpenMP team, which a process forked later would hang on
    "verbosity": -1,
}
ROUNDS = 100
FOREST = {"n_estimators": 40, "max_depth": 14, "min_samples_leaf": 3, "max_features": "sqrt"}


class Grown(NamedTuple):
    trees: list[Tree]
    gains: np.ndarray  # per input, what its splits took off the loss
    library: str


def boost(table: np.ndarray, linked: np.ndarray, weight: np.ndarray, device: Device, seed: int) -> Grown:
    import lightgbm

    settings = {**BOOSTING, "seed": seed}
    booster = lightgbm.train(settings, lightgbm.Dataset(table.T, linked, weight=weight), ROUNDS)
    trees = [_boosted_tree(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
    return Grown(trees, np.asarray(booster.feature_importance("gain")), "lightgbm")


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
    table: np.ndarray, linked: np.ndarray, weight: np.ndarray, device: Device, seed: int
) -> Grown:
    forest = make_classifier("random-forest", device, seed, **FOREST)
    forest.fit(device.asarray(table.T), device.asarray(linked), device.asarray(weight))
    fitted = forest.estimator.as_sklearn() if forest.library == "cuml" else forest.estimator
    trees = [
        Tree.of(
            tree.feature, tree.threshold, tree.children_left, tree.children_right, _link_share(tree.value)
        )
        for tree in (estimator.tree_ for estimator in fitted.estimators_)
    ]
    gains = device.to_host(device.asarray(forest.estimator.feature_importances_, np.float64))
    return Grown(trees, gains, forest.library)


def _link_share(by_class: np.ndarray) -> np.ndarray:
    return np.asarray(by_class[:, 0, 1] / np.maximum(by_class[:, 0].sum(axis=1), 1e-300))


LEARNERS = {"gradient-boosting": boost, "random-forest": grow_forest}
