"""Finds and reads the columns of a table that hold its weights and times, and the direction of each row."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulink.errors import InputError
from gpulink.reading import headers
from gpulink.reading.columns import as_strings
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.values.cells import Place
from gpulink.reading.values.choice import looks_like_times, own_name, several_could_be_meant
from gpulink.reading.values.dates import times_of
from gpulink.reading.values.numbers import weights_of
from gpulink.reading.where import NUMBER

if TYPE_CHECKING:
    from gpulink.reading.tables import Table

MOST_SEARCHED_COLUMNS = 20
_BOTH_WAYS = ("undirected", "mutual")


def value_columns(table: Table, options: Options, network: int | None) -> dict[str, int]:
    """Return the positions of the columns that the options ask for: "weight", "time", "clock" and "kind"."""
    asked = {option: getattr(options, option) for option in options.asked_values}
    if not table.has_titles:  # As for a matrix, weight="weight" then means the input's own.
        asked = {option: name == option or name for option, name in asked.items()}
    places = {option: table.position(name, option) for option, name in asked.items() if name is not True}
    ends = [
        table.position(name, option)
        for option, name in (("source", options.source), ("target", options.target))
        if name is not None
    ]
    for option in (option for option, name in asked.items() if name is True):
        taken = [*ends, *places.values(), network]
        free = [place for place in range(table.width) if place not in taken]
        places[option] = _own_column(table, option, free, 2 - len(ends))
    for option, place in places.items():
        if place in (*ends, network):
            raise InputError(f"{option}= names a column that holds the nodes or the networks")
    if places and table.width - len({*places.values(), network} - {None}) < 2:
        raise InputError(f"besides the {' and the '.join(places)}, the table has no two columns for the ends")
    if "time" in places and _is_followed_by_clock(table, places["time"]):
        places["clock"] = places["time"] + 1
    if options.directed and (kinds := _column_of_kinds(table)) is not None and kinds not in ends:
        places["kind"] = kinds
    return places


def _is_followed_by_clock(table: Table, place: int) -> bool:
    """Return whether a column of days has its times of day in the next one, as when a space splits them."""
    if not table.from_text or place + 1 >= table.width:
        return False
    if table.has_titles and table.header and table.header[place + 1].lower() not in ("", "time"):
        return False
    days, clocks = table.first_cells(place), table.first_cells(place + 1)
    is_clock = re.compile(r"[0-9]{1,2}:[0-9]{2}").match
    return looks_like_times(days) and not any(":" in day for day in days) and all(map(is_clock, clocks))


def _column_of_kinds(table: Table) -> int | None:
    """Return Gephi's column Type, which says of each link whether it is directed."""
    for place, name in enumerate(table.header or ()):
        if name.lower() == "type" and (cells := set(map(str.lower, table.first_cells(place)))):
            return place if cells <= {"directed", *_BOTH_WAYS} else None
    return None


def take_columns(
    links: RawLinks,
    table: Table,
    places: dict[str, int],
    column: Callable[[int], Any],
    place: Place,
    options: Options,
) -> None:
    """Give `links` the values in the columns that `value_columns` found. `column` returns one's kept rows."""
    if (at := places.get("weight")) is not None:
        advice = f' (where="{table.header[at] if table.header else at} > 0" leaves such rows out)'
        links.weights = weights_of(column(at), place, advice)
    if "time" in places:
        cells = column(places["time"])
        if "clock" in places:
            import pyarrow.compute as pc

            cells = pc.binary_join_element_wise(cells, column(places["clock"]), " ")
        links.times, links.dated = times_of(cells, place, options.dayfirst)
    if "kind" in places:
        links.both_ways = np.array(
            [cell.lower() in _BOTH_WAYS for cell in as_strings(column(places["kind"]))]
        )


def note_unused(links: RawLinks, table: Table, read: list[int]) -> None:
    """Record the columns that were not read, but look like weights, times or evidence."""
    others = [name for place, name in enumerate(table.header or ()) if place not in read]
    links.unused = headers.usable(others)
    links.weighted = any(map(headers.is_weight, others))
    if table.header is None or table.header[2:3] == ["2"]:
        for place in {2, 3}.intersection(range(table.width)).difference(read):
            is_time = looks_like_times(table.first_cells(place))
            links.timed |= is_time
            links.weighted |= place == 2 and not is_time
    elif table.first_rows is not None and not any(map(headers.is_time, table.header)):
        unread = [place for place in range(table.width) if place not in read]
        links.timed = len(_columns_of_dates(table, unread)) == 1


def _columns_of_dates(table: Table, places: list[int]) -> list[int]:
    """Return those of the columns that hold dates. Long numbers do not count, since ids look the same."""
    tops = {place: table.first_cells(place) for place in places[:MOST_SEARCHED_COLUMNS]}
    return [place for place, top in tops.items() if looks_like_times(top) and not NUMBER.fullmatch(top[0])]


def _spare_columns(table: Table, free: list[int], n_ends: int) -> list[int]:
    """Return the columns after the ends, leaving out a last one that holds the time of day."""
    spare = free[n_ends:]
    return spare[:-1] if len(spare) > 1 and _is_followed_by_clock(table, spare[-2]) else spare


def _starts_with_times(table: Table, free: list[int]) -> bool:
    """Return whether the first of the free columns looks like times, and no other does."""
    first, *others = (looks_like_times(table.first_cells(place)) for place in free)
    return first and not any(others)


def _own_column(table: Table, option: str, free: list[int], n_ends: int) -> int:
    """Return the column that `weight=True` or `time=True` means. `n_ends` of the free ones hold the ends."""
    if table.has_titles:
        header = table.header or []
        ends = next(iter(headers.link_columns(header)), ()) if n_ends == 2 else ()
        name = own_name([header[place] for place in free if place not in ends], option, "column")
        if name and (option == "weight" or looks_like_times(table.first_cells(header.index(name)))):
            return header.index(name)
        others = [place for place in free if place not in ends] if ends else free[n_ends:]
        dates = _columns_of_dates(table, others) if option == "time" else []
        if name and dates and name.lower() != "time":  # Small numbers in "response_time" are lengths of time.
            raise several_could_be_meant([*(header[place] for place in dates), name], option, "column")
        if name or len(dates) == 1:
            return header.index(name) if name else dates[0]
        # The only other column, as after `groupby(...).size()`, is taken unless its name says otherwise.
        if len(others) == 1 and not headers.is_fact(header[others[0]]):
            return others[0]
    elif 1 <= len(spare := _spare_columns(table, free, n_ends)) <= 2:
        # KONECT, SNAP and Network Repository all put the weight before the time.
        if option == "time" and n_ends == 2 and _starts_with_times(table, free):
            raise InputError(
                f"time=True would take the last column, but column {free[0]} looks like times: give the "
                f"position, as in time={free[0]} or time={spare[-1]} (--time {free[0]})"
            )
        if len(spare) == 1:
            return spare[0]
        first, second = (looks_like_times(table.first_cells(place)) for place in spare)
        weight, time = reversed(spare) if first and not second else spare
        return weight if option == "weight" else time
    if len(free) <= n_ends:
        raise InputError(f"{option}=True, but the table has no column left for {option}s")
    raise InputError(f"{option}=True cannot tell which column holds the {option}s: name it; {table.choices}")
