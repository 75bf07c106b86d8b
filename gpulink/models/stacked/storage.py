"""Reading and writing a model's JSON file.

The kernel trusts the positions in a tree, so reading checks every one. The file's keys are part of its
format, and some differ from the names in the code: "features" holds the inputs, "gains" their scales,
"weights" the regression's coefficients, and "tree_weight" the factor of the trees.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.models.stacked.inputs import inputs_named, inputs_of, row_names
from gpulink.models.stacked.stack import Stack, Tree
from gpulink.models.stacked.tiers import tiers_with
from gpulink.models.stacked.tiers.feature_columns import TIER as COLUMNS_TIER
from gpulink.models.stacked.tiers.feature_columns import column_of
from gpulink.saving import PathLike, saved_whole

FORMAT = "gpulink model"
VERSION = 2  # Raise this when the layout of the file changes, or the meaning of an input.

ModelParts = tuple[dict[str, Any], list[str], np.ndarray | None, Stack | None]


def as_record(
    facts: dict[str, Any], inputs: Sequence[str], scales: Any, stack: Stack | None
) -> dict[str, Any]:
    """Return the model as the plain values that its file and its pickle hold."""
    record: dict[str, Any] = {"facts": facts}
    if stack is not None:
        record |= {
            "features": inputs,
            "gains": scales,
            "intercept": stack.intercept,
            "weights": stack.coefficients,
            "tree_weight": stack.tree_factor,
            "trees": [tree._asdict() for tree in stack.trees],
            "voting": stack.voting,
            "knots": stack.knots,
            "shifts": stack.shifts,
        }
    return record


def from_record(record: dict[str, Any]) -> ModelParts:
    """Undo `as_record`, with no checks: a pickle can run any code, so it is trusted in any case."""
    if "trees" not in record:
        return record["facts"], [], None, None
    trees = [Tree(**tree) for tree in record["trees"]]
    calibration = {name: record[name] for name in ("knots", "shifts") if name in record}
    stack = Stack(
        record["intercept"], record["weights"], record["tree_weight"], trees, record["voting"], **calibration
    )
    return record["facts"], record["features"], record["gains"], stack


def write_model(path: PathLike, record: dict[str, Any]) -> None:
    record = {"format": FORMAT, "version": VERSION, **record}
    text = json.dumps(record, default=np.ndarray.tolist, separators=(",", ":"))
    with saved_whole(path) as file:
        file.write(text.encode() + b"\n")


def read_model(path: PathLike) -> list[ModelParts]:
    """Return the model's parts, and then those of its model for newcomers if it has one."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            record = json.load(file)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a gpulink model: it is not JSON, or is cut short") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path} is not a gpulink model")
    if record.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{path} is a model of format version {record.get('version')!r}, and this gpulink reads "
            f"versions up to {VERSION}: fit it again"
        )
    try:
        with np.errstate(all="ignore"):
            newcomers = (
                [record["newcomers"] | {"version": record["version"]}] if "newcomers" in record else []
            )
            parts = [_parts(one) for one in (record, *newcomers)]
            _require("the newcomers' model", not newcomers or all(stack for *_, stack in parts))
            return parts
    except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
        raise InputError(f"the model {path} is damaged: {type(error).__name__}: {error}") from None


def _parts(record: dict[str, Any]) -> ModelParts:
    facts = record["facts"]
    kinds = {"nodes": int, "links": int, "bipartite": bool}
    _require("the graph's size", all(isinstance(facts[name], kind) for name, kind in kinds.items()))
    if "fallback" in facts:
        _require("the fall-back index", facts["fallback"] in ("RA", "L3", "FeatureCosine(hops=1)"))
        return facts, [], None, None
    own = facts["accuracy"]["auto"]
    figures = [facts["hidden"], own["auc"], own["precision"], own["average_precision"]]
    _require(
        "the report",
        all(0 <= x <= 1 for x in [*figures, facts.get("missing", 0), *facts["importances"].values()]),
    )
    figures = [*facts.get("node_features", {}).values()]
    if "newcomers" in facts:
        figures += [facts["newcomers"]["accuracy"]["auto"][name] for name in ("auc", "precision")]
    _require("the report on node features", all(0 <= x <= 1 for x in figures))
    _require("the classifier", isinstance(facts["classifier"], str))
    _require("the columns", set(facts.get("columns", ())) <= {"direction", "weight", "time"})
    if "horizon" in facts:
        kinds = {"events": int, "new_links": int, "from": str, "until": str, "backtest": bool}
        _require("the horizon", all(isinstance(facts["horizon"][name], kind) for name, kind in kinds.items()))
        _numbers(facts["horizon"]["span"], 2, np.float64)
    inputs = list(record["features"])
    tiers = tiers_with(inputs)
    _require("the inputs", bool(inputs) and len(inputs_of(tiers)) == len(inputs))
    columns = facts.get("feature_columns", {"numbers": [], "labels": []})
    names = columns["numbers"] + columns["labels"]
    needed = {column_of(one.name) for tier in tiers if tier.name == COLUMNS_TIER.name for one in tier.inputs}
    _require("the feature columns", all(isinstance(name, str) for name in names) and needed <= set(names))
    n_inputs = len(row_names(inputs_named(inputs, tiers)))
    intercept, tree_factor = _numbers([record["intercept"], record["tree_weight"]], 2, np.float32).tolist()
    coefficients = _numbers(record["weights"], n_inputs, np.float32).astype(np.float64)
    trees = [_tree(tree, n_inputs) for tree in record["trees"]]
    _require("the trees", bool(trees))
    stack = Stack(intercept, coefficients, tree_factor, trees, bool(record["voting"]))
    if record["version"] > 1:  # Version 1 has no calibration curve.
        knots, shifts = (
            _numbers(record[name], len(record["knots"]), np.float64) for name in ("knots", "shifts")
        )
        rising = (np.diff(knots) > 0).all() and (np.diff(knots + shifts) > 0).all()
        _require("the calibration", knots.size > 0 and bool(rising))
        stack = replace(stack, knots=knots, shifts=shifts)
    return facts, inputs, _numbers(record["gains"], n_inputs, np.float32), stack


def _tree(record: dict[str, Any], n_inputs: int) -> Tree:
    size = len(record["left"])
    kinds = (np.int32, np.float32, np.int32, np.int32, np.float32)
    tree = Tree(*(_numbers(record[name], size, kind) for name, kind in zip(Tree._fields, kinds, strict=True)))
    own, children = np.arange(size), np.stack([tree.left, tree.right])
    leads_on = (children == own).all(axis=0) | ((own < children) & (children < size)).all(axis=0)
    _require("a tree", size > 0 and bool((leads_on & (tree.input >= 0) & (tree.input < n_inputs)).all()))
    return tree


def _numbers(values: Any, size: int, dtype: type) -> np.ndarray:
    array: np.ndarray = np.array(values, dtype=dtype)
    _require("a list of numbers", array.shape == (size,) and bool(np.isfinite(array).all()))
    return array


def _require(what: str, sound: bool) -> None:
    if not sound:
        raise ValueError(f"{what} cannot be right")
