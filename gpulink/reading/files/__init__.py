"""Links from a file: which format it is in, and that format's reader."""

from __future__ import annotations

import io
import os
import re
from importlib import import_module
from typing import Any

from gpulink.errors import InputError, LimitError, nearest, require_choice
from gpulink.reading.examples import EXAMPLES, example_links, example_named
from gpulink.reading.files.content import Content, decode, is_side_file, load, name_of, zipped_format
from gpulink.reading.links import Options, RawLinks
from gpulink.text import printable

# Format: its module here, and the function that reads it. These take the file's Content,
BINARY = {
    "parquet": ("binary", "parquet_links"),
    "feather": ("binary", "feather_links"),
    "numpy": ("binary", "numpy_links"),
    "matlab": ("matlab", "matlab_links"),
    "excel": ("excel", "excel_links"),
}
# and these its text.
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
}
_WITH_COLUMNS = ("edges", "csv", "tsv", "adjacency", "incidence", "json")

_FIRST_BYTES = {b"PAR1\x15": "parquet", b"ARROW1\0": "feather", b"\x93NUMPY": "numpy", b"MATLAB ": "matlab"}
_REFUSED_FIRST_BYTES = {
    rb"\x80[\x02-\x05]": "it is a pickle, which can run code and is never read: save Parquet or CSV",
    rb"\xd0\xcf\x11\xe0": "it is an old (.xls) or encrypted Excel file: save it as .xlsx or .csv",
    rb"\x89HDF|%PDF-|\x89PNG|7z\xbc\xaf|Rar!\x1a|SQLite format": "it is not in a format that gpulink reads",
    rb"version https://git-lfs": "it is a Git LFS pointer, not the data: run `git lfs pull`",
}
_FIRST_TEXT = {
    "mtx": r"(?i)\A\s*%+\s*MatrixMarket\b",
    "pajek": r"(?i)\A(?:\s*+[%#][^\r\n]*+)*+\s*+\*(?:vertices|network)\b",
    "graphml": r"(?i)\A\s*<(?:\?xml|!--|!DOCTYPE|graphml\b|gexf\b|html\b)",
    "gml": r"(?<![^\r\n])[ \t]*+graph\s*+\[",
    "json": r'\A\s*+(?:\[\s*+[\[{\]]|\{\s*+")',
    "DIMACS": r"\A(?:c(?: [^\r\n]*+)?\s++)*+p [a-z]+ [0-9]+ [0-9]+\s",
    "GDF": r"(?i)\A\s*+nodedef>",
    "Multiline adjacency list": r"\A(?:#[^\n]*+\n)*+\S++ [0-9]++\r?\n\S++ \{",
    "UCINET DL": r"(?i)\Adl[\s,]+n[rc]? *=",
    "Graphviz DOT": r"(?i)\A\s*+(?:strict\s++)?(?:di)?graph\s[^\r\n{,;\t]*+\s*+\{",
}
_BY_SUFFIX = {f".{kind}": kind for kind in ("sif", "adjlist", "gml", "graphml", "gexf", "json")}


def is_network_file(path: str | os.PathLike[str]) -> bool:
    """Whether a folder's entry should be tried as a network."""
    return os.path.isfile(path) and not is_side_file(os.path.basename(path))


def file_links(file: Any, options: Options) -> RawLinks:
    if options.format is not None:
        require_choice("format", options.format, [*TEXT, *BINARY])
    if not hasattr(file, "read") and file != "-" and not os.path.isfile(os.path.expanduser(file)):
        if example := example_named(name_of(file)):
            options.refuse_columns("a built-in example")
            return example_links(example)
        if not os.path.exists(os.path.expanduser(file)):
            raise InputError(printable(_not_found(name_of(file))))
    try:
        links = _read(file, options)
        if len(links.source) == 0 and links.isolated is None and not (links.nodes or options.is_node):
            raise InputError("it holds no links")
    except (InputError, LimitError) as error:
        kind = LimitError if isinstance(error, LimitError) else InputError
        cause = str(error) if len(str(error)) < 800 else f"{str(error)[:300]}...{str(error)[-300:]}"
        raise kind(printable(f"{name_of(file)}: {cause}")) from None
    return links


def _not_found(name: str) -> str:
    if re.match(r"[a-z0-9]+://", name):
        return f"{name}: gpulink reads no URLs; download the file first"
    folder, base = os.path.split(name)
    try:
        beside = os.listdir(folder or ".")[:2000]
    except (OSError, ValueError):
        beside = []
    if similar := nearest(base[:200], [*beside, *(() if folder else EXAMPLES)]):
        return f"{name}: no such file; did you mean {os.path.join(folder, similar[0])}?"
    return f"{name:.300}: no such file" + ("" if folder else f" or built-in example ({', '.join(EXAMPLES)})")


def _read(file: Any, options: Options) -> RawLinks:
    content = load(file, options.part)
    kind = options.format if options.format in BINARY else _binary_format(content)
    if kind is not None:
        return _reader(*BINARY[kind])(content, options)
    if content.part is not None:
        raise InputError("part= chooses a sheet, a variable or a file in an archive; this has no parts")
    text, utf8, notes = decode(content.data, options.encoding)
    kind = options.format or _text_format(text[:65536], content.suffix)
    if kind not in _WITH_COLUMNS:
        options.refuse_columns(f"a {kind} file")
    del content
    reader = _reader(*TEXT[kind])
    links = reader(text, options, utf8) if TEXT[kind] == TEXT["edges"] else reader(text, options)
    links.notes += notes
    return links


def _reader(module: str, function: str) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), function)


def _binary_format(content: Content) -> str | None:
    data = content.data
    for pattern, reason in _REFUSED_FIRST_BYTES.items():
        if re.match(pattern, data):
            raise InputError(reason)
    if data.startswith(b"PK\x03\x04"):
        import zipfile

        return zipped_format(zipfile.ZipFile(io.BytesIO(data)).namelist())
    kind = next((kind for first, kind in _FIRST_BYTES.items() if data.startswith(first)), None)
    if kind == "matlab" and b"MAT-file" not in data[:128]:
        return None
    return "matlab" if kind is None and content.suffix == ".mat" and b"\0" in data[:20] else kind


def _text_format(head: str, suffix: str) -> str:
    kind = next((kind for kind, pattern in _FIRST_TEXT.items() if re.search(pattern, head)), None)
    kind = "TGF" if kind is None and suffix == ".tgf" else kind
    if kind is not None and kind not in TEXT:
        raise InputError(f"{kind} files are not read: save the graph as GraphML or as a list of links")
    return kind or _BY_SUFFIX.get(suffix, "edges")
