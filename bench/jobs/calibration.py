"""auto's chances and validate's precision against the truth, with a twentieth of the links removed."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import Measurement
from bench.jobs.auto import are_links, with_links_hidden
from bench.timing import once

JOB = "Calibration of auto"
MISSING = 0.05
TOP = 1000
SEED = 1  # The split of seed 0 was looked at while the calibration was designed.


def run(bench):
    ratios, total = [], 0.0
    for network in bench.files_or(bench.rmat(13)):
        whole, seen = with_links_hidden(bench, network, MISSING, SEED)
        seconds, found = once(bench.device, partial(gl.predict, seen, top=TOP, validate=True, repeats=1))
        hits = int(are_links(whole, found).sum())
        (row,) = (row for row in found.attrs["validation"]["by_missing"] if row["missing"] == MISSING)
        expected = {
            "sum of scores": found["score"].sum(),
            "by validate": (row["precision"] or 0) * len(found),
        }
        if hits and all(expected.values()):
            ratios.append([value / hits for value in expected.values()])
        total += seconds
        yield Measurement(JOB, network.name, seconds, notes={"hits": hits, **expected})
    if len(ratios) > 1:
        means = dict(
            zip(("scores / hits", "validate / hits"), np.exp(np.log(ratios).mean(axis=0)), strict=True)
        )
        yield Measurement(JOB, f"geometric mean of {len(ratios)}", total, notes=means)
