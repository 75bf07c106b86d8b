"""Links from any table, in memory or in a file: choosing its columns and filtering its rows."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading import headers
from gpulink.reading.columns import (
    MissingName,
    NameColumn,
    as_column,
    as_strings,
    cudf_numbers,
    is_array,
    library_of,
)
from gpulink.reading.ends import Choice, Column, ask_for_ends, choose_ends, choose_pair_columns
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.misreads import check_unnamed_ends
from gpulink.reading.values.in_tables import note_unused, take_columns, value_columns
from gpulink.reading.where import Where

# The choice of ends is checked on short runs of rows from all over the table, since it may be sorted.
SAMPLED_RUNS = 1000
ROWS_PER_RUN = 5
MOST_SAMPLED_COLUMNS = 20

_ARROW = re.compile(r"<[-=]{1,3}>?|[-=]{1,3}>")


@dataclass
class Table:
    header: list[str] | None
    width: int
    read: Callable[[Sequence[int]], list[Any]]  # Returns the columns at these positions.
    place: Callable[[int], str] = lambda row: f"row {row} (counted from 0)"
    from_text: bool = False
    sample: Callable[[int], list[list[str]]] | None = None  # A faster way to do `sample_columns`.
    first_rows: list[list[str]] | None = None  # A faster way to do `first_cells`.
    # Like `read`, given a cell of each column of weights or times. It may return those parsed already.
    read_values: Callable[[Sequence[int], dict[int, str]], list[Any]] | None = None

    @classmethod
    def of(cls, labels: Sequence[Any], column: Callable[[int], Any]) -> Table:
        return cls([str(label) for label in labels], len(labels), lambda places: list(map(column, places)))

    def sample_columns(self, count: int) -> list[list[str]]:
        """Return the first `count` columns of a sample of the rows, as text."""
        columns = self.read(range(count))
        length = min(map(len, columns))
        starts = np.arange(0, length, max(ROWS_PER_RUN, length // SAMPLED_RUNS))
        rows = (starts[:, None] + np.arange(ROWS_PER_RUN)).ravel()
        return [as_strings(take_rows(column, rows[rows < length])) for column in columns]

    def read_with_values(self, places: Sequence[int], parsed: Container[int | None]) -> list[Any]:
        """Return the columns at `places`. Those in `parsed` may be numbers or dates, even in a text file."""
        if self.read_values is None:
            return self.read(places)
        examples = {place: "".join(self.first_cells(place)[:1]) for place in places if place in parsed}
        return self.read_values(places, examples)

    def first_cells(self, place: int) -> list[str]:
        """Return a few cells from the top of a column, as text."""
        if self.first_rows is not None:
            return [row[place] for row in self.first_rows[:ROWS_PER_RUN] if place < len(row)]
        (column,) = self.read([place])
        return as_strings(take_rows(column, np.arange(min(len(column), ROWS_PER_RUN))))

    @property
    def has_titles(self) -> bool:
        """Whether the columns have names, other than the numbers that pandas gives them."""
        return self.header is not None and not headers.counts_up(self.header, [0])

    @property
    def choices(self) -> str:
        """A clause that says how a column can be named."""
        if not self.header:
            return f"there is no header, so give a position from 0 to {self.width - 1}"
        return f"the columns are {', '.join(self.header[:40]):.600}"

    def position(self, name: object, option: str) -> int:
        header = self.header or []
        for spelled in (str, _folded):
            if spelled(str(name)) in (known := [spelled(column) for column in header]):
                return known.index(spelled(str(name)))
        whole = isinstance(name, numbers.Integral) or (str(name).isascii() and str(name).isdigit())
        if whole and len(str(name)) < 9 and 0 <= int(str(name)) < self.width:
            return int(str(name))
        raise InputError(f"{option}=: there is no column {name!r}; {self.choices}")


def _folded(name: str) -> str:
    return "".join(character for character in name.casefold() if character.isalnum()) or name


def _refuse_backward_arrows(table: Table, place: int) -> None:
    """Raise if the column between the two ends holds arrows, and one of them points to the first end."""
    if not any(_ARROW.fullmatch(cell) for cell in table.first_cells(place)):
        return
    for row, cell in enumerate(as_strings(table.read([place])[0])):
        if cell.startswith("<") and _ARROW.fullmatch(cell):
            raise InputError(
                f"{table.place(row)} has the arrow {cell!r}, but arcs are read from left to right: write "
                "each as `a -> b`, or name the columns with source= and target= (--source, --target)"
            )


def table_links(table: Table, options: Options) -> RawLinks:
    if table.width < 2:
        raise InputError(f"a table of links needs two columns; this has {table.width}")
    header = table.header or []
    where = None if options.where is None else Where(options.where)
    tested = {name: table.position(name, "where") for name in (where.columns if where else ())}
    network = _network_column(table, options)
    values = value_columns(table, options, network)
    no_ends = {*values.values(), *([] if network is None else [network])}
    # A column stays text if `where` tests it, or if it is to be joined with the time of day.
    parsed = {values.get("weight"), None if "clock" in values else values.get("time")} - {*tested.values()}
    choices = _end_columns(table, options, no_ends)
    for choice in choices:
        places = list(dict.fromkeys([*choice, *tested.values(), *sorted(no_ends)]))
        columns = dict(zip(places, table.read_with_values(places, parsed), strict=True))
        # BioGRID lists each end under several ids, with a dash where one of them does not exist.
        dashes = (_first_row_with("-", columns[end]) >= 0 for end in choice)
        dashed = table.from_text and len(choices) > 1 and any(dashes)
        if not dashed:
            break
    titles = [header[end] if header and header[end] else f"column {end}" for end in choice]
    if options.directed and options.source is options.target is None and headers.suggest_reverse(*titles):
        raise InputError(
            f"the names of the columns suggest that arcs lead from {titles[1]!r:.60} to {titles[0]!r:.60}, "
            "against their order: say which is which with source= and target= (--source, --target)"
        )
    if options.directed and options.source is options.target is None and choice[1] == choice[0] + 2:
        _refuse_backward_arrows(table, choice[0] + 1)
    notes = []
    if table.width - len(no_ends) > 2 and None in (options.source, options.target):
        notes.append(f"the ends are {titles[0]} and {titles[1]}")
    if choice != choices[0]:
        notes.append(f"some rows lack {header[choices[0][0]]}")
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InputError(f"the columns differ in length: {sorted(lengths)}")
    rows = (
        None
        if where is None
        else where.passes({name: columns[at] for name, at in tested.items()}).nonzero()[0]
    )

    def kept(place: int) -> Any:
        return columns[place] if rows is None else take_rows(columns[place], rows)

    def place_of(row: int) -> str:
        return table.place(row if rows is None else int(rows[row]))

    def names_in(place: int) -> NameColumn:
        try:
            names = as_column(kept(place))
            if not table.from_text and (row := _first_row_with("", names)) >= 0:
                raise MissingName(row)
            if dashed and (row := _first_row_with("-", names)) >= 0:
                raise MissingName(row)
            return names
        except MissingName as missing:
            lacking = "its network" if place == network else "one end of its link"
            raise InputError(
                f"{place_of(missing.row)} lacks {lacking}{'' if table.from_text else ' (empty, null or NaN)'}"
            ) from None

    links = RawLinks(names_in(choice[0]), names_in(choice[1]), from_text=table.from_text, notes=notes)
    links.filtered = lengths.pop() - len(links.source)
    if options.source is None and options.target is None and not headers.link_columns(header):
        check_unnamed_ends(links, [header[end] for end in choice] if header else None, options)
    if network is not None:
        links.network = names_in(network)
        if options.network is None:
            _require_one_network(links.network)
    links.end_columns = titles[0], titles[1]
    take_columns(links, table, values, kept, place_of, options)
    note_unused(links, table, places)
    return links


def take_rows(column: Any, rows: Any) -> Any:
    if is_array(column) or library_of(column) == "torch":
        return column[rows]
    return column.take(rows) if hasattr(column, "take") else [column[row] for row in rows]


def _first_row_with(text: str, names: NameColumn) -> int:
    """Return the first row that holds this text, or -1."""
    if library_of(names) == "pyarrow":
        return int(names.index(text).as_py())
    if library_of(names) == "cudf":
        found = cudf_numbers(names == text)
        return int(found.argmax()) if found.any() else -1
    mixed = names if isinstance(names, np.ndarray) and names.dtype.kind == "O" else ()
    return next((row for row, name in enumerate(mixed) if isinstance(name, str) and name == text), -1)


def _network_column(table: Table, options: Options) -> int | None:
    if options.network is not None:
        return table.position(options.network, "network")
    folded = [_folded(name) for name in table.header or ()]
    unasked = "network" in folded and table.width > 2 and options.is_node is None and options.source is None
    return folded.index("network") if unasked else None


def _require_one_network(names: NameColumn) -> None:
    if library_of(names) == "pyarrow":
        several = len(names.unique()) > 1
    else:
        several = len(names) > 0 and bool((names != names[0]).any())
    if several:
        raise InputError(
            'its column "network" holds several networks: give it to study, choose one with '
            'where="network == NAME", or merge them by naming source= and target='
        )


def _end_columns(table: Table, options: Options, no_ends: set[int]) -> list[tuple[int, int]]:
    """Return the pairs of columns that hold the ends, best first. Raise if the evidence is not clear."""
    header = table.header or []
    source, target = (
        None if name is None else table.position(name, option)
        for option, name in (("source", options.source), ("target", options.target))
    )
    if source is not None and source == target:
        raise InputError("source= and target= name the same column")
    if source is not None and target is not None:
        return [(source, target)]
    named = [(i, j) for i, j in headers.link_columns(header) if source in (None, i) and target in (None, j)]
    named = [ends for ends in named if no_ends.isdisjoint(ends)]
    given = source if target is None else target
    if named and (given is not None or not headers.may_describe_links(header, *named[0])):
        return named
    free = [place for place in range(table.width) if place not in (given, *no_ends)]
    has_measure = any(headers.is_measure(name) for place, name in enumerate(header) if place not in no_ends)
    if len(free) == (2 if given is None else 1) and not has_measure:
        ends = [*([] if given is None else [given]), *free]
    else:
        ends = _ends_by_the_data(table, options, free, given, named)
    return [(ends[0], ends[1]) if target is None else (ends[1], ends[0])]


def _ends_by_the_data(
    table: Table, options: Options, free: list[int], given: int | None, named: list[tuple[int, int]]
) -> list[int]:
    """Return the two ends, of which `given` is the first if the user named only one."""
    shown = max(MOST_SAMPLED_COLUMNS, 0 if given is None else given + 1)
    cells = (table.sample or table.sample_columns)(min(table.width, shown))
    columns = [Column(at, table.header[at] if table.header else None, one) for at, one in enumerate(cells)]
    kept = [] if given is None else [columns[given]]
    rest = [column for column in columns if column.place in free]
    plain = kept + [column for column in rest if column.title is None or not headers.is_fact(column.title)]
    if len(plain) < 2:  # As in `id,friend,weight`, the id is then a node's.
        plain = kept + [one for one in rest if one in plain or headers.words(one.title or "") == ["id"]]
    usable = [column for column in plain if column in kept or column.may_hold_nodes()]
    are_pairs = options.is_node is not None
    if named:
        choice = Choice(columns[0], columns[1], "the columns that are named like ends may describe the links")
    elif len(plain) < 2:
        choice = Choice(columns[0], columns[1], "their names do not say")
    else:
        usable = usable if len(usable) > 1 else plain[:2]
        choose = choose_pair_columns if are_pairs else choose_ends
        choice = choose(usable, table.from_text and not table.header)
    if choice.doubt or (kept and choice.source is not kept[0]):
        if options.target is not None:
            choice = Choice(choice.target, choice.source, choice.doubt)
        raise ask_for_ends(
            choice._replace(doubt=choice.doubt or "only one is named"), columns, table.from_text, are_pairs
        )
    return [choice.source.place, choice.target.place]
