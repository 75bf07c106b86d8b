"""Takes weights and times from the named attributes of links, in a graph object or a graph format."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from gpulink.errors import InputError
from gpulink.reading import headers
from gpulink.reading.links import Options, RawLinks
from gpulink.reading.values.cells import Place
from gpulink.reading.values.choice import own_name
from gpulink.reading.values.dates import times_of
from gpulink.reading.values.numbers import weights_of
from gpulink.text import counted


def take_attributes(
    links: RawLinks, names: Iterable[Any], column: Callable[[Any], Any], place: Place, options: Options
) -> RawLinks:
    """Give `links` the attributes that the options ask for, and list the others that could be used.

    `column` returns an attribute's value for every link, with None where a link lacks it.
    """
    keys = {str(name): name for name in sorted(names, key=str)}
    weight, time = (_chosen(list(keys), getattr(options, option), option) for option in ("weight", "time"))
    if weight is not None:
        values = column(keys[weight])
        # NetworkX, Gephi and Graphviz all leave out a weight of 1.
        if isinstance(values, list) and (n_lacking := sum(map(_is_absent, values))):
            values = [1 if _is_absent(value) else value for value in values]
            links.notes.append(
                f"{counted(n_lacking, 'link')} without the attribute {weight} got the weight 1"
            )
        links.weights = weights_of(values, place)
    if time is not None:
        links.times, links.dated = times_of(column(keys[time]), place, options.dayfirst)
    # `links.weighted` speaks for the attribute "weight", which is often 1 on every link.
    links.unused = headers.usable(name for name in keys if name not in (weight, time, "weight"))
    return links


def _is_absent(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value)


def _chosen(names: list[str], asked: str | int | bool | None, option: str) -> str | None:
    if asked is None or asked is False:
        return None
    if asked is True:
        return own_name(names, option, "attribute")
    for name in sorted(names, key=lambda name: name != str(asked)):
        if name.casefold() == str(asked).casefold():
            return name
    have = f"they have {', '.join(names[:40]):.600}" if names else "they have none"
    raise InputError(f"{option}=: the links have no attribute {asked!r:.100}; {have}")
