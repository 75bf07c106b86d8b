"""A later snapshot or screen of a network. Its links that the graph lacks are the test links."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gpulink.device import Array
from gpulink.errors import InputError, notice
from gpulink.evaluation.held_out import HeldOut
from gpulink.graph import Graph
from gpulink.graph.batch import GraphBatch
from gpulink.graph.csr import distinct_pairs
from gpulink.graph.pairs import name_columns
from gpulink.graph.unknown import LookUp, number_unknown
from gpulink.reading.columns import NameColumn
from gpulink.text import counted, percent, printable
from gpulink.topk.selection import Allowed, Selection

# A later table is read with the first of these sets of the graph's options that fits it.
SHARED_OPTIONS = (
    ("source", "target", "where", "time", "weight"),
    ("source", "target", "where"),
    ("where",),
    ("source", "target"),
    (),
)


class Later:
    """The user's `later`, in any form that holds links. It is read once, when it is first needed."""

    def __init__(self, data: Any, reading: Mapping[str, Any]) -> None:
        self.data = reusable(data)
        self._reading = reading
        self._columns: tuple[NameColumn, NameColumn] | None = None

    @classmethod
    def of(cls, later: Any, graph_input: Any, graph_options: Mapping[str, Any]) -> Later | None:
        """Wrap the option `later` of a call whose graph is read from `graph_input` with these options."""
        if later is None or isinstance(later, Later):
            return later
        reading = {name: graph_options.get(name) for name in SHARED_OPTIONS[0]}
        for name in ("time", "weight"):  # These matter only where their column comes before the ends.
            reading[name] = reading[name] if str(reading[name]) in ("0", "1") else None
        if _is_same_input(later, graph_input):  # The later links can only be rows that `where` left out.
            reading["where"] = None
        return cls(later, {name: value for name, value in reading.items() if value is not None})

    @property
    def name(self) -> str:
        """The file's name without its folders, or a placeholder, for a command that repeats the call."""
        is_path = isinstance(self.data, str | os.PathLike) and self.data != "-"
        return os.path.basename(self.data) if is_path else "LATER_FILE"

    def ends(self, graph: Graph) -> tuple[NameColumn, NameColumn]:
        """Return the names of both ends of each later link."""
        if self._columns is None:
            self._columns = self._read(graph)
        return self._columns

    def held_out(self, batch: GraphBatch) -> HeldOut:
        """Return the links that `batch` lacks. Raise unless one of them joins two of its nodes."""
        graph, n_nodes = Graph.from_batch(batch), batch.n_nodes
        ends = [
            LookUp(column, graph.names.find(column, side, batch.device), side)
            for side, column in enumerate(self.ends(graph))
        ]
        a, b = number_unknown(graph, ends)
        a, b = distinct_pairs(batch.device.xp, a, b, ordered=batch.directed)
        a, b = a[a != b], b[a != b]
        known = (a < n_nodes) & (b < n_nodes)
        n_unseen, a, b = int((~known).sum()), a[known], b[known]
        new = ~batch.has_arc(a, b)
        a, b = a[new], b[new]
        if a.size == 0:
            raise InputError(
                f"later has no new link between nodes of the graph: of its {counted(known.size, 'link')}, "
                f"{new.size:,} are in the graph, and {n_unseen:,} name a node that the graph lacks"
            )
        _require_across_sides(graph, a, b)
        return HeldOut(batch, a, b, a.size + n_unseen)

    def _read(self, graph: Graph) -> tuple[NameColumn, NameColumn]:
        choices = [tuple(name for name in names if name in self._reading) for names in SHARED_OPTIONS]
        is_stream = hasattr(self.data, "read") or (isinstance(self.data, str) and self.data == "-")
        errors = []
        for names in choices[:1] if is_stream else dict.fromkeys(choices):
            try:
                columns = name_columns(graph, self.data, **{name: self._reading[name] for name in names})
            except InputError as error:
                errors.append(error)
                continue
            if errors and (unused := [f"{name}=" for name in self._reading if name not in names]):
                notice(f"later was read without the graph's {' and '.join(unused)}, since {errors[0]}")
            return columns
        raise InputError(f"cannot read later: {errors[0]}")


def later_check(new_links: HeldOut, listable: Selection, found: Array) -> dict[str, Any]:
    """Sum up which links of a list the later network has, beside a random list of the `listable` pairs."""
    n_allowed, hits = Allowed(new_links.graph, listable).count(), int(found.sum())
    return {
        "listed": int(found.size),
        "hits": hits,
        "precision": hits / found.size if found.size else None,
        "chance": (n_allowed - Allowed(new_links.whole, listable).count()) / max(n_allowed, 1),
        **new_links.facts(),
    }


def later_in_words(check: Mapping[str, Any]) -> str:
    """Describe `attrs["later"]` in plain text."""
    share = f" ({percent(check['precision'])})" if check["listed"] else ""
    return (
        f"the later network has {check['hits']:,} of the {counted(check['listed'], 'listed link')}{share}; "
        f"a guess would reach {percent(check['chance'])}. Of its {counted(check['new_links'], 'new link')}, "
        f"{percent(check['unseen_share'])} touch a node that the graph lacks, so no list could hold them"
    )


def reusable(pairs: Any) -> Any:
    """Turn a generator of pairs into a list, so that the result's settings can use them again."""
    return list(pairs) if isinstance(pairs, Iterator) and not hasattr(pairs, "read") else pairs


def _is_same_input(one: Any, other: Any) -> bool:
    if isinstance(one, str | os.PathLike) and isinstance(other, str | os.PathLike):
        return os.path.realpath(one) == os.path.realpath(other)
    return one is other


def _require_across_sides(graph: Graph, a: Array, b: Array) -> None:
    if side := graph.names.first_side:
        wrong = np.flatnonzero(graph.backend.to_host((a < side) == (b < side)))
        if wrong.size:
            pair = tuple(graph.names.label(int(end[wrong[0]])) for end in (a, b))
            raise InputError(
                f"the graph has two sides, but later has {counted(wrong.size, 'link')} within one side, "
                f"such as {printable(pair)[:200]}"
            )
