"""Time and peak memory of `gpulink predict` as a whole process, where the candidates run into billions."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gpulink as gl
from bench.command_rows import command_row

LEAVES = 65_537


def measure(bench, folder, path, index, top):
    def check(output):
        expected = gl.predict(path, index, top=top, device="cpu")
        np.testing.assert_allclose(pd.read_csv(output)["score"], expected["score"], rtol=1e-12)

    options = ["--index", index, "--top", str(top)]
    title, words = f"gpulink predict {' '.join(options)}", ["predict", str(path.absolute()), *options]
    return command_row(bench, title, path.name.split(".")[0], words, folder, check)


def run(bench):
    with tempfile.TemporaryDirectory() as temporary:
        folder, files = Path(temporary), list(bench.files)
        if not files:
            leaves = bench.size(LEAVES, 40) if bench.on_gpu else LEAVES
            (folder / "star.txt").write_text("".join(f"0 {leaf + 1}\n" for leaf in range(leaves)))
            yield measure(bench, folder, folder / "star.txt", "CN", 10)
        if bench.published and (web := bench.data / "large" / "web-cnr-2000.txt.gz").exists():
            files.append(web)
        for path in dict.fromkeys(files):
            yield measure(bench, folder, path, "RA", 1000)
