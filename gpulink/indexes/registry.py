"""What an index is, and finding one by the name that a user writes."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gpulink.device import Array
from gpulink.errors import InputError, nearest

# Each topological feature, and the index that is above 0 on exactly the pairs that hold it.
FEATURES = {"common-neighbor": "CN", "path": "SPL", "path-3": "L3", "heterogeneity": "HEI", "degree": "PA"}

Formula = Callable[..., Array]


@dataclass(frozen=True, eq=False)
class IndexSpec:
    """One index. `formula(counts, **parameters)` gives a score per pair of a `PairCounts`."""

    name: str
    feature: str | None  # None: it has no bounds, and is not in the default set
    needs: tuple[str, ...]
    formula: Formula
    definition: str
    citation: str
    reach: int | None = None  # the score is 0 for pairs more links apart than this
    parameters: Mapping[str, Any] = field(default_factory=dict)  # with their defaults
    aliases: tuple[str, ...] = ()
    tolerance: float | None = None  # a solver's; None: the tie rule's own
    check: Callable[..., object] | None = None  # check(**parameters) raises InputError
    check_graph: Callable[..., object] | None = None  # (graph, **parameters): the formula's refusals, early
    reach_of: Callable[..., int | None] | None = None  # in place of `reach`, where the parameters set it


INDEXES: dict[str, IndexSpec] = {}
_by_spelling: dict[str, IndexSpec] = {}


def _folded(name: str) -> str:
    return re.sub(r"[\s_\-–]", "", name).casefold()


def register(spec: IndexSpec, listed: bool = True) -> IndexSpec:
    """One that is not `listed` is found by its name, but is no formula of the table."""
    if listed:
        INDEXES[spec.name] = spec
    for spelling in (spec.name, *spec.aliases):
        if _by_spelling.setdefault(_folded(spelling), spec) is not spec:
            raise ValueError(f"two indexes are spelled {spelling}")
    return spec


def default_indexes() -> list[str]:
    """Those of a feature, grouped by it: the 21 of Ran et al., and PA."""
    return [spec.name for feature in FEATURES for spec in INDEXES.values() if spec.feature == feature]


def find_index(text: str) -> tuple[IndexSpec, dict[str, Any]]:
    """The index that `Name` or `Name(parameter=value, ...)` means, and the parameters given."""
    match = re.fullmatch(r"([^()]*)(?:\(([^()]*)\))?", text.strip())
    if match is None:
        raise InputError(f"cannot read the index {text!r}: write it as RA or Katz(beta=0.05)")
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
