"""Parquet, Feather, NumPy and SciPy files, by their own libraries. Nothing is unpickled."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading.adapters import links_of
from gpulink.reading.files.content import Content, choose_part, damaged
from gpulink.reading.limits import require_counts, require_unpacked
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import Table, table_links
from gpulink.reading.values.attributes import take_attributes


def parquet_links(content: Content, options: Options) -> RawLinks:
    import pyarrow as pa
    import pyarrow.parquet

    with damaged("Parquet"):
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content.data))
        header = file.schema_arrow.names
        require_counts(0, file.metadata.num_rows)
        require_unpacked(file.metadata.num_rows * 16, len(content.data))
        if 2 < file.metadata.num_rows <= len(header) and not options.asks_for_columns:  # perhaps a matrix
            table = file.read()
            table.validate(full=True)
            return links_of(table.to_pandas(), options)

        def read(places: Sequence[int]) -> list[Any]:
            table = file.read([header[place] for place in places])
            table.validate(full=True)
            return [table[header[place]] for place in places]

        return table_links(Table(header, len(header), read), options)


def feather_links(content: Content, options: Options) -> RawLinks:
    import pyarrow as pa
    import pyarrow.ipc

    with damaged("Feather"):
        file = pyarrow.ipc.open_file(pa.BufferReader(content.data))
        batches, size = [], 0
        for place in range(file.num_record_batches):  # each may be compressed
            batches.append(file.get_batch(place))
            size += sum(column.nbytes for column in batches[-1] if not pa.types.is_dictionary(column.type))
            require_unpacked(size, len(content.data))
        table = pa.Table.from_batches(batches, file.schema)
        table.validate(full=True)
        return links_of(table, options)


def numpy_links(content: Content, options: Options) -> RawLinks:
    with damaged("a NumPy file"):
        arrays = numpy_arrays(content)
        if not isinstance(arrays, dict):
            return links_of(arrays, options)
        columns = {name: array for name, array in arrays.items() if array.ndim == 1}
        tables = [name for name, array in arrays.items() if array.ndim == 2]
        if not tables and content.part is None:
            return links_of(columns, options)
        table = arrays[choose_part(tables, content.part, "array", is_named_for_links)]
        # Weights and times may be arrays of their own, beside the two columns of ends.
        beside = {name: one for name, one in columns.items() if sorted(table.shape) == sorted((2, len(one)))}
        if beside and options.where is None:
            ends = links_of(table, options.without_values())
            ends.weighted = "weight" in beside
            return take_attributes(ends, beside, beside.__getitem__, "link {}".format, options)
        return links_of(table, options)


def numpy_arrays(content: Content) -> Any:
    """Return a file's one array, its sparse matrix, or a dict of its arrays by name."""
    if content.data.startswith(b"\x93NUMPY"):
        return _array(io.BytesIO(content.data), len(content.data))
    import zipfile

    archive = zipfile.ZipFile(io.BytesIO(content.data))
    sizes = {member.filename.removesuffix(".npy"): member.file_size for member in archive.infolist()}
    arrays = {name: _array(archive.open(f"{name}.npy"), size) for name, size in sizes.items()}
    if {"format", "shape", "data"} <= arrays.keys():
        import scipy.sparse

        return scipy.sparse.load_npz(io.BytesIO(content.data))
    return arrays


def _array(stream: Any, size: int) -> Any:
    """Read an array, but check its header first, since NumPy allocates whatever size that claims."""
    old = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(
            "it holds pickled objects, which can run code and are never read: save numbers or strings"
        )
    if math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise InputError(f"its header claims an array of shape {shape}, which it does not hold")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def is_named_for_links(name: str) -> bool:
    return name.lower().startswith(("edge", "link", "adj", "net", "graph")) or name in ("A", "Problem")
