"""Link prediction on GPU and CPU."""

from __future__ import annotations

from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpulink import plugins

__version__ = "0.1.0"

plugins.MODULES.append("gpulink.models.auto_index")  # It makes `auto` and saved models usable as indexes.
plugins.MODULES.append("gpulink.experiments.observed_links")  # CHA measures with it.

# Loaded on first use, so that `gpulink --help` and a script that needs one call pay for no more.
_HOMES = {
    "DeviceError": "errors",
    "GpulinkError": "errors",
    "GpulinkNotice": "errors",
    "Graph": "graph",
    "Index": "indexes.scorer",
    "InputError": "errors",
    "LimitError": "errors",
    "PairFeatures": "integrations.transformer",
    "Model": "models.stacked.model",
    "fit": "tasks.fit",
    "get_threads": "device",
    "labelled_pairs": "tasks.labelled",
    "capability": "tasks.capability",
    "plot_mapping": "reports.mapping_figure",
    "report": "reports.page",
    "evaluate": "tasks.evaluate",
    "local_community": "tasks.local_community",
    "robustness": "tasks.robustness",
    "predict": "tasks.predict",
    "score": "tasks.score",
    "read": "graph",
    "load_study": "experiments.studies.result",
    "set_threads": "device",
    "study": "tasks.study",
    "to_latex": "reports.latex",
}

if TYPE_CHECKING:
    from gpulink.device import get_threads as get_threads
    from gpulink.device import set_threads as set_threads
    from gpulink.errors import DeviceError as DeviceError
    from gpulink.errors import GpulinkError as GpulinkError
    from gpulink.errors import GpulinkNotice as GpulinkNotice
    from gpulink.errors import InputError as InputError
    from gpulink.errors import LimitError as LimitError
    from gpulink.experiments.studies.result import load_study as load_study
    from gpulink.graph import Graph as Graph
    from gpulink.graph import read as read
    from gpulink.indexes.scorer import Index as Index
    from gpulink.integrations.transformer import PairFeatures as PairFeatures
    from gpulink.models.stacked.model import Model as Model
    from gpulink.reports.latex import to_latex as to_latex
    from gpulink.reports.mapping_figure import plot_mapping as plot_mapping
    from gpulink.reports.page import report as report
    from gpulink.tasks.capability import capability as capability
    from gpulink.tasks.evaluate import evaluate as evaluate
    from gpulink.tasks.fit import fit as fit
    from gpulink.tasks.labelled import labelled_pairs as labelled_pairs
    from gpulink.tasks.local_community import local_community as local_community
    from gpulink.tasks.predict import predict as predict
    from gpulink.tasks.robustness import robustness as robustness
    from gpulink.tasks.score import score as score
    from gpulink.tasks.study import study as study

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return _loaded("metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'gpulink' has no attribute {name!r}")
    value = globals()[name] = getattr(_loaded(_HOMES[name]), name)
    return value


def _loaded(module: str) -> Any:
    from gpulink.resources.guard import within_limits

    # The errors need no library, and `except gl.LimitError` must work when no library can be loaded.
    with nullcontext() if module == "errors" else within_limits():
        return import_module(f"gpulink.{module}")


def __dir__() -> list[str]:
    return __all__
