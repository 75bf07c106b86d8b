"""Links from a text table: CSV, TSV and spaces; SNAP, KONECT, STRING and BioGRID files; matrices."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from gpulink.errors import InputError, LimitError
from gpulink.reading.columns import to_list
from gpulink.reading.files.body import Body
from gpulink.reading.files.cells import Cells
from gpulink.reading.files.counts import (
    apply_comments,
    apply_count_line,
    is_count_line,
    is_konect,
    refuse_doubtful_first_row,
)
from gpulink.reading.files.dialect import SPACES, Dialect, Row, Sample, lines_of, sample, split, usual_width
from gpulink.reading.files.first_row import IsNode, find_top, is_number
from gpulink.reading.files.grid import TOTALS, find_grid, grid_links, two_long_rows
from gpulink.reading.headers import is_sure_header, is_weight
from gpulink.reading.limits import MOST_COLUMNS, require_short_lines
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.tables import ROWS_PER_RUN, SAMPLED_RUNS, Table, table_links
from gpulink.reading.values.attributes import take_records
from gpulink.reading.where import Where

# One item of a dict as Python prints it. NumPy's numbers appear as np.float64(0.5).
_ATTRIBUTE = re.compile(r"'([^']{1,100})': (?:'([^']*+)'|(?:np\.\w++\()?([^,})]++))")


def delimited_links(
    text: str, options: Options, utf8: bytes | None = None, separator: str | None = None, guarded: bool = True
) -> RawLinks:
    """Read a text table. Pass the text as UTF-8 bytes too if they exist already. `Dialect` has `guarded`."""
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
    if rows and all(re.fullmatch(r"[(\[][^)\]]*\n[^(\[]*[)\]],?", "\n".join(row.cells)) for row in rows):
        raise InputError("each row is in brackets, which would become part of the names: remove them")
    undecided = top.first == len(top.titles) and top.header is None and options.header is not False
    count_line = rows.pop(0) if undecided and is_count_line(rows) else None
    width = len(top.header) if top.header else max(2, usual_width(row.cells for row in rows))
    if top.header and rows:  # columns at the end may have no name
        width = max(width, min(len(row.cells) for row in rows))
    first = rows[0] if rows else Row(0, len(text), [])
    cells = cells_from(first, width, top.header or _stray_header(rows))
    cells.sets_rows_aside = options.where is not None
    header = top.header and top.header + [""] * (width - len(top.header))
    spread = partial(_sample_columns, text, first.start, head.dialect)
    table = Table(header, width, cells.read_links, cells.line_of, from_text=True, sample=spread)
    table.first_rows, table.read_values = [row.cells for row in rows[:ROWS_PER_RUN]], cells.read_links
    extras = [cell for row in rows for cell in row.cells[2:]]
    has_attributes = bool(extras) and extras[0].startswith("{")  # NetworkX writes them as a dict.
    if has_attributes and options.asked_values and not header:
        links = _links_with_attributes(table, cells, options)
    else:
        links = table_links(
            table, _as_in_konect(options, width) if not header and is_konect(head) else options
        )
    links.marked_as_text = cells.marks_text
    links.filtered += _excuse_misshapen_rows(cells, table, options)
    if has_attributes and not options.asked_values:
        take_records(links, [_attributes_in(" ".join(row.cells[2:])) for row in rows], table.place, options)
        links.weighted, links.timed = any("'weight':" in cell for cell in extras), False
    links.directed = "Directed" in extras  # Gephi's Type
    if top.titles:
        start, stop = top.titles[0].line, top.titles[-1].line
        lines = f"line {start} was" if start == stop else f"lines {start} to {stop} were"
        links.notes.append(f"{lines} taken for a title")
    if header and options.where is None and not options.has_weights:
        _note_zeros(links, header, rows)
    if len(rows) > 2 and all(row.cells[0].isdigit() for row in rows[:-1]):
        _refuse_totals(text, head.dialect.separator, links)
    if count_line:
        apply_count_line(links, count_line, head, options)
    elif undecided and options.is_node is None and options.source in (None, 0, "0"):
        refuse_doubtful_first_row(links, rows, head)
    if options.is_node is None and options.network is None:
        apply_comments(links, head, options)
    return links


def _as_in_konect(options: Options, width: int) -> Options:
    """Fill in KONECT's columns: source, target, weight and time. One that the file lacks is not read."""
    if options.source is None and options.target is None:
        options = replace(options, source=0, target=1)
    own: dict[str, Any] = {
        name: place if place < width else None
        for name, place in (("weight", 2), ("time", 3))
        if getattr(options, name) is True or getattr(options, name) == name
    }
    return replace(options, **own)


