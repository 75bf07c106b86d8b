"""Compares the figures of a run with gpulink's goals for an H100."""

from __future__ import annotations

from collections.abc import Iterator

from bench.harness import CPU_BACK_END, CPU_KERNELS, Measurement
from bench.jobs.large_predict import JOB as DEFAULT_PREDICT
from bench.jobs.startup import JOB as STARTUP
from gpulink.device import GPU_FROM_LINKS

LEAST_LINKS = 10_000_000  # The goals for speed-ups apply to graphs of at least this size.
OVER_THE_CPU = 15
PREDICT_OVER_THE_CPU = 5  # The default predict leaves some of its fitting to the host.
SPEED_UPS = {
    "times our CPU back end": (OVER_THE_CPU, [CPU_BACK_END]),
    "times the better of CuPy and PyTorch": (10, ["CuPy", "PyTorch"]),
    "times cuGraph": (2, ["cuGraph"]),
}
NOTES = {"million pairs a second": 1000, "graph's links": 10**9}
STUDY_SECONDS = {"Study": 5, "Study with the batched forest": 15}


def targets(rows: list[Measurement], copy_rate: float, rehearsal: bool) -> list[dict]:
    """Return an entry for each goal and measurement.

    Its `met` is None if nothing was measured, a peer failed, or the figure is only for comparison.
    """
    large = [row for row in rows if row.notes.get("links", 0) >= (1 if rehearsal else LEAST_LINKS)]
    by_size = [row for row in rows if row.job == STARTUP and CPU_BACK_END in row.peers]
    found = []
    for what, (wanted, peers) in SPEED_UPS.items():
        found += _speed_ups(what, wanted, peers, [row for row in large if row.job != DEFAULT_PREDICT])
    for kernel in sorted({name for row in large for name in row.notes.get("kernels", ())}):
        found += _entries(
            f"{kernel}: times the CPU's", "at least", OVER_THE_CPU, _kernel_speed_up(kernel, large)
        )
    for note, wanted in NOTES.items():
        figures = [(row, row.notes[note]) for row in rows if note in row.notes and row.job != STARTUP]
        found += _entries(note, "at least", wanted, figures)
    for job, wanted in STUDY_SECONDS.items():
        found += _entries(
            f"{job}, seconds", "at most", wanted, [(r, r.seconds) for r in rows if r.job == job]
        )
    predicts = [row for row in large if row.job == DEFAULT_PREDICT]
    found += _speed_ups(
        "the default predict, times our CPU back end", PREDICT_OVER_THE_CPU, [CPU_BACK_END], predicts
    )
    rates = [(row, row.notes["GB/s of entries"]) for row in large if "GB/s of entries" in row.notes]
    found += _entries("GB/s of adjacency read", "the card copies", copy_rate, rates)
    found += _entries(
        "links from which the GPU is faster", "auto takes it from", GPU_FROM_LINKS, _break_even(by_size)
    )
    return found


def _speed_ups(what: str, wanted: float, peers: list[str], rows: list[Measurement]) -> Iterator[dict]:
    ratios = [(row, [row.ratio(peer) for peer in peers if peer in row.peers]) for row in rows]
    return _entries(what, "at least", wanted, [(row, min(some)) for row, some in ratios if some])


def _kernel_speed_up(kernel: str, rows: list[Measurement]) -> list[tuple[Measurement, float]]:
    """Return a kernel's speed-up in the job where it takes the GPU longest, if both devices launch it."""
    both = [
        row for row in rows if kernel in row.notes.get(CPU_KERNELS, ()) and kernel in row.notes["kernels"]
    ]
    longest = sorted(both, key=lambda row: row.notes["kernels"][kernel])[-1:]
    return [(row, row.notes[CPU_KERNELS][kernel] / row.notes["kernels"][kernel]) for row in longest]


def _break_even(by_size: list[Measurement]) -> list[tuple[Measurement, float]]:
    """Return the smallest graph such that the GPU is faster on it and on every larger one."""
    smallest = []
    for row in sorted(by_size, key=lambda row: -row.notes["graph's links"]):
        if row.ratio(CPU_BACK_END) <= 1:
            break
        smallest = [(row, row.notes["graph's links"])]
    return smallest


def _entries(
    what: str, relation: str, wanted: float, figures: list[tuple[Measurement, float]]
) -> Iterator[dict]:
    if not figures:
        yield {"target": what, relation: wanted, "measured": None, "met": None}
    for row, figure in figures:
        met = (
            None
            if row.failures
            else {"at least": figure >= wanted, "at most": figure <= wanted}.get(relation)
        )
        yield {
            "target": what,
            relation: wanted,
            "measured": figure,
            "met": met,
            "job": row.job,
            "input": row.input,
        }
