"""What gpulink aims at on an H100, beside the figures of a run."""

from __future__ import annotations

from collections.abc import Iterator

from bench.harness import CPU_BACK_END, CPU_KERNELS, Row
from bench.jobs.startup import JOB as STARTUP
from gpulink.device import GPU_FROM_LINKS

LEAST_LINKS = 10_000_000  # the speed-ups are asked of graphs this large
OVER_THE_CPU = 15
SPEED_UPS = {
    "times our CPU back end": (OVER_THE_CPU, [CPU_BACK_END]),
    "times the better of CuPy and PyTorch": (10, ["CuPy", "PyTorch"]),
    "times cuGraph": (2, ["cuGraph"]),
}
NOTES = {"million pairs a second": 1000, "graph's links": 10**9}
STUDY_SECONDS = {"Study": 5, "Study with the batched forest": 15}


def targets(rows: list[Row], copy_rate: float, rehearsal: bool) -> list[dict]:
    """`met` is None where nothing was measured, a peer failed, or the figure is only for comparison."""
    large = [row for row in rows if row.notes.get("links", 0) >= (1 if rehearsal else LEAST_LINKS)]
    ladder = [row for row in rows if row.job == STARTUP and CPU_BACK_END in row.peers]
    found = []
    for what, (wanted, peers) in SPEED_UPS.items():
        ratios = [(row, [row.ratio(peer) for peer in peers if peer in row.peers]) for row in large]
        found += _entries(what, "at least", wanted, [(row, min(some)) for row, some in ratios if some])
    for kernel in sorted({name for row in large for name in row.notes.get("kernels", ())}):
        found += _entries(
            f"{kernel}: times the CPU's", "at least", OVER_THE_CPU, _at_its_longest(kernel, large)
        )
    for note, wanted in NOTES.items():
        figures = [(row, row.notes[note]) for row in rows if note in row.notes and row.job != STARTUP]
        found += _entries(note, "at least", wanted, figures)
    for job, wanted in STUDY_SECONDS.items():
        found += _entries(
            f"{job}, seconds", "at most", wanted, [(r, r.seconds) for r in rows if r.job == job]
        )
    rates = [(row, row.notes["GB/s of entries"]) for row in large if "GB/s of entries" in row.notes]
    found += _entries("GB/s of adjacency read", "the card copies", copy_rate, rates)
    found += _entries(
        "links from which the GPU is faster", "auto takes it from", GPU_FROM_LINKS, _pays(ladder)
    )
    return found


def _at_its_longest(kernel: str, rows: list[Row]) -> list[tuple[Row, float]]:
    """A kernel's speed-up in the job where it takes the GPU longest, if both devices launch it."""
    both = [
        row for row in rows if kernel in row.notes.get(CPU_KERNELS, ()) and kernel in row.notes["kernels"]
    ]
    longest = sorted(both, key=lambda row: row.notes["kernels"][kernel])[-1:]
    return [(row, row.notes[CPU_KERNELS][kernel] / row.notes["kernels"][kernel]) for row in longest]


def _pays(ladder: list[Row]) -> list[tuple[Row, float]]:
    """The smallest rung from which the GPU wins on every larger one."""
    smallest = []
    for row in sorted(ladder, key=lambda row: -row.notes["graph's links"]):
        if row.ratio(CPU_BACK_END) <= 1:
            break
        smallest = [(row, row.notes["graph's links"])]
    return smallest


def _entries(what: str, relation: str, wanted: float, figures: list[tuple[Row, float]]) -> Iterator[dict]:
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
