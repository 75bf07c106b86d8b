"""The variables of a MATLAB 7.3 file, which is HDF5, read by h5py."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.files.extras import import_extra
from gpulink.reading.limits import require_unpacked

Variable = tuple[str, tuple[int, ...], str]  # its name, shape and MATLAB class


def load_hdf5_matrix(data: bytes, choose: Callable[[list[Variable]], str]) -> Any:
    """Return the matrix that `choose` picks from the file's variables."""
    h5py = import_extra("h5py", "MATLAB 7.3")

    def member(group: Any, name: str) -> Any:
        if isinstance(group.get(name, getlink=True), h5py.HardLink):
            found = group[name]
            if isinstance(found, h5py.Group) or not (found.external or found.is_virtual):
                return found
        raise InputError(f"{name!r:.60} is missing or points elsewhere, and pointers are never followed")

    def values(dataset: Any) -> Any:
        require_unpacked(dataset.nbytes, len(data))
        array = dataset[()]
        return np.hypot(array["real"], array["imag"]) if array.dtype.names else array

    def shape(variable: Any) -> tuple[int, ...]:
        if "MATLAB_sparse" in variable.attrs:
            return int(variable.attrs["MATLAB_sparse"]), member(variable, "jc").size - 1
        return tuple(getattr(variable, "shape", (1, 1))[::-1])  # MATLAB stores a matrix by columns

    with h5py.File(io.BytesIO(data), "r") as file:
        variables = {name: member(file, name) for name in file if not name.startswith("#")}
        name = choose(
            [
                (name, shape(variable), np.bytes_(variable.attrs.get("MATLAB_class", b"")).decode())
                for name, variable in variables.items()
            ]
        )
        matrix = variables[name]
        if name == "Problem" and isinstance(matrix, h5py.Group) and "A" in matrix:
            matrix = member(matrix, "A")
        if "MATLAB_sparse" not in matrix.attrs:
            return values(matrix).T
        if "ir" not in matrix:
            raise InputError("it holds no links")
        import scipy.sparse

        arrays = tuple(values(member(matrix, part)).ravel() for part in ("data", "ir", "jc"))
        return scipy.sparse.csc_array(arrays, shape=shape(matrix))
