"""MATLAB files. SciPy reads versions 4 to 7, but crashes on damage, so the framing is checked first."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from gpulink.reading.adapters import array_links
from gpulink.reading.files.binary import is_named_for_links
from gpulink.reading.files.content import Content, choose_part, damaged
from gpulink.reading.files.matlab_hdf5 import Variable, load_hdf5_matrix
from gpulink.reading.limits import require_unpacked
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.matrices import is_sparse, sparse_links

# From "MAT-File Format": the types of elements, and the classes of arrays.
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _PLAIN_CLASSES = 5, range(4, 16)
_COMPLEX_FLAG = 0x800


def matlab_links(content: Content, options: Options) -> RawLinks:
    choose = partial(_choose_variable, part=content.part)
    load = load_hdf5_matrix if content.data[512:516] == b"\x89HDF" else _load_matrix
    with damaged("a MATLAB file"):
        matrix = load(content.data, choose)
        if is_sparse(matrix):
            options.refuse_columns("a matrix")
            return sparse_links(matrix, options, first=1)
        return array_links(matrix, options, first=1)


def _load_matrix(data: bytes, choose: Callable[[list[Variable]], str]) -> Any:
    """Return the matrix that `choose` picks from a file of version 4 to 7."""
    import scipy.io

    if b"\0" not in data[:4]:  # version 4 has no elements to check
        _check_variables(data)
    name = choose(scipy.io.whosmat(io.BytesIO(data)))
    matrix = scipy.io.loadmat(io.BytesIO(data), variable_names=[name])[name]
    return matrix["A"][0, 0] if name == "Problem" and matrix.dtype.names else matrix


def _choose_variable(variables: list[Variable], part: str | None) -> str:
    # The SuiteSparse collection keeps its matrix in the field A of a struct named Problem.
    shapes = {name: shape for name, shape, kind in variables if name == "Problem" or _is_table(shape, kind)}
    square = [name for name, shape in shapes.items() if shape[0] == shape[1]]
    likely = is_named_for_links if any(map(is_named_for_links, shapes)) else square.__contains__
    return choose_part(list(shapes), part, "matrix", likely)


def _is_table(shape: tuple[int, ...], kind: str) -> bool:
    return len(shape) == 2 and min(shape) > 1 and kind not in ("char", "cell", "struct")


def _check_variables(data: bytes) -> None:
    order, unpacked = "<" if data[126:128] == b"IM" else ">", 0
    for kind, element in _elements(memoryview(data)[128:], order, padded=False):
        if kind == _COMPRESSED:
            inflater, inflated = zlib.decompressobj(), bytearray()
            for start in range(0, len(element), 1 << 16):
                inflated += inflater.decompress(element[start : start + (1 << 16)])
                require_unpacked(unpacked + len(inflated), len(data))
            unpacked += len(inflated)
            kind, element = next(_elements(memoryview(inflated), order))
        _check_array(kind, element, order)


def _check_array(kind: int, element: memoryview, order: str, depth: int = 0) -> None:
    if kind != _MATRIX or depth > 50:
        raise ValueError("an array is damaged")
    parts = list(_elements(element, order))
    if not parts:
        return
    flags, _ = struct.unpack(f"{order}II", parts[0][1])
    if flags & 0xFF in _PLAIN_CLASSES:
        # Flags, shape and name; a sparse array's two lists of positions; the real and imaginary values.
        expected = 4 + 2 * (flags & 0xFF == _SPARSE) + bool(flags & _COMPLEX_FLAG)
        if len(parts) != expected or any(kind not in _PLAIN_TYPES for kind, _ in parts):
            raise ValueError("an array is damaged")
    for kind, part in parts:
        if kind not in _PLAIN_TYPES:
            _check_array(kind, part, order, depth + 1)


def _elements(data: memoryview, order: str, padded: bool = True) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # up to four bytes, packed into the tag
            yield kind & 0xFFFF, data[at + 4 : at + 4 + min(kind >> 16, 4)]
            at += 8
            continue
        if at + 8 + size > len(data):
            raise ValueError("it ends too soon")
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (-size % 8 if padded else 0)
