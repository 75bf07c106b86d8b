"""Dense inverses: LAPACK on the CPU, on as many threads as the device has, and cuSOLVER on a GPU."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from gpulink.device.base import Array, Device
from gpulink.progress import progress

# BLAS threads spin at every barrier: on a busy machine, two took 30 times as long as one at 1,200 rows.
ROWS_PER_THREAD = 768

_limit_lock = threading.Lock()
_limits: list[Any] = []


def inversion_seconds(device: Device, n: int) -> float:
    """Estimate the time to invert a definite matrix of n rows. It is only good for choosing a method."""
    return n**3 / device.tuning.solvers.dense_flops_per_second


def invert_definite(device: Device, matrix: Array, narrow: bool = False) -> Array:
    """Return the inverse of a symmetric positive definite matrix, overwriting the matrix.

    Raise LinAlgError if it is not definite. A large matrix is swept panel by panel (block Gauss-Jordan on
    the lower triangle), which takes the n³ flops of Cholesky's method and no second copy. `narrow` panels
    waste fewer flops on a matrix of a few thousand rows, but give threads less work each.
    """
    n = len(matrix)
    width = device.tuning.solvers.panel_rows
    with blas_threads(device, n):
        if n <= 2 * width:
            return _invert_whole(device, matrix)
        panels = _panels(n, -(-width // 2) if narrow else width)
        with progress("inverting", len(panels) ** 2) as bar:
            for pivot in panels:
                _sweep(device, matrix, pivot, panels, bar)
    matrix *= -1
    for panel in panels:
        matrix[: panel.start, panel] = matrix[panel, : panel.start].T
    return matrix


def invert(device: Device, matrix: Array) -> Array:
    """Return the inverse of any square matrix, overwriting it. Raise LinAlgError if it is singular."""
    if device.name == "cuda":
        import cupyx

        with cupyx.errstate(linalg="raise"):
            return device.xp.ascontiguousarray(device.xp.linalg.inv(matrix))
    host, n = device.to_host(matrix), len(matrix)
    panels, order = _panels(n, device.tuning.solvers.panel_rows), np.arange(n)
    with blas_threads(device, n), progress("inverting", len(panels) ** 2) as bar:
        for pivot in panels:
            _pivoted_sweep(host, order, pivot, panels, bar)
    # Exchanging the matrix's rows has exchanged its inverse's columns.
    columns = np.argsort(order)
    for rows in panels:
        host[rows] = host[rows].take(columns, axis=1)
    return device.asarray(host)


def _panels(n: int, width: int) -> list[slice]:
    return [slice(start, min(start + width, n)) for start in range(0, n, width)]


def _pivoted_sweep(
    matrix: np.ndarray, order: np.ndarray, pivot: slice, panels: list[slice], bar: Any
) -> None:
    """Eliminate one panel in place by Gauss-Jordan, on the rows that partial pivoting picks for it."""
    from scipy.linalg import lapack, lu_solve

    factors, exchanges, failed = lapack.dgetrf(matrix[pivot.start :, pivot])
    if failed:
        raise np.linalg.LinAlgError("singular matrix")
    for row, other in enumerate(exchanges + pivot.start, start=pivot.start):
        if row != other:
            for array in (matrix, order):
                array[[row, other]] = array[[other, row]]
    width, column = len(exchanges), matrix[:, pivot].copy()
    matrix[:, pivot] = 0
    np.fill_diagonal(matrix[pivot, pivot], 1)
    matrix[pivot] = lu_solve((factors[:width], np.arange(width)), matrix[pivot], check_finite=False)
    for rows in panels:
        if rows != pivot:
            matrix[rows] -= column[rows] @ matrix[pivot]
        bar.advance()


def _sweep(device: Device, matrix: Array, pivot: slice, panels: list[slice], bar: Any) -> None:
    """Eliminate one panel in place. After the last, the lower triangle holds the inverse, negated."""
    xp = device.xp
    column = xp.concatenate([matrix[pivot, : pivot.start].T, matrix[pivot.start :, pivot]])
    inverse = _invert_whole(device, column[pivot].copy())
    solved = column @ inverse
    for rows in panels:
        if rows != pivot:
            for columns in (slice(0, min(rows.stop, pivot.start)), slice(pivot.stop, rows.stop)):
                if columns.stop > columns.start:
                    matrix[rows, columns] -= solved[rows] @ column[columns].T
        bar.advance()
    matrix[pivot, : pivot.start] = solved[: pivot.start].T
    matrix[pivot.stop :, pivot] = solved[pivot.stop :]
    matrix[pivot, pivot] = -inverse


def _invert_whole(device: Device, matrix: Array) -> Array:
    if len(matrix) == 0:
        return matrix
    if device.name == "cuda":
        import cupyx
        from cupyx.linalg import invh

        with cupyx.errstate(linalg="raise"):
            return invh(matrix)
    from scipy.linalg import lapack

    # The transpose is the same matrix in the order that LAPACK wants, so nothing is copied.
    factor, failed = lapack.dpotrf(device.to_host(matrix).T, lower=True, overwrite_a=True, clean=True)
    if failed:
        raise np.linalg.LinAlgError("matrix is not positive definite")
    triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    inverse = triangle + triangle.T
    np.fill_diagonal(inverse, triangle.diagonal())
    return device.asarray(inverse)


@contextmanager
def blas_threads(device: Device, n: int) -> Iterator[None]:
    """Limit BLAS to the threads that n rows can use.

    The limit applies to the whole process, so when calls overlap, the first sets it and the last lifts it.
    """
    if device.name == "cuda":
        yield
        return
    with _limit_lock:
        threads = max(1, min(device.threads, n // ROWS_PER_THREAD))
        _limits.append(_limits[0] if _limits else _blas_libraries().limit(limits=threads, user_api="blas"))
    try:
        yield
    finally:
        with _limit_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
