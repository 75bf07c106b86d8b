"""Matrix Market, by SciPy, after correcting the altered headers of Network Repository's files."""

from __future__ import annotations

import io
import re

from gpulink.errors import InputError
from gpulink.reading.files.content import damaged
from gpulink.reading.files.declared import count_notes
from gpulink.reading.limits import require_declared, require_short_lines
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.matrices import dense_links, sparse_links

_BANNER = re.compile(
    r"\s*%+\s*matrixmarket\s+matrix\s+(coordinate|array)\s+(\w+)[ \t]*([\w-]*)[^\r\n]*", re.I
)
_COMMENTS = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+")
_SIZES = re.compile(r"([0-9]{1,30})[ \t]+([0-9]{1,30})(?:[ \t]+([0-9]{1,30}))?[ \t]*(?:[\r\n]|$)")


def matrix_market_links(text: str, options: Options) -> RawLinks:
    import scipy.io

    require_short_lines(text)
    banner = _BANNER.match(text)
    if banner is None:
        raise InputError("its first line should be like `%%MatrixMarket matrix coordinate pattern symmetric`")
    layout, field, symmetry = (word.lower() for word in banner.groups())
    start = _COMMENTS.match(text, banner.end()).end()  # type: ignore[union-attr]
    sizes, start = _sizes(text, banner.end(), start, layout)
    body = text[start:].replace("\r\n", "\n").replace("\r", "\n").strip()
    if "\0" in body:
        raise InputError("it is damaged: it holds a NUL character")
    notes = []
    if layout == "coordinate":
        entries = _count_rows(body)
        notes, sizes[2] = count_notes(sizes[2], entries), entries
    elif (entries := sizes[0] * sizes[1]) > 2 * len(body) + 1:
        raise InputError(f"its size line promises {entries:,} entries, which it does not hold")
    require_declared(max(sizes[:2]), entries if layout == "coordinate" else 0)
    if symmetry not in ("", "general") and sizes[0] != sizes[1]:
        raise InputError(f"it is called {symmetry}, but is {sizes[0]:,} by {sizes[1]:,}")
    # One triangle is enough, so a symmetric list of entries is read as it stands.
    read_as = symmetry if symmetry and layout == "array" else "general"
    if options.has_weights and symmetry.startswith("skew"):
        raise InputError("it is skew-symmetric, so half of its weights are below 0")
    if options.has_weights and field == "pattern":  # Network Repository says that of weighted files too.
        if len(body[:200].partition("\n")[0].split()) < 3:
            raise InputError(f"weight={options.weight!r}, but the links have no weights")
        field = "real"
    field = "real" if field == "integer" else field
    # Blank comments make SciPy's line numbers agree with the file's.
    lines_above = "%\n" * max(0, text.count("\n", 0, start) - 2)
    header = f"%%MatrixMarket matrix {layout} {field} {read_as}\n{lines_above}{' '.join(map(str, sizes))}\n"
    if 0 in sizes[:2] or (notes and not body):
        raise InputError("it holds no links")
    with damaged("Matrix Market"):
        matrix = scipy.io.mmread(io.BytesIO(f"{header}{body}\n".encode()))
    links = (sparse_links if layout == "coordinate" else dense_links)(matrix, options, first=1)
    if layout == "coordinate" and symmetry not in ("", "general"):
        links.mirrored, links.both_ways = False, True
    links.notes += notes
    return links


def _count_rows(body: str) -> int:
    """Return the number of lines that are not blank, in a text with no blank line at either end."""
    return body.count("\n") + bool(body) - len(re.findall(r"\n(?=[ \t]*+\n)", body))


def _sizes(text: str, comments: int, start: int, layout: str) -> tuple[list[int], int]:
    """Return the numbers of the size line, and the offset at which the entries start.

    Network Repository turns that line into a comment. A comment is taken for it only if the next line cannot
    be it, or if the comment counts the rows rightly and is the better fit.
    """
    line = _SIZES.match(text, start)
    commented = _SIZES.fullmatch(text[comments:start].rstrip().rpartition("%")[2].strip())
    if layout == "coordinate" and commented and commented[3]:
        sizes = [int(size) for size in commented.groups()]
        if sizes[0] != sizes[1] == sizes[2]:  # KONECT's order
            sizes = [sizes[1], sizes[2], sizes[0]]
        rows = len(re.findall(r"[0-9][ \t]*+(?:[\r\n]|\Z)", text[start:]))
        if not (line and line[3]) or (
            sizes[2] == rows and (sizes[0] == sizes[1] or int(line[3]) != rows - 1)
        ):
            return sizes, start
    if line is None or bool(line[3]) != (layout == "coordinate"):
        raise InputError(
            'it has no size line (rows, columns, entries); format="edges" (--input-format) reads plain links'
        )
    return [int(size) for size in line.groups() if size], line.end()
