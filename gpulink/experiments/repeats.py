"""Runs the repeats of an experiment in batches that fit the memory budget."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gpulink.device import Device
from gpulink.progress import progress

MOST_REPEATS = 1_000_000
EVERY = slice(None)

Measured = dict[str, np.ndarray]  # Named results. The last axis of each is the repeat.


def measure_repeats(
    device: Device,
    work: Callable[[np.ndarray], Measured],
    repeats: range,
    repeat_bytes: float,
    label: str,
    budget_share: float = 1,
) -> Measured:
    """Call `work` with the numbers of each batch of these repeats, and join the results.

    `repeat_bytes` is the memory that one repeat needs, and `label` names the progress bar. A batch takes at
    most `budget_share` of the memory budget.
    """

    def measure_batch(part: slice) -> Measured:
        with bar.step(part.stop - part.start):
            return work(np.asarray(repeats[part]))

    n_repeats = len(repeats)
    # Batches fill the memory budget, so overstating a repeat's memory makes them as small as is quickest.
    quickest = device.tuning.general.repeat_batch_bytes * device.threads
    repeat_bytes *= max(device.memory_budget / quickest, 1 / budget_share)
    # The steps are independent because each repeat has its own graph, and so its own set-up.
    with progress(
        label, n_repeats, independent=True, quicker="fewer repeats" if n_repeats > 1 else ""
    ) as bar:
        parts = [part for _, part in device.map_batches(measure_batch, n_repeats, repeat_bytes)]
    return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
