"""Finds the columns of a table that hold its weights and times."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpulink.errors import InputError
from gpulink.reading import headers
from gpulink.reading.links import Options
from gpulink.reading.values.choice import looks_like_times, own_name

if TYPE_CHECKING:
    from gpulink.reading.tables import Table


def value_columns(table: Table, options: Options, network: int | None) -> dict[str, int]:
    """Return the position of the column for each of "weight" and "time" that the options ask for."""
    asked = {option: getattr(options, option) for option in options.asked_values}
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
        raise InputError(
            f"{' and '.join(f'{option}=' for option in places)} leaves no two columns for the ends"
        )
    return places


def _own_column(table: Table, option: str, free: list[int], n_ends: int) -> int:
    """Return the column that `weight=True` or `time=True` means. `n_ends` of the free ones hold the ends."""
    if table.has_titles:
        header = table.header or []
        ends = next(iter(headers.link_columns(header)), ()) if n_ends == 2 else ()
        if name := own_name([header[place] for place in free if place not in ends], option, "column"):
            return header.index(name)
    elif 1 <= len(spare := free[n_ends:]) <= 2:
        # KONECT, SNAP and Network Repository all put the weight before the time.
        if len(spare) == 1:
            return spare[0]
        first, second = (looks_like_times(table.first_cells(place)) for place in spare)
        weight, time = reversed(spare) if first and not second else spare
        return weight if option == "weight" else time
    if len(free) <= n_ends:
        raise InputError(f"{option}=True, but the table has no column left for {option}s")
    raise InputError(f"{option}=True cannot tell which column holds the {option}s: name it; {table.choices}")
