"""The registry of indexes, and finding one by the name that a user writes."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

from gpulink import plugins
from gpulink.errors import InputError, nearest
from gpulink.graph.batch import GraphBatch
from gpulink.indexes.spec import Formula, columns_of
from gpulink.indexes.spec import IndexSpec as IndexSpec

# Each topological feature, and the index that is above 0 on exactly the pairs that hold it.
FEATURES = {
    "common-neighbor": "CN",
    "path": "SPL",
    "path-3": "L3",
    "heterogeneity": "HEI",
    "degree": "PA",
    "feed-forward": "DCN(path=oo)",
    "shared-source": "DCN(path=io)",
    "shared-target": "DCN(path=oi)",
    "cycle": "DCN(path=ii)",
    "bi-fan": "Bifan",
    "reciprocity": "Reciprocal",
    "directed-degree": "DPA",
}
# The features that are motifs, and the known arcs with which an arc a→b completes each.
MOTIFS = {
    "feed-forward": "a→u→b",
    "shared-source": "a←u→b",
    "shared-target": "a→u←b",
    "cycle": "a←u←b",
    "bi-fan": "a→u←v→b",
    "reciprocity": "a←b",
}

INDEXES: dict[str, IndexSpec] = {}
_by_spelling: dict[str, IndexSpec] = {}


def _folded(name: str) -> str:
    return re.sub(r"[\s_\-–]", "", name).casefold()


def register(spec: IndexSpec, listed: bool = True) -> IndexSpec:
    """Add an index. One that is not `listed` can be found by name, but is left out of `INDEXES`."""
    if spec.feature is not None and spec.feature not in FEATURES:
        raise ValueError(f"{spec.name}: the feature must be None or one of {', '.join(FEATURES)}")
    if (spec.path_sum or spec.row_bounds) and spec.reach not in (2, 3):
        raise ValueError(f"{spec.name}: path_sum and row_bounds need a reach of 2 or 3")
    if (spec.least_common or spec.divisor) and spec.reach != 2:
        raise ValueError(f"{spec.name}: least_common and divisor need a reach of 2")
    spellings = (spec.name, *spec.aliases)
    for spelling in spellings:
        if _by_spelling.get(_folded(spelling), spec) is not spec:
            raise ValueError(f"two indexes are spelled {spelling}")
    _by_spelling.update(dict.fromkeys(map(_folded, spellings), spec))
    if listed:
        INDEXES[spec.name] = spec
    return spec


def family(**shared: Any) -> Callable[..., None]:
    """Return a function that registers an index, whose other `IndexSpec` fields default to `shared`."""

    def register_one(name: str, formula: Formula, definition: str, citation: str, **own: Any) -> None:
        fields = {"feature": None, "needs": (), **shared, **own}
        register(IndexSpec(name, formula=formula, definition=definition, citation=citation, **fields))

    return register_one


def plain_indexes() -> list[str]:
    """Return the indexes that need no weights, direction, times or node features."""
    return [name for name, spec in INDEXES.items() if not spec.requires]


def default_indexes(graph: GraphBatch | None = None) -> list[str]:
    """Return the indexes that have a feature, grouped by it.

    Built in are the 21 of Ran et al. and PA, and those that use the weights, direction or times of `graph`.
    """
    columns = [None, *([] if graph is None else columns_of(graph))]
    by_feature: dict[str | None, list[str]] = {feature: [] for feature in FEATURES}
    for spec in INDEXES.values():
        if spec.feature is None or spec.requires not in columns:
            continue
        if spec.feature_by is None:
            by_feature[spec.feature].append(spec.name)
        else:
            parameter, features = spec.feature_by
            for value, feature in features.items():
                by_feature[feature].append(f"{spec.name}({parameter}={value})")
    return [name for names in by_feature.values() for name in names]


def find_index(text: str) -> tuple[IndexSpec, dict[str, Any]]:
    """Return the index that `Name` or `Name(parameter=value, ...)` means, and the parameters given."""
    match = re.fullmatch(r"([^()]*)(?:\(([^()]*)\))?", text.strip())
    if match is None:
        raise InputError(f"cannot read the index {text!r}: write it as RA or Katz(beta=0.05)")
    if _folded(match[1]) not in _by_spelling:
        plugins.load()
    spec = _by_spelling.get(_folded(match[1]))
    if spec is None:
        spellings = [spelling for spec in INDEXES.values() for spelling in (spec.name, *spec.aliases)]
        close = dict.fromkeys(_by_spelling[_folded(name)].name for name in nearest(match[1], spellings))
        hint = f"did you mean {' or '.join(close)}? " if close else ""
        raise InputError(f"unknown index {match[1].strip()!r}: {hint}`gpulink indexes` lists them all")
    settings = [_setting(spec, part) for part in (match[2] or "").split(",") if part.strip()]
    given = dict(settings)
    if len(given) < len(settings):
        raise InputError(f"{text.strip()!r} sets a parameter twice")
    if spec.check is not None:
        spec.check(**{**spec.parameters, **given})
    return spec, given


def _setting(spec: IndexSpec, text: str) -> tuple[str, Any]:
    name, _, value = (part.strip().casefold() for part in text.partition("="))
    if name not in spec.parameters or not value:
        takes = ", ".join(f"{known}=" for known in spec.parameters) or "no parameters"
        raise InputError(f"{spec.name} takes {takes}; got {text.strip()!r}")
    default = spec.parameters[name]
    if name in spec.text_parameters:
        return name, text.partition("=")[2].strip().strip("'\"")  # A unit's case may matter.
    if isinstance(default, str):
        return name, value.strip("'\"")
    whole = isinstance(default, int)
    try:
        number = int(value) if whole else float(value)
        if math.isfinite(number):
            return name, number
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{spec.name}: {name} must be a {'whole' if whole else 'finite'} number; got {value!r}")
