"""Links from a text table: CSV, TSV and spaces; SNAP, KONECT, STRING and BioGRID files; matrices."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from gpulink.errors import InputError, LimitError
from gpulink.reading.columns import to_list
from gpulink.reading.files.body import Body
from gpulink.reading.files.cells import Cells
from gpulink.reading.files.dialect import SPACES, Row, Sample, lines_of, sample, split, usual_width
from gpulink.reading.files.first_row import IsNode, Top, find_top, is_number
from gpulink.reading.files.grid import TOTALS, find_grid, grid_links
from gpulink.reading.files.unheaded import has_column_numbers, integer_ends, odd_ends, two_long_rows
from gpulink.reading.headers import is_sure_header, is_weight
from gpulink.reading.limits import MOST_COLUMNS, require_declared, require_short_lines
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import Table, table_links


def delimited_links(
    text: str, options: Options, utf8: bytes | None = None, separator: str | None = None, guarded: bool = True
) -> RawLinks:
    """`utf8` is the text's encoding, if that is at hand. For `guarded`, see `Dialect`."""
    require_short_lines(text)
    if re.match(r"[0-9]+::[0-9]+(::[0-9.]+)*\s", text):  # MovieLens
        text, utf8 = text.replace("::", ","), None
    head = sample(text, separator)
    head.dialect.guarded = guarded
    if not head.rows:
        return RawLinks(np.empty(0, np.int64), np.empty(0, np.int64))
    if (widest := max(len(row.cells) for row in head.rows)) > MOST_COLUMNS:
        raise LimitError(f"a row has {widest:,} fields; the limit is {MOST_COLUMNS:,}")

    def cells_from(first: Row, width: int, header: list[str] | None = None) -> Cells:
        body = Body(utf8 or text.encode(), len(text[: first.start].encode()))
        return Cells(body, first.line, head.dialect, width, header)

    if (grid := find_grid(head, text, options)) is not None:
        return grid_links(grid, cells_from(grid.first, grid.width), options)
    if options.source is None and options.where is None and (links := two_long_rows(head)):
        return links
    top = find_top(head, options, _node_test(text, head, options))
    rows = head.rows[top.first :]
    if top.header and head.dialect.separator == SPACES and _has_split_names(len(top.header), rows):
        return delimited_links(_with_tabs_for_gaps(text, len(top.header), rows), options)
    size_line = _size_line(rows, options) if top.header is None else None
    rows = rows[size_line is not None :]
    width = len(top.header) if top.header else max(2, usual_width(row.cells for row in rows))
    if top.header and rows:  # columns at the end may have no name
        width = max(width, min(len(row.cells) for row in rows))
    cells = cells_from(rows[0] if rows else Row(0, len(text), []), width, top.header or _stray_header(rows))
    header = top.header and top.header + [""] * (width - len(top.header))
    ends = None if header or options.source is not None or options.target is not None else odd_ends(rows)
    if ends:
        options = replace(options, source=ends[0], target=ends[1])
    links = table_links(Table(header, width, cells.read_links, cells.line_of, from_text=True), options)
    links.marked_as_text = cells.marks_text
    if options.header is None:
        _skip_column_numbers(links, head, top, options)
    extras = [cell for row in rows for cell in row.cells[2:]]
    if extras and extras[0].startswith("{"):  # NetworkX's attributes
        links.weighted = any("'weight':" in cell for cell in extras)
    links.directed = "Directed" in extras  # Gephi's Type
    _note_titles(links, top)
    if header and options.where is None:
        _note_zeros(links, header, rows)
    if len(rows) > 2 and all(row.cells[0].isdigit() for row in rows[:-1]):
        _refuse_totals(text, head.dialect.separator, links)
    if options.is_node is None and options.network is None:
        _apply_comments(links, head, size_line, options)
        if header is None and options.header is None and rows:
            _refuse_counts(links, rows[0])
    return links


def _has_split_names(width: int, rows: list[Row]) -> bool:
    """Whether rows have more words than the header has columns, beyond a weight or a remark."""
    longer = (row.cells[2:] for row in rows if len(row.cells) > max(width, 2) and not is_number(row.cells[1]))
    return any(
        not any(cell[0] in "{#%" for cell in rest if cell) and not is_number(rest[0]) for rest in longer
    )


def _with_tabs_for_gaps(text: str, width: int, rows: list[Row]) -> str:
    """In a table that is lined up for people, as gpulink's own is, a single space belongs to a name."""
    lines = (next(lines_of(text, row.start))[0].strip() for row in rows)
    if "\t" in text or any(len(re.split(" {2,}", line)) != width for line in lines):
        row = next(row for row in rows if len(row.cells) > width)
        raise InputError(
            f"line {row.line:,} has {len(row.cells)} fields where the header has {width}: "
            "quote any name that holds a space"
        )
    return re.sub(" {2,}", "\t", re.sub(r"(?m)^ +", "", text))


def _node_test(text: str, head: Sample, options: Options) -> IsNode:
    known = options.is_node
    return partial(_recurs, text, head.dialect.separator) if known is None else lambda name, _: known(name)


def _recurs(text: str, separator: str, name: str, row: Row) -> bool:
    """Whether another row than this, or copies of it, has the name in one of its first three cells."""
    if not 0 < len(name) < 4096:
        return False
    literal, edge = re.escape(name), rf"\s\"{re.escape(separator)}"
    pattern = re.compile(rf"{literal}(?<![^{edge}]{literal})(?![^{edge}])")
    for found in islice(pattern.finditer(text, row.start), 200):
        near = max(row.start, found.start() - 4096)
        start = (
            max(text.rfind("\n", near, found.start()), text.rfind("\r", near, found.start()), near - 1) + 1
        )
        cells = split(re.split(r"[\r\n]", text[start : found.end() + 4096], maxsplit=1)[0], separator)
        if start != row.start and cells != row.cells and name in cells[:3]:
            return True
    return False


