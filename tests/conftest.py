import gc
import os
from dataclasses import replace
from pathlib import Path

import pytest

from gpulink.device import get_device, gpu_problem
from gpulink.models.stacked import boosting, examples, learners, validation

SHARED = Path(os.environ.get("GPULINK_SHARED", Path(__file__).parents[2] / "shared"))
DEVICES = [
    "cpu",
    pytest.param("emulated", marks=pytest.mark.emulated),
    pytest.param("cuda", marks=pytest.mark.gpu),
]


def pytest_addoption(parser):
    parser.addoption(
        "--no-pool",
        action="store_true",
        help="give each GPU array an allocation, so that memcheck sees its bounds",
    )


def pytest_configure(config):
    if config.getoption("--no-pool"):
        import cupy

        cupy.cuda.set_allocator(None)


def pytest_collection_finish():
    # The libraries and the collected tests live to the end, so the cycle collector need not scan them.
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (problem := gpu_problem()):
        pytest.skip(f"no GPU: {problem}")


def device_named(name):
    if name == "emulated":
        from tests.support.emulator.device import emulated_device

        return emulated_device()
    return get_device(name)


@pytest.fixture(params=DEVICES)
def device(request):
    """Each device in turn. A test may set its `memory_budget`."""
    device = device_named(request.param)
    yield device
    device.memory_budget = None


@pytest.fixture(params=[DEVICES[0], DEVICES[2]])
def real_device(request):
    """For inputs that are too large to emulate."""
    device = device_named(request.param)
    yield device
    device.memory_budget = None


@pytest.fixture
def tune(monkeypatch):
    """`tune(device, "topk", first_round=1)` changes that part of the device's tuning for one test."""

    def change(device, part, **settings):
        changed = replace(getattr(device.tuning, part), **settings)
        monkeypatch.setattr(device, "tuning", replace(device.tuning, **{part: changed}))

    return change


@pytest.fixture
def quick(monkeypatch):
    """A small fit of `auto`, for tests of anything but accuracy."""
    monkeypatch.setattr(examples, "LEAST_DRAWS", 200)
    monkeypatch.setattr(examples, "MOST_POSITIVES", 16)
    monkeypatch.setattr(boosting, "ROUNDS", (4, 4))
    monkeypatch.setattr(boosting, "DRAWS", (256, 256))
    monkeypatch.setitem(learners.FOREST, "n_estimators", 5)
    monkeypatch.setattr(validation, "LEAST_DRAWS", 200)
    monkeypatch.setattr(validation, "ENOUGH_HIDDEN", 1)


@pytest.fixture(scope="session")
def shared():
    """The folder of real networks and reference values, which is not part of the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip("no data folder: set GPULINK_SHARED")
    return SHARED / "data"
