"""Tells a file's format from its content or, where that leaves it open, from its name."""

from __future__ import annotations

import io
import os
import re

from gpulink.errors import InputError
from gpulink.reading.files.content import Content, suffix_of, zipped_format

HEAD_CHARACTERS = 65536

_FIRST_BYTES = {
    rb"PAR1\x15": "parquet",
    rb"ARROW1\0": "feather",
    rb"\x93NUMPY": "numpy",
    rb"MATLAB .{0,100}MAT-file": "matlab",
    rb"\xd0\xcf\x11\xe0": "excel",
}
_REFUSED_FIRST_BYTES = {
    rb"\x80[\x02-\x05]": "it is a pickle, which can run code and is never read: save Parquet or CSV",
    rb"\x89HDF|%PDF-|\x89PNG|7z\xbc\xaf|Rar!\x1a|SQLite format": "it is not in a format that gpulink reads",
    rb"version https://git-lfs": "it is a Git LFS pointer, not the data: run `git lfs pull`",
}


def _in_line(*words: str) -> str:
    """Return a pattern that matches if the rest of the line has all these words, in any order."""
    return "".join(rf"(?=[^\r\n]*?{word}\b)" for word in words)


# The group is the separator.
MITAB_HEADER = r'(?im)^[#" ]*+(?:(?:unique )?id\S{0,3} (?:for )?interactor |uid)[ab][" ]*+([\t,;])'
_NEO4J_HEADERS = (_in_line(":START_ID"), _in_line(":ID", ":LABEL"), _in_line(r"\b_start", r"\b_end"))
_COMMENTS = r"\A(?:\s*+[%#][^\r\n]*+)*+\s*+"
_DOT_COMMENTS = r"\A(?:\s*+(?:(?://|#)[^\r\n]*+|/\*(?s:.*?)\*/))*+\s*+"
_DOT_NAME = r'(?:"[^"]*+"|[^\s{,;"]*+)'
_DOT_OPENING = r"(?:\s|//[^\r\n]*+)*+\{(?!['}])"  # not NetworkX's link `graph x {}`
_FIRST_TEXT = {
    "mtx": r"(?i)\A\s*%+\s*MatrixMarket\b",
    "pajek": rf"(?i){_COMMENTS}\*(?:vertices|network|partition|vector|permutation|cluster|hierarchy)\b",
    "graphml": r"(?i)\A\s*<(?:\?xml|!--|!DOCTYPE|graphml\b|gexf\b|html\b)",
    "dot": rf"(?i){_DOT_COMMENTS}(?:strict\s++)?(?:di)?graph\b\s*+{_DOT_NAME}{_DOT_OPENING}",
    "gml": r"(?<![^\r\n])[ \t]*+graph\s*+\[",
    "json": r'\A\s*+(?:\[\s*+[\[{\]]|\{\s*+")',
    "dimacs": r"\A(?:\s*+[c%#][^\r\n]*+)*+\s*+p[ \t]++(?:aux\s|[a-z]++[ \t]++[0-9]++[ \t]++[0-9]++\s)",
    "dl": r"(?i)\A\s*+dl[\s,]++(?:n[rcm]?|format)(?:\s*+=|\s++[0-9]++\s(?s:.*)\bdata:)",
    "mitab": (
        rf"{MITAB_HEADER}|\A(?:(?:-|[^\t\r\n:]++:[^\t\r\n]++)\t){{2}}(?:[^\t\r\n]*+\t){{4}}"
        r"(?:psi-mi:|MI:|-\t(?:[^\t\r\n]*+\t){7})"
    ),
    "neo4j": rf"\A\s*+(?:{'|'.join(_NEO4J_HEADERS)})",
}
# Formats that are not read, but are named in the error.
_REFUSED_FIRST_TEXT = {
    "GDF": r"(?i)\A\s*+nodedef>",
    "Multiline adjacency list": r"\A(?:#[^\n]*+\n)*+\S++ [0-9]++\r?\n\S++ \{",
    "LEDA": rf"{_COMMENTS}LEDA\.GRAPH",
    "Tulip": r"\A\s*+\(tlp\s",
    "NetDraw VNA": r"(?i)\A\s*+\*(?:node|tie) (?:data|properties)",
    "Network Workbench": rf"(?i){_COMMENTS}\*nodes\b",
    "graph6 and sparse6": r"\A>>(?:graph|sparse|digraph)6<<",
    "RDF Turtle": rf"{_COMMENTS}@(?:prefix|base)\s[^\r\n<]*+<",
    "OBO": r"\Aformat-version: ",
    "Cypher": r"\A\s*+(?::begin\s|CREATE (?:\(|CONSTRAINT|INDEX))",
}
_REFUSED_SUFFIXES = {".tgf": "TGF", ".g6": "graph6", ".s6": "sparse6", ".rb": "Rutherford-Boeing"}
_BY_SUFFIX = {f".{kind}": kind for kind in ("sif", "adjlist", "gml", "graphml", "gexf", "json")}
_BY_SUFFIX |= {".metis": "metis", ".lgl": "lgl", ".gv": "dot", ".dot": "dot", ".mitab": "mitab"}


def binary_format(content: Content) -> str | None:
    """Return the name of a binary format, or None for text."""
    data = content.data
    for pattern, reason in _REFUSED_FIRST_BYTES.items():
        if re.match(pattern, data):
            raise InputError(reason)
    if data.startswith(b"PK\x03\x04"):
        import zipfile

        return zipped_format(zipfile.ZipFile(io.BytesIO(data)).namelist())
    is_matlab_4 = content.suffix == ".mat" and b"\0" in data[:20]  # that version has no signature
    signed = (kind for pattern, kind in _FIRST_BYTES.items() if re.match(pattern, data))
    return next(signed, "matlab" if is_matlab_4 else None)


def text_format(text: str, name: str) -> str:
    from gpulink.reading.files.lgl import is_lgl
    from gpulink.reading.files.metis import is_metis
    from gpulink.reading.files.sociopatterns import is_contact_list

    head, suffix = text[:HEAD_CHARACTERS], suffix_of(name)
    if kind := _first_match(_FIRST_TEXT, head):
        return kind
    if kind := _first_match(_REFUSED_FIRST_TEXT, head) or _REFUSED_SUFFIXES.get(suffix):
        raise InputError(f"{kind} files are not read: save the graph as GraphML or as a list of links")
    if len(head) < len(text):
        head = head[: max(head.rfind("\n"), head.rfind("\r")) + 1]
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if is_metis(text, head, suffix):
        return "metis"
    if is_lgl(head):
        return "lgl"
    return "sociopatterns" if is_contact_list(head, os.path.basename(name)) else "edges"


def _first_match(patterns: dict[str, str], head: str) -> str | None:
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, head)), None)