def _stray_header(rows: list[Row]) -> list[str] | None:
    """A header that sorting or joining files has moved in among the links."""
    stray = next((row.cells for row in rows if row.cells[0].isalpha() and is_sure_header(row.cells)), None)
    linked = stray and any(row.cells != stray and set(row.cells[:2]) & set(stray[:2]) for row in rows)
    return None if linked else stray


def _note_titles(links: RawLinks, top: Top) -> None:
    if top.titles:
        first, last = top.titles[0].line, top.titles[-1].line
        lines = f"line {first} was" if first == last else f"lines {first} to {last} were"
        links.notes.append(f"{lines} taken for a title")


def _skip_column_numbers(links: RawLinks, head: Sample, top: Top, options: Options) -> None:
    """Above numbered nodes they could be a link, so they never go without a note."""
    above = head.rows[len(top.titles) : top.first]
    if top.header is None and has_column_numbers(head, links, options):
        links.source, links.target = links.source[1:], links.target[1:]
        links.network = None if links.network is None else links.network[1:]
    elif not (above and above[0].cells[:2] == ["0", "1"] and integer_ends(links)):
        return
    line = head.rows[len(top.titles)].line
    links.notes.append(f"line {line} was taken for pandas' column numbers (header=False makes it a link)")


def _note_zeros(links: RawLinks, header: list[str], rows: list[Row]) -> None:
    """A melted matrix, or a list of labelled pairs, also has rows for pairs that are not linked."""
    for place, name in enumerate(header[2:100], start=2):
        if is_weight(name) or name.lower() == "label":
            cells = {row.cells[place] for row in rows if len(row.cells) > place}
            if cells & {"0", "0.0"} and (is_weight(name) or len(cells) == 2):
                links.notes.append(f'rows whose {name} is 0 are links too (where="{name} != 0" drops them)')


def _refuse_totals(text: str, separator: str, links: RawLinks) -> None:
    last = split(re.split(r"[\r\n]", text[-10_000:].rstrip())[-1], separator)
    if last and last[0].lower() in TOTALS[:-1]:
        if links.filtered and last[0] not in to_list(links.source[-1:]):
            return  # where= has left the row out
        raise InputError(f"its last row ({last[0]}) holds totals, not a link: remove it")


def _numbers(row: Row) -> list[int] | None:
    cells = " ".join(row.cells).split()
    return list(map(int, cells)) if all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells) else None


def _size_line(rows: list[Row], options: Options) -> list[int] | None:
    """`nodes nodes links` above rows of two: Matrix Market that has lost its banner."""
    sizes = _numbers(rows[0]) if len(rows) > 1 and options.header is None else None
    if sizes and len(sizes) == 3 and sizes[0] == sizes[1] and all(len(row.cells) == 2 for row in rows[1:]):
        return sizes
    return None


def _apply_comments(links: RawLinks, head: Sample, size_line: list[int] | None, options: Options) -> None:
    """KONECT opens with `% bip unweighted` or the like, then `% links rows columns`."""
    above = [row for row in head.comments[:2] if row.line < head.rows[0].line]
    comments = [" ".join(row.cells).lower().split() for row in above]
    opening = comments[0] if comments and len(comments[0]) <= 3 else []
    links.two_sided = opening[:1] in (["bip"], ["bipartite"])
    links.directed |= bool(comments) and comments[0][:1] in (["asym"], ["directed"])
    if opening[1:] == ["unweighted"]:
        links.weighted = False
    sizes = _numbers(above[1]) if len(comments) == 2 and opening else None
    if size_line:
        sizes = [size_line[2], size_line[0], size_line[1]]
    if not sizes or len(sizes) != 3 or sizes[0] != len(links.source) or options.asks_for_columns:
        return
    ends = integer_ends(links)
    sides = sizes[1:] if links.two_sided else [max(sizes[1:])] * 2
    if (options.bipartite is True and not links.two_sided) or not ends:
        return
    if all(end.min() >= 1 and end.max() <= size for end, size in zip(ends, sides, strict=True)):
        require_declared(sum(sides[: 1 + links.two_sided]), sizes[0])
        links.source, links.target = ends[0] - 1, ends[1] - 1
        links.nodes = tuple(range(1, size + 1) for size in sides[: 1 + links.two_sided])


def _refuse_counts(links: RawLinks, first: Row) -> None:
    """A first row of `nodes links` cannot be told from a link."""
    sizes, rest = _numbers(first), len(links.source) + links.filtered - 1
    if not sizes or links.nodes or rest != sizes[-1] or len(set(sizes[:-1])) != 1:
        return
    ends = integer_ends(links)
    if not ends or rest < 2:
        return
    ids = np.concatenate([end[1:] for end in ends])
    needed = int(ids.max()) + (int(ids.min()) == 0)  # nodes, whether they count from 0 or from 1
    if needed <= sizes[0] and (rest > needed or (rest >= 10 and sizes[0] == needed)):
        raise InputError(
            f"line {first.line} ({' '.join(first.cells)}) may be the counts of nodes and links, since "
            f"{rest:,} rows follow: pass header=True (--header) to skip it, "
            "or header=False (--no-header) if it is a link"
        )
