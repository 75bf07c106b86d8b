"""Reads the links of a file, with the reader for its format."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import replace
from importlib import import_module
from typing import Any

from gpulink.errors import InputError, LimitError, nearest, require_choice
from gpulink.reading.examples import EXAMPLES, example_links, example_named
from gpulink.reading.files.content import decode, is_side_file, load, name_of
from gpulink.reading.files.recognition import binary_format, text_format
from gpulink.reading.links import Options, RawLinks
from gpulink.text import printable

# For each format, the module and the function that read it. These functions take the file's Content.
BINARY = {
    "parquet": ("binary", "parquet_links"),
    "feather": ("binary", "feather_links"),
    "numpy": ("binary", "numpy_links"),
    "matlab": ("matlab", "matlab_links"),
    "excel": ("excel", "excel_links"),
}
# These functions take the file's text.
TEXT = {
    "edges": ("delimited", "delimited_links"),
    "csv": ("delimited", "delimited_links"),
    "tsv": ("delimited", "delimited_links"),
    "adjacency": ("delimited", "delimited_links"),
    "incidence": ("delimited", "delimited_links"),
    "adjlist": ("neighbours", "adjlist_links"),
    "sif": ("neighbours", "sif_links"),
    "mtx": ("matrix_market", "matrix_market_links"),
    "pajek": ("pajek", "pajek_links"),
    "gml": ("gml", "gml_links"),
    "graphml": ("markup", "markup_links"),
    "gexf": ("markup", "markup_links"),
    "json": ("records", "json_links"),
    "metis": ("metis", "metis_links"),
    "lgl": ("lgl", "lgl_links"),
    "dimacs": ("dimacs", "dimacs_links"),
    "dl": ("ucinet", "dl_links"),
    "dot": ("dot", "dot_links"),
    "mitab": ("mitab", "mitab_links"),
    "sociopatterns": ("sociopatterns", "sociopatterns_links"),
    "neo4j": ("neo4j", "neo4j_links"),
}
_WITH_COLUMNS = ("edges", "csv", "tsv", "adjacency", "incidence", "json", "mitab", "sociopatterns", "neo4j")
_WITH_ATTRIBUTES = ("gml", "graphml", "gexf", "dot")
_WITH_PARTS = ("pajek", "dl")


def is_network_file(path: str | os.PathLike[str]) -> bool:
    """Return whether a folder's entry should be tried as a network."""
    return os.path.isfile(path) and not is_side_file(os.path.basename(path))


def file_links(file: Any, options: Options) -> RawLinks:
    if options.format is not None:
        require_choice("format", options.format, [*TEXT, *BINARY])
    if not hasattr(file, "read") and file != "-" and not os.path.isfile(os.path.expanduser(file)):
        if example := example_named(name_of(file)):
            options.refuse_columns("a built-in example")
            return example_links(example, options)
        if not os.path.exists(os.path.expanduser(file)):
            raise InputError(printable(not_found(name_of(file))))
    try:
        links = _read(file, options)
        if len(links.source) == 0 and links.isolated is None and not (links.nodes or options.is_node):
            raise InputError("it holds no links")
        links.require_asked(options)
    except (InputError, LimitError) as error:
        cause = str(error) if len(str(error)) < 800 else f"{str(error)[:300]}...{str(error)[-300:]}"
        named = (LimitError if isinstance(error, LimitError) else InputError)(
            printable(f"{name_of(file)}: {cause}")
        )
        for note in getattr(error, "__notes__", ()):
            named.add_note(note)
        raise named from None
    return links


def not_found(name: str, examples: Collection[str] = EXAMPLES) -> str:
    if re.match(r"[a-z0-9]+://", name):
        return f"{name}: gpulink reads no URLs; download the file first"
    folder, base = os.path.split(name)
    try:
        beside = os.listdir(folder or ".")[:2000]
    except (OSError, ValueError):
        beside = []
    if similar := nearest(base[:200], [*beside, *(() if folder else examples)]):
        return f"{name}: no such file; did you mean {os.path.join(folder, similar[0])}?"
    others = f" or built-in example ({', '.join(examples)})" if examples and not folder else ""
    return f"{name:.300}: no such file{others}"


def _read(file: Any, options: Options) -> RawLinks:
    content = load(file, options.part)
    kind = options.format if options.format in BINARY else binary_format(content)
    if kind is not None:
        return _reader(*BINARY[kind])(content, options)
    text, utf8, notes = decode(content.data, options.encoding)
    kind = options.format or text_format(text, content.name)
    if content.part is not None and kind not in _WITH_PARTS:
        raise InputError("part= chooses a sheet, a variable or a file in an archive; this has no parts")
    options = replace(options, part=content.part)
    if kind not in _WITH_COLUMNS:
        options.refuse_columns(f"a {kind} file")
    if kind not in (*_WITH_COLUMNS, *_WITH_ATTRIBUTES):
        options.refuse_value_names(f"a {kind} file")
    del content
    reader = _reader(*TEXT[kind])
    links = reader(text, options, utf8) if TEXT[kind] == TEXT["edges"] else reader(text, options)
    links.notes += notes
    return links


def _reader(module: str, function: str) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), function)
