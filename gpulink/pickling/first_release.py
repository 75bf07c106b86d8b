"""Opens the pickles of gpulink 0.1.0, which name its internal classes and hold their attributes.

Those pickles also name these, which have not moved: GraphBatch, Member, NodeNames, the three lists of names
and Cleaning in graph/, `get_device`, and Stack and Tree in models/. If one of them moves, add it to `MOVED`.
tests/released/ opens pickles that name them all.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from gpulink.pickling.classes import MODULE_OF

State = dict[str, Any]

# For each module that is gone, what stands for its names today.
MOVED = {
    # A Scorer was pickled as a call with its list of indexes, and that list is all that is needed.
    "gpulink.tasks.scorer": {"Index": "gpulink:Index", "Scorer": "builtins:list"},
    "gpulink.tasks.evaluation": {"Evaluation": f"{MODULE_OF['Evaluation']}:Evaluation"},
    "gpulink.tasks.studies": {},
    "gpulink.tasks.studies.folder": {"StudyFolder": "gpulink.experiments.studies.folder:StudyFolder"},
    "gpulink.tasks.studies.result": {"Study": f"{MODULE_OF['Study']}:Study"},
}
# These modules are still there, and ask `old_names` for what they have lost.
LOST_NAMES = {
    "gpulink.tasks.predict": {"Columns": f"{MODULE_OF['ColumnsWithAttrs']}:ColumnsWithAttrs"},
    "gpulink.tasks.study": {"_joined": "gpulink.experiments.studies.run:_joined"},
}


def old_names(module: str) -> Callable[[str], Any]:
    """Return a `__getattr__` for that module, which finds its old names where they are today."""
    places = (MOVED | LOST_NAMES)[module]

    def find(name: str) -> Any:
        if name not in places:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return resolve_name(places[name])

    return find


def add_old_modules() -> None:
    """Let pickle import the modules that are gone. They were all in tasks/, whose import calls this."""
    for name in MOVED:
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["__getattr__"] = old_names(name)


def set_old_state(instance: Any, attributes: State) -> None:
    """Fill in an instance from the attributes that its class had in 0.1.0."""
    for cls in type(instance).__mro__:
        if cls.__name__ in _PLAIN_STATE_OF:
            instance._set_plain_state(_PLAIN_STATE_OF[cls.__name__](attributes))
            return
    vars(instance).update(attributes)


def _pair_features(attributes: State) -> State:
    return {"listed_indexes" if name == "scorer_" else name: value for name, value in attributes.items()}


def _model(attributes: State) -> State:
    state = {"facts": attributes["_facts"]}
    if attributes["_stack"] is not None:
        stack = vars(attributes["_stack"])  # Its attributes had the names of the model file's keys.
        state |= {"features": attributes["_features"], "gains": attributes["_gains"], **stack}
        state["trees"] = [tree._asdict() for tree in stack["trees"]]
    return state


def _capability(attributes: State) -> State:
    """In 0.1.0 the advice always went by AUC, and the headline was computed when it was asked for."""
    adviser = resolve_name("gpulink.experiments.auc_advice:AucAdviser")(attributes["measured"])
    settings = attributes["settings"] | {"metric": "auc"}
    return attributes | {"headline": adviser.headline(), "protocol": "judged by AUC", "settings": settings}


_PLAIN_STATE_OF = {"PairFeatures": _pair_features, "Model": _model, "Capability": _capability}
