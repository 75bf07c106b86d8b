"""Time and peak memory of `gpulink predict` as a whole process, where the candidates run into billions."""

import tempfile
from pathlib import Path

from bench.harness import Row
from bench.processes import GPULINK, run_process

LEAVES = 65_537


def measure(path, index, top):
    options = ["--index", index, "--top", str(top)]
    done = run_process([*GPULINK, "predict", str(path), *options, "--device", "cpu"])
    assert done.stdout.count("\n") == 1 + top, done.stdout[:200]
    notes = {"CPU seconds": done.cpu_seconds, "peak MB": done.peak_bytes // 10**6}
    return Row(f"gpulink predict {' '.join(options)}", path.name.split(".")[0], done.seconds, notes=notes)


def run(bench):
    if bench.on_gpu:  # these figures are about the host's memory
        return
    with tempfile.TemporaryDirectory() as folder:
        star = Path(folder, "star.txt")
        star.write_text("".join(f"0 {leaf + 1}\n" for leaf in range(LEAVES)))
        yield measure(star, "CN", 10)
    if bench.data is not None and not bench.rehearsal:
        yield measure(bench.data / "large" / "web-cnr-2000.txt.gz", "RA", 1000)