def _links_with_attributes(table: Table, cells: Cells, options: Options) -> RawLinks:
    if options.where is not None:
        raise InputError("where= needs columns, and this file has a dict of attributes on each line")
    links = table_links(replace(table, width=2), options.without_values())
    return take_records(links, list(map(_attributes_in, cells.rests(2))), table.place, options)


def _attributes_in(text: str) -> dict[str, str]:
    return {found[1]: found[2] or found[3] for found in _ATTRIBUTE.finditer(text)}


def _excuse_misshapen_rows(cells: Cells, table: Table, options: Options) -> int:
    """Count the rows of a wrong length, and raise for one that where= might keep.

    Surplus cells may stand before a tested column or after it, so each shift of the row is tested.
    """
    if not cells.set_aside:
        return 0
    where = Where(options.where)
    shifts = [(row, by) for row in cells.set_aside for by in range(max(len(row.cells) - table.width, 0) + 1)]

    def column(place: int) -> list[str]:
        return [row.cells[place + by] if place + by < len(row.cells) else "" for row, by in shifts]

    kept = where.surely_passes({name: column(table.position(name, "where")) for name in where.columns})
    if kept.any():
        raise cells.wrong_length(shifts[int(kept.argmax())][0])
    return len(cells.set_aside)


def _sample_columns(text: str, start: int, dialect: Dialect, count: int) -> list[list[str]]:
    """Return the first `count` columns of short runs of rows, which are spread evenly from `start` on."""
    step, rows = (len(text) - start) // SAMPLED_RUNS, []
    while run := list(islice(lines_of(text, start), ROWS_PER_RUN)):
        rows += [split(line[0], dialect.separator) for line in run if not dialect.is_comment(line[0])]
        start = next(lines_of(text, min(max(start + step, run[-1].end() - 1), len(text) - 1))).end()
    return [
        [row[place] if place < len(row) else "" for row in rows if len(row) > 1] for place in range(count)
    ]


def _has_split_names(width: int, rows: list[Row]) -> bool:
    """Return whether rows have more words than the header has columns, beyond a weight or a remark."""
    longer = (row.cells[2:] for row in rows if len(row.cells) > max(width, 2) and not is_number(row.cells[1]))
    return any(
        not any(cell[0] in "{#%" for cell in rest if cell) and not is_number(rest[0]) for rest in longer
    )


def _with_tabs_for_gaps(text: str, width: int, rows: list[Row]) -> str:
    """Turn the gaps of an aligned table, such as gpulink prints, into tabs. Single spaces stay in names."""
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
    """Return whether a different row has the name in one of its first three cells."""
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
    """Return a header that sorting or joining files has moved in among the links."""
    stray = next((row.cells for row in rows if row.cells[0].isalpha() and is_sure_header(row.cells)), None)
    linked = stray and any(row.cells != stray and set(row.cells[:2]) & set(stray[:2]) for row in rows)
    return None if linked else stray


def _note_zeros(links: RawLinks, header: list[str], rows: list[Row]) -> None:
    """Point out rows whose weight or label is 0, which often stand for pairs that are not linked."""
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
