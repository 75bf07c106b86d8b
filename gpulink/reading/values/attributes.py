"""Takes weights and times from the named attributes of links, in a graph object or a graph format."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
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
    links.timed = time is None and "start" in keys
    # `links.weighted` speaks for the attribute "weight", which is often 1 on every link.
    links.unused = headers.usable(name for name in keys if name not in (weight, time, "weight"))
    return links


def take_records(
    links: RawLinks, records: Sequence[Mapping[Any, Any]], place: Place, options: Options
) -> RawLinks:
    """Like `take_attributes`, for a mapping of attributes on each link."""
    names = set(chain.from_iterable(records))
    if "weight" in names:
        weights = (record.get("weight", 1) for record in records)
        links.weighted = any(not isinstance(one, int | float | str) or is_weight(one) for one in weights)
    return take_attributes(links, names, lambda name: [one.get(name) for one in records], place, options)


def is_weight(value: object) -> bool:
    """Return whether a link's value says more than that the link exists."""
    return value not in (None, "", 1, "1", "1.0")


def link_between(source: object, target: object) -> str:
    """Return the place of a link that has no line."""
    return f"the link from {source!r:.60} to {target!r:.60}"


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
