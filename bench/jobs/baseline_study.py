"""A study of LO, and one of SPM, against plain dense NumPy."""

from functools import partial

import numpy as np

import gpulink as gl
from bench.harness import CPU_BACK_END, Measurement, Peer
from bench.jobs.study import as_table, study_links
from bench.peers import factorised

# NumPy would take hours over a whole study. These are the step through its networks, and the repeats.
SAMPLES = {"LO": (21, 3), "SPM": (50, 2)}


def run(bench):
    links, kind = study_links(bench)
    everyone = [rows[["source", "target"]].to_numpy(np.int64) for _, rows in links.groupby("network")]
    for index, (step, repeats) in SAMPLES.items() if everyone else ():
        networks, repeats = everyone[::step], bench.size(repeats, 1)
        table, spec = as_table(networks), "SPM(repeats=1)" if bench.rehearsal and index == "SPM" else index

        def mean_auc(device, table=table, spec=spec, repeats=repeats):
            return gl.study(table, None, spec, repeats, device=device).runs.auc.mean()

        # The peer draws other splits, so only the means can agree, to about four standard errors.
        error = np.linalg.norm([(len(one) / 10 * repeats) ** -0.5 for one in networks]) / len(networks)
        call = partial(factorised.mean_auc, networks, getattr(factorised, index.lower()), repeats)
        peers = {"dense NumPy": Peer(call, partial(np.testing.assert_allclose, atol=2 * error))}
        if bench.on_gpu:
            peers[CPU_BACK_END] = Peer(
                partial(mean_auc, "cpu"), partial(np.testing.assert_allclose, atol=1e-3)
            )
        timing = bench.time(partial(mean_auc, bench.device))
        row = Measurement(f"Study of {index}", f"{len(networks)} {kind} x {repeats}", timing.seconds)
        yield bench.add_peers(row, timing.result, peers)
