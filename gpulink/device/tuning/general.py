"""How each kind of device is tuned for array code, experiments and models."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class GeneralTuning:
    # Long arrays are worked through in pieces of this length, so that their temporaries stay in a CPU's
    # cache, or fit on a GPU beside the graph.
    array_piece: int
    # Small pieces of work are joined up to this many items. With fewer, the calls cost more than the work.
    joined_items: int
    # Scoring only the pairs within reach pays if a graph has this many negatives for each pass that it takes.
    least_unlisted_pairs: int
    # Whether the kernels that find those pairs also count their scores. Each team then needs its own counts,
    # and a GPU has too many teams for that.
    counts_in_search: bool
    # A batch of repeats takes about this much memory for each thread. On a CPU its arrays then stay in the
    # cache, and the next batch reuses their pages in place of asking the system for new ones.
    repeat_batch_bytes: float
    # A study's unit holds this many times the networks that one CPU thread handles in about a second.
    study_unit_scale: int
    # Whether a study runs several small units at once, on a thread each.
    study_units_on_threads: bool
    # The stacked model scores this many tasks' worth of pairs at a time, so that their inputs stay in the
    # cache. None means as many as the memory budget allows.
    model_tasks_at_once: int | None
    # Segments that are too few to fill the device are cut into pieces of at least this length,
    least_piece: int
    # until there are this many for each thread or multiprocessor.
    pieces_per_thread: int
    # Whether the spanning forest of such a segment is found by array operations, which use the whole device.
    # They do several times the work of the CPU's one thread.
    forest_by_arrays: bool
    # From this mean length on, each segment of an array gets a block of lanes in place of a warp.
    block_from_segment_length: int = 4096


CPU = GeneralTuning(
    array_piece=1 << 17,
    joined_items=1 << 17,
    least_unlisted_pairs=1 << 14,
    counts_in_search=True,
    repeat_batch_bytes=72 << 20,
    study_unit_scale=1,
    study_units_on_threads=True,
    model_tasks_at_once=95,  # This is odd, so that the rows of the table do not share cache sets.
    least_piece=1 << 15,
    pieces_per_thread=1,
    forest_by_arrays=False,
)
GPU = GeneralTuning(
    array_piece=1 << 26,
    joined_items=1 << 22,
    least_unlisted_pairs=1 << 21,
    counts_in_search=False,
    repeat_batch_bytes=math.inf,
    study_unit_scale=32,
    study_units_on_threads=False,
    model_tasks_at_once=None,
    least_piece=1 << 12,
    pieces_per_thread=8,
    forest_by_arrays=True,
)


def for_card(memory_bytes: int) -> GeneralTuning:
    """Return the tuning of a GPU with this much memory. A piece of doubles takes at most 1/64 of it."""
    return replace(GPU, array_piece=min(GPU.array_piece, memory_bytes // (8 * 64)))
