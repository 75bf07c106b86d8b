"""What follows from the times of a graph's events: its span, its links' ages and decays, and its past."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

import numpy as np

from gpulink.caching import cached
from gpulink.device import Array
from gpulink.device.segments import run_starts, segment_sums
from gpulink.errors import InputError
from gpulink.graph.batch import GraphBatch
from gpulink.graph.records import LinkRecords
from gpulink.reading.times import duration, unix_ticks

HALF_LIVES_IN_SPAN = 16
SECONDS_IN = {"year": 31_557_600, "day": 86_400, "hour": 3600, "minute": 60}


def events_of(batch: GraphBatch) -> LinkRecords:
    assert batch.records is not None and batch.records.time is not None
    return batch.records


@cached
def link_times(batch: GraphBatch) -> tuple[Array, Array]:
    """Return the times of each link's first and last event, in either direction."""
    xp, events = batch.device.xp, events_of(batch)
    times, start = events.columns["time"], events.link_start(xp)
    first, last = times.take(start[:-1]), times.take(start[1:] - 1)
    if events.backward is None:
        return first, last
    # A link's forward events come before its backward ones, and each of the two runs is in order of time.
    turn = xp.flatnonzero((events.link[1:] == events.link[:-1]) & events.backward[1:] & ~events.backward[:-1])
    link = events.link.take(turn)
    first[link] = xp.minimum(first.take(link), times.take(turn + 1))
    last[link] = xp.maximum(last.take(link), times.take(turn))
    return first, last


@cached
def spans(batch: GraphBatch) -> tuple[np.ndarray, np.ndarray]:
    """Return, on the host, the times of each member's first and last event. They are 0 if it has none."""
    has_links = np.diff(batch.link_start) > 0
    begin, end = np.zeros((2, batch.n_members))
    first, last = map(batch.device.to_host, link_times(batch))
    begin[has_links] = np.minimum.reduceat(first, batch.link_start[:-1][has_links])
    end[has_links] = np.maximum.reduceat(last, batch.link_start[:-1][has_links])
    return begin, end


def half_lives(batch: GraphBatch, half_life: Any = None) -> np.ndarray:
    """Return each member's half-life on the host: the one given, or else a sixteenth of the member's span."""
    begin, end = spans(batch)
    if half_life is None:
        return np.where(end > begin, (end - begin) / HALF_LIVES_IN_SPAN, 1)
    lengths, dated = np.ones(batch.n_members), events_of(batch).dated
    # A member without links has nothing that decays, and no times from which to tell their unit.
    members = np.flatnonzero(np.diff(batch.link_start))
    ticks = [unix_ticks(begin[member], end[member]) for member in members]
    length_of = {one: duration("half_life", half_life, dated, one) for one in dict.fromkeys(ticks)}
    if not all(0 < length < np.inf for length in length_of.values()):
        raise InputError(f"half_life must be above 0 and finite; got {half_life!r}")
    lengths[members] = [length_of[one] for one in ticks]
    return lengths


def decays(batch: GraphBatch, times: Array, links: Array, lengths: np.ndarray) -> Array:
    """Return 2^(-age / half-life) for events at `times` on `links`. `lengths` are from `half_lives`."""
    device = batch.device
    member = device.xp.searchsorted(device.asarray(batch.link_start), links, side="right") - 1
    ages = device.asarray(spans(batch)[1]).take(member) - times
    return device.xp.exp2(-ages / device.asarray(lengths).take(member))


def link_decays(batch: GraphBatch, lengths: np.ndarray) -> Array:
    """Return the decay of each link's last event."""
    return decays(batch, link_times(batch)[1], batch.device.xp.arange(batch.n_links), lengths)


def activity(batch: GraphBatch, lengths: np.ndarray) -> Array:
    """Return, for each node, the sum of the decays of its events."""
    device, events = batch.device, events_of(batch)
    of_event = decays(batch, events.time, events.link, lengths)
    return batch.node_sums(segment_sums(device, run_starts(device.xp, events.link), of_event))


def before(batch: GraphBatch, cut: float) -> GraphBatch:
    """Return the same nodes, with only the events before `cut`."""
    return batch.keep_records(events_of(batch).columns["time"] < cut)


def time_in_words(batch: GraphBatch, time: float) -> str:
    """Write a time so that `cut=` reads it back: as a date in UTC, or as a number in the user's units."""
    return date_in_words(time) if events_of(batch).dated else repr(time).removesuffix(".0")


def date_in_words(seconds: float) -> str:
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ").removesuffix(" 00:00:00")


def duration_in_words(batch: GraphBatch, length: float) -> str:
    """Write a length of one graph's time to two significant digits, such as "45 days"."""
    unit, size = "time unit", 1
    if ticks := 1 if events_of(batch).dated else unix_ticks(*(times[0] for times in spans(batch))):
        length /= ticks
        unit, size = next((one for one in SECONDS_IN.items() if length >= 2 * one[1]), ("second", 1))
    rounded = np.format_float_positional(length / size, 2, fractional=False, trim="-")
    return f"{rounded} {unit}{'s' * (rounded != '1')}"
