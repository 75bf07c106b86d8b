"""Checks the keywords that a public function passes on to `Graph`, or to another receiver."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from gpulink.errors import InputError, nearest
from gpulink.graph import Graph


def require_keywords(
    task: Callable[..., Any], keywords: Iterable[str], receiver: Callable[..., Any] = Graph
) -> None:
    """Raise unless each keyword is a keyword-only option of `receiver`.

    The error names `task`, since that is the function which the user called.
    """
    taken = keywords_of(receiver)
    own = [one.name for one in _parameters(task) if one.kind is not one.VAR_KEYWORD]
    for name in keywords:
        if name not in taken:
            hint = "".join(f": did you mean {other}?" for other in nearest(name, own + taken)[:1])
            raise InputError(f"{task.__name__} has no option {name!r}{hint}")


def keywords_of(function: Callable[..., Any]) -> list[str]:
    return [one.name for one in _parameters(function) if one.kind is one.KEYWORD_ONLY]


def _parameters(function: Callable[..., Any]) -> Iterable[inspect.Parameter]:
    return inspect.signature(function).parameters.values()
