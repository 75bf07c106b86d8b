"""Named caches: values that are derived from one object, kept on it, and dropped on request."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

Function = TypeVar("Function", bound=Callable[..., Any])


class Caching:
    """An object that never changes, so that `@cached` functions can keep their results on it."""

    def __init__(self) -> None:
        self._cache: dict[Hashable, Any] = {}

    def drop_caches(self) -> None:
        """Free all that is kept. It is computed again when it is next needed."""
        self._cache.clear()

    def _remember(self, result: Any, function: Any, *arguments: Hashable) -> None:
        """Keep `result` as that of a `@cached` method or property, where it was found more cheaply."""
        self._cache[(getattr(function, "fget", function).__wrapped__, *arguments)] = result

    def _hand_down(self, member: Caching, position: int) -> None:
        """Give one member its share of each result that `@cached_by_member` has kept on this batch."""
        for function in _by_member:
            if (result := self._cache.get((function,))) is not None:
                member._cache[function,] = result[position : position + 1]

    def _filling_cache(self) -> AbstractContextManager[None]:
        """Return the context in which a missing value is computed."""
        return nullcontext()


def cached(function: Function) -> Function:
    """Keep the results of `function(owner, *arguments)` on `owner`, which is a `Caching` object.

    The arguments must be positional and hashable, and must take few distinct values, since each result stays
    until the caches are dropped. A result must not refer to its owner: the two would form a cycle, and would
    hold their device memory until Python's cycle collector runs.
    """
    return _keeping_results(function, attrgetter("_cache"))


_by_member: list[Callable[..., Any]] = []


def cached_by_member(function: Function) -> Function:
    """Like `@cached`, for a function of a batch with a value for each member. Members inherit theirs."""
    _by_member.append(function)
    return cached(function)


def _keeping_results(function: Function, cache_of: Callable[[Caching], dict[Hashable, Any]]) -> Function:
    @wraps(function)
    def look_up(owner: Caching, *arguments: Hashable) -> Any:
        cache, key = cache_of(owner), (function, *arguments)
        if key not in cache:
            with owner._filling_cache():
                cache[key] = function(owner, *arguments)
        return cache[key]

    return cast(Function, look_up)


# The keys are weak, because one call may go through many training graphs, which must be freed as it goes.
_call_caches: ContextVar[WeakKeyDictionary[Caching, dict[Hashable, Any]]] = ContextVar("call_caches")
_endings: ContextVar[list[Callable[[], None]]] = ContextVar("endings")


@contextmanager
def one_call() -> Iterator[None]:
    """Mark the extent of a public call, for `@cached_for_call`. A call inside another is part of that one."""
    if _endings.get(None) is not None:
        yield
        return
    endings: list[Callable[[], None]] = []
    caches_token, endings_token = _call_caches.set(WeakKeyDictionary()), _endings.set(endings)
    try:
        yield
    finally:
        _call_caches.reset(caches_token)
        _endings.reset(endings_token)
        for ending in reversed(endings):
            ending()


def at_end_of_call(ending: Callable[[], None]) -> bool:
    """Have a function called when the current public call ends. Return False if there is no such call."""
    endings = _endings.get(None)
    if endings is not None:
        endings.append(ending)
    return endings is not None


def cached_for_call(function: Function) -> Function:
    """Like `@cached`, but keep each result only until the current public call ends.

    This is for working state that would otherwise let one call change the last digits of the next one's
    results. Outside `one_call`, nothing is kept.
    """
    return _keeping_results(
        function, lambda owner: _call_caches.get(WeakKeyDictionary()).setdefault(owner, {})
    )
