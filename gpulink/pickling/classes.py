"""The classes that users may pickle, by the names that pickles hold. Those names never change."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from gpulink.errors import InputError

# The module in which to find each class today.
MODULE_OF = {
    "Capability": "gpulink.experiments.capability_result",
    "ColumnsWithAttrs": "gpulink.tasks.predict",
    "Evaluation": "gpulink.experiments.evaluation_result",
    "Graph": "gpulink",
    "Index": "gpulink",
    "LabelledPairs": "gpulink.tasks.labelled",
    "Model": "gpulink",
    "PairFeatures": "gpulink",
    "Report": "gpulink.reports.page",
    "Robustness": "gpulink.experiments.robustness_result",
    "Study": "gpulink.experiments.studies.result",
}


def class_named(name: str) -> Any:
    if name not in MODULE_OF:
        raise InputError(f"this pickle holds a {name}, which only a later gpulink has: upgrade gpulink")
    return getattr(import_module(MODULE_OF[name]), name)


def public_name(cls: type) -> str | None:
    """Return the name under which `cls` is listed, or None if it is not."""
    return cls.__name__ if cls.__name__ in MODULE_OF and class_named(cls.__name__) is cls else None
