import pytest

import gpulink as gl
from gpulink.models.stacked import boosting, examples, learners, validation
from tests.models.auto.graphs import clustered


@pytest.fixture(scope="session")
def model():
    return gl.fit(clustered(), device="cpu")


@pytest.fixture
def quick(monkeypatch):
    """A small fit, for tests of anything but accuracy."""
    monkeypatch.setattr(examples, "LEAST_DRAWS", 200)
    monkeypatch.setattr(examples, "MOST_POSITIVES", 16)
    monkeypatch.setattr(boosting, "ROUNDS", (4, 4))
    monkeypatch.setattr(boosting, "DRAWS", (256, 256))
    monkeypatch.setitem(learners.FOREST, "n_estimators", 5)
    monkeypatch.setattr(validation, "LEAST_DRAWS", 200)
    monkeypatch.setattr(validation, "ENOUGH_HIDDEN", 1)
