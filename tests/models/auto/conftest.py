import pytest

import gpulink as gl
from tests.models.auto.graphs import clustered


@pytest.fixture(scope="session")
def model():
    return gl.fit(clustered(), device="cpu")
