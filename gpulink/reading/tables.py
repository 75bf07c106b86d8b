"""Links from any table, in memory or in a file: choosing its columns and filtering its rows."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from gpulink.errors import InputError
from gpulink.reading import headers
from gpulink.reading.columns import MissingName, NameColumn, as_column, is_array, library_of
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.misreads import check_guessed_ends
from gpulink.reading.where import Where

_OTHERS = "(source= and target= choose others)"


@dataclass
class Table:
    header: list[str] | None
    width: int
    read: Callable[[Sequence[int]], list[Any]]  # the columns at these positions
    place: Callable[[int], str] = lambda row: f"row {row} (counted from 0)"
    from_text: bool = False

    @classmethod
    def of(cls, labels: Sequence[Any], column: Callable[[int], Any]) -> Table:
        return cls([str(label) for label in labels], len(labels), lambda places: list(map(column, places)))

    def position(self, name: object, option: str) -> int:
        header = self.header or []
        for spelled in (str, _folded):
            if spelled(str(name)) in (known := [spelled(column) for column in header]):
                return known.index(spelled(str(name)))
        whole = isinstance(name, numbers.Integral) or (str(name).isascii() and str(name).isdigit())
        if whole and len(str(name)) < 9 and 0 <= int(str(name)) < self.width:
            return int(str(name))
        have = f"the columns are {', '.join(header[:40]):.600}"
        if not header:
            have = f"there is no header, so give a position from 0 to {self.width - 1}"
        raise InputError(f"{option}=: there is no column {name!r}; {have}")


def _folded(name: str) -> str:
    return "".join(character for character in name.casefold() if character.isalnum()) or name


def table_links(table: Table, options: Options) -> RawLinks:
    if table.width < 2:
        raise InputError(f"a table of links needs two columns; this has {table.width}")
    header = table.header or []
    where = None if options.where is None else Where(options.where)
    tested = {name: table.position(name, "where") for name in (where.columns if where else ())}
    network = _network_column(table, options)
    choices, notes = _end_columns(table, options, network)
    for choice in choices:
        places = list(dict.fromkeys([*choice, *tested.values(), *([] if network is None else [network])]))
        columns = dict(zip(places, table.read(places), strict=True))
        # BioGRID lists each end under several ids, with a dash where one of them does not exist.
        dashed = table.from_text and len(choices) > 1 and any(_dash(columns[end]) >= 0 for end in choice)
        if not dashed:
            break
    if choice != choices[0]:
        notes.append(f"some rows lack {header[choices[0][0]]}, so the nodes go by {header[choice[0]]}")
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InputError(f"the columns differ in length: {sorted(lengths)}")
    rows = (
        None
        if where is None
        else where.passes({name: columns[at] for name, at in tested.items()}).nonzero()[0]
    )

    def names_in(place: int) -> NameColumn:
        try:
            names = as_column(columns[place] if rows is None else take_rows(columns[place], rows))
            if library_of(names) == "pyarrow" and not table.from_text and (row := _first_empty(names)) >= 0:
                raise MissingName(row)
            if dashed and (row := _dash(names)) >= 0:
                raise MissingName(row)
            return names
        except MissingName as missing:
            row = missing.row if rows is None else int(rows[missing.row])
            lacking = "its network" if place == network else "one end of its link"
            raise InputError(
                f"{table.place(row)} lacks {lacking}{'' if table.from_text else ' (empty, null or NaN)'}"
            ) from None

    links = RawLinks(names_in(choice[0]), names_in(choice[1]), from_text=table.from_text, notes=notes)
    links.filtered = lengths.pop() - len(links.source)
    if options.source is None and options.target is None and not headers.link_columns(header):
        check_guessed_ends(links, [header[end] for end in choice] if header else None, table.width, options)
    if network is not None:
        links.network = names_in(network)
        if options.network is None:
            _require_one_network(links.network)
    if header and headers.are_two_kinds(*(header[end] for end in choice)):
        links.kinds = header[choice[0]], header[choice[1]]
    others = [name for place, name in enumerate(header) if place not in places]
    links.unused = tuple(filter(headers.is_evidence, others))
    unnamed_third = (table.header is None or header[2:3] == ["2"]) and table.width > 2 and 2 not in places
    links.weighted = unnamed_third or any(map(headers.is_weight, others))
    return links


def take_rows(column: Any, rows: Any) -> Any:
    if is_array(column) or library_of(column) == "torch":
        return column[rows]
    return column.take(rows) if hasattr(column, "take") else [column[row] for row in rows]


def _first_empty(names: Any) -> int:
    import pyarrow.compute as pc

    return int(pc.index(pc.binary_length(names), 0).as_py())


def _dash(column: Any) -> int:
    """The first row that holds one, or -1."""
    return int(column.index("-").as_py()) if library_of(column) == "pyarrow" else -1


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


def _end_columns(
    table: Table, options: Options, network: int | None
) -> tuple[list[tuple[int, int]], list[str]]:
    """The pairs of columns to try for the ends, and a note if that is a guess."""
    header = table.header or []
    source, target = (
        None if name is None else table.position(name, option)
        for option, name in (("source", options.source), ("target", options.target))
    )
    if source is not None and source == target:
        raise InputError("source= and target= name the same column")
    if source is not None and target is not None:
        return [(source, target)], []
    named = headers.link_columns(header)
    if named := [(i, j) for i, j in named if source in (None, i) and target in (None, j)]:
        i, j = named[0]
        if source is None and target is None and not headers.is_fact(header[0]):
            two_kinds = headers.are_actor_and_object(header[0], header[1])
            # In `drug,target,source`, the source is where the link was reported.
            if j == 1 < i:
                return _guessed(header, (0, 1)) if two_kinds else _refuse_columns(header)
            # In `employee,company,from,to` and `name,friend,x,y`, the later pair may be facts of the link.
            vague = headers.is_vague(header[i]) or (two_kinds and header[i].lower() == "from")
            if vague and min(i, j) > 1 and not headers.is_fact(header[1]):
                _refuse_columns(header)
        return named, []
    free = [place for place in range(table.width) if place not in (source, target, network)]
    wanted = (source is None) + (target is None)
    plain = [place for place in free if not (header and headers.is_fact(header[place]))]
    if header and wanted == 2 < len(plain) and headers.name_one_thing(*(header[at] for at in plain[:2])):
        return _guessed(header, (plain[0], plain[2]))
    if len(plain) < wanted:
        plain = [place for place in free if place in plain or headers.words(header[place]) == ["id"]]
    if len(plain) < wanted and (len(free) != wanted or any(_is_measure(header[place]) for place in free)):
        _refuse_columns(header)
    picks = iter(plain if len(plain) >= wanted else free)
    ends = (next(picks) if source is None else source, next(picks) if target is None else target)
    guessed = bool(header) and len(plain) > wanted and not header[ends[0]].isdigit()
    return _guessed(header, ends) if guessed else ([ends], [])


def _guessed(header: list[str], ends: tuple[int, int]) -> tuple[list[tuple[int, int]], list[str]]:
    return [ends], [f"the ends are taken from {header[ends[0]]} and {header[ends[1]]} {_OTHERS}"]


def _refuse_columns(header: list[str]) -> NoReturn:
    raise InputError(
        f"cannot tell which columns hold the ends of the links, among {', '.join(header[:40]):.600}: "
        "name them with source= and target="
    )


def _is_measure(name: str) -> bool:
    return headers.is_weight(name) or headers.is_evidence(name)
