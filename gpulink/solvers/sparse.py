"""A graph's links as a sparse matrix, which may be rectangular and have values, and its products."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpulink.device import Array, Device, Rows
from gpulink.device.segments import segment_of_item
from gpulink.graph.batch import GraphBatch
from gpulink.solvers.blocks import TILE, aligned


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    device: Device
    rows: Rows
    n_columns: int
    is_symmetric: bool = False

    @staticmethod
    def of(graph: GraphBatch, rows: Rows | None = None, is_symmetric: bool = True) -> SparseMatrix:
        """Return the adjacency, or on two sides the incidence matrix, whose rows are the first side.

        `rows` takes the place of the graph's pattern, and has a row for each of its nodes.
        """
        start, neighbors, values = rows or graph.pattern
        if not (side := graph.members[0].first_side):
            return SparseMatrix(graph.device, Rows(start, neighbors, values), graph.n_nodes, is_symmetric)
        end = int(start[side])
        rows = Rows(start[: side + 1], neighbors[:end] - side, None if values is None else values[:end])
        return SparseMatrix(graph.device, rows, graph.n_nodes - side)

    @property
    def n_rows(self) -> int:
        return int(self.rows.start.size) - 1

    @property
    def values(self) -> Array | float:
        return 1.0 if self.rows.values is None else self.rows.values

    @cached_property
    def row_of_entry(self) -> Array:
        return segment_of_item(self.device, self.rows.start, self.rows.neighbors.size)

    def transposed(self) -> SparseMatrix:
        if self.is_symmetric:
            return self
        xp, (_, columns, values) = self.device.xp, self.rows
        order = xp.argsort(_keys(columns, self.row_of_entry))
        start = xp.searchsorted(columns.take(order), xp.arange(self.n_columns + 1, dtype=np.int32))
        values = None if values is None else values.take(order)
        rows = Rows(start.astype(np.int32), self.row_of_entry.take(order), values)
        return SparseMatrix(self.device, rows, self.n_rows)

    def only_rows(self, chosen: Array, factors: Array | None = None) -> SparseMatrix:
        """Return the matrix of some rows, each multiplied by its factor."""
        xp, (start, columns, values) = self.device.xp, self.rows
        new_start = xp.zeros(chosen.size + 1, dtype=np.int32)
        xp.cumsum(start.take(chosen + 1) - start.take(chosen), dtype=np.int32, out=new_start[1:])
        row = segment_of_item(self.device, new_start, int(new_start[-1]))
        entries = xp.arange(row.size, dtype=np.int32) + (start.take(chosen) - new_start[:-1]).take(row)
        values = None if values is None else values.take(entries)
        if factors is not None:
            values = factors.take(row) * (1.0 if values is None else values)
        return SparseMatrix(self.device, Rows(new_start, columns.take(entries), values), self.n_columns)

    @cached_property
    def _entry_keys(self) -> Array:
        return _keys(self.row_of_entry, self.rows.neighbors)

    def entries(self, row: Array, column: Array) -> Array:
        """Return the entries at these places, which are 0 where none is stored. Some entry must be stored."""
        wanted, values = _keys(row, column), self.rows.values
        at = self.device.xp.searchsorted(self._entry_keys[:-1], wanted)
        return (self._entry_keys.take(at) == wanted) * (1.0 if values is None else values.take(at))

    def times(self, dense: Array, chosen: Array | None = None) -> Array:
        """Return the product with a dense matrix, or only its `chosen` rows."""
        xp = self.device.xp
        out = aligned(xp.empty, (self.n_rows if chosen is None else chosen.size, dense.shape[1]))
        self._multiply(xp.ascontiguousarray(dense), out, chosen, 1.0, None, 0.0, 0.0)
        return out

    def add_product(
        self, out: Array, dense: Array, scale: float, base: Array, shift: float, keep: float
    ) -> None:
        """Set out = scale·self·dense + shift·base + keep·out. The arrays must be contiguous."""
        self._multiply(dense, out, None, scale, base, shift, keep)

    def _multiply(
        self, dense: Array, out: Array, chosen: Array, scale: float, base: Array, shift: float, keep: float
    ) -> None:
        (n_rows, width), run_length = out.shape, self.device.tuning.solvers.nodes_per_task
        self.device.launch(
            "sparse_product",
            -(-width // TILE) * -(-n_rows // run_length),
            lanes=TILE,
            sparse=self.rows,
            chosen=chosen,
            **{"in": dense, "base": base, "out": out, "scale": scale, "shift": shift, "keep": keep},
            n_rows=n_rows,
            n_entries=self.rows.neighbors.size,
            width=width,
            run_length=run_length,
        )

    def dots(self, rows: Array, dense: Array, dense_rows: Array) -> Array:
        """Return the dot product of each of these rows with a row of a dense matrix."""
        entries = self.device.xp.empty(rows.size)
        places = {"sparse_rows": rows, "dense_rows": dense_rows, "entries": entries}
        self.device.launch(
            "product_entries",
            rows.size,
            lanes=1,
            sparse=self.rows,
            dense=dense,
            width=self.n_columns,
            **places,
        )
        return entries

    def times_sparse(self, other: SparseMatrix, out: Array | None = None) -> Array:
        """Return the product with another sparse matrix, as a dense one, or add it to `out`."""
        out = self.device.xp.zeros((self.n_rows, other.n_columns)) if out is None else out
        factors: dict[str, Array] = {"left": self.rows, "right": other.rows}
        self.device.launch(
            "dense_from_sparse", self.n_rows, interruptible=True, **factors, width=other.n_columns, out=out
        )
        return out


def _keys(major: Array, minor: Array) -> Array:
    return major.astype(np.int64) << 32 | minor
