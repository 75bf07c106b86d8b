"""Inputs from the further indexes that a user gives to `fit`.

A model's file holds only their names. A built-in index is found again by its name, and a user's function has
to be given again, so that loading a file runs no code.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gpulink.errors import InputError, as_list
from gpulink.indexes.scorer import Index, Scorer, listed_indexes, scorer_for
from gpulink.models.stacked.measures import Measures
from gpulink.models.stacked.tier import Input, PairView, Tier
from gpulink.text import printable

LARGEST = 1e30  # Scores are clipped here, so that they fit a float32 even after scaling.
_NAME = re.compile(r"(.*) \((your|extra) index\)", re.DOTALL)


def extra_indexes(extra: Any) -> tuple[Index | str, ...]:
    """Check the option `extra`. Return an `Index` for each function, and the others' full names."""
    if extra is None or not (given := as_list(extra)):
        return ()
    scorer = Scorer(listed_indexes(given))
    for ranking in scorer.rankings:
        if len(ranking.keys) > 1 or scorer.columns[ranking.keys[0]].spec.name == "auto":
            raise InputError(f"{ranking.name} cannot be one of the model's inputs: give single indexes")
    return tuple(column.own or column.name for column in scorer.columns)


def _measure(measures: Measures, name: str, scorer: Scorer) -> None:
    scores = scorer.score(measures.graph, *measures.ends)[0]
    measures.of_pair[name] = scores.astype("float64").clip(-LARGEST, LARGEST).astype("float32")


def _input(name: str, index: Index | str | None) -> Input:
    scorer = Scorer([index]) if isinstance(index, Index) else None

    def value(view: PairView) -> Any:
        if index is None:
            raise InputError(
                f"the model was fitted with your own index {printable(name.rpartition(' (')[0])}, and a file "
                "holds no code: give it again, under the same name, in gl.Model.load(path, extra=[...])"
            )
        view.measure_once(_measure, name, scorer or _named(index))
        return view[name]

    return Input(name, value, signed=True)


def _named(index: Any) -> Scorer:
    return scorer_for(extra_indexes(index))


def _name_of(index: Index | str) -> str:
    return f"{index.name} (your index)" if isinstance(index, Index) else f"{index} (extra index)"


def _input_named(name: str) -> Input | None:
    match = _NAME.fullmatch(name)
    return None if match is None else _input(name, match[1] if match[2] == "extra" else None)


TIER = Tier("extra", (), worthwhile=lambda graph: False, input_named=_input_named, for_newcomers=True)


def tiers_for(extra: Sequence[Index | str]) -> list[Tier]:
    """Return the tier of these checked indexes, or none."""
    return [replace(TIER, inputs=[_input(_name_of(index), index) for index in extra])] if extra else []


def given_again(tiers: Sequence[Tier], own: Sequence[Index]) -> list[Tier]:
    """Return a loaded model's tiers, with the user's functions back in their inputs."""
    by_name = {_name_of(index): _input(_name_of(index), index) for index in own}
    return [replace(tier, inputs=[by_name.get(one.name, one) for one in tier.inputs]) for tier in tiers]


def require_used(inputs: Sequence[str], own: Sequence[Index]) -> None:
    for index in own:
        if _name_of(index) not in inputs:
            raise InputError(f"the model was fitted with no index of your own named {printable(index.name)}")


def extra_of(inputs: Sequence[str], own: Sequence[Index]) -> tuple[Index | str, ...]:
    """Return the extra indexes of a model with these inputs, except functions that were not given again."""
    matches = filter(None, map(_NAME.fullmatch, inputs))
    return *(match[1] for match in matches if match[2] == "extra"), *own
