"""Makes the emulated device this process's GPU, with stand-ins for cuDF and cuGraph.

`python -m bench.emulated COMMAND --device cuda` runs `gpulink COMMAND` on it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from gpulink.cli.process import run_as_process
from gpulink.device import Device
from tests.rapids.stand_ins import importable
from tests.support.emulator.device import emulated_device


@contextmanager
def emulated_gpu() -> Iterator[Device]:
    with importable(emulated_device()):
        yield emulated_device()


if __name__ == "__main__":
    with emulated_gpu():
        run_as_process()
