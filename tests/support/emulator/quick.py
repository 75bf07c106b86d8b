"""A device that checks array code as the emulated one does, at nearly the CPU's speed."""

from gpulink.device import get_device
from gpulink.device.tuning import CPU_TUNING
from tests.support.emulator import arrays
from tests.support.emulator.device import EmulatedDevice


class QuickDevice(EmulatedDevice):
    """The emulated device's arrays with the CPU's kernels, for graphs too large for emulated lanes."""

    lanes = 1
    tuning = CPU_TUNING
    threads = 1  # or a study would be dealt out to several

    def _default_budget(self):
        return 1 << 30

    def _run(self, kernel, arguments, shape, tasks, teams, scratch, queued):
        self.launches.append(kernel.name)
        if queued:  # a GPU is then asked how far it got
            arrays.log_transfer("down", 8, kernel.name)
        arguments = {field: arrays.on_host(value) for field, value in arguments.items()}
        return get_device("cpu")._run(kernel, arguments, shape, tasks, 1, arrays.on_host(scratch), queued)


QUICK = QuickDevice()
