"""Steps of the Dockerfile that can be rehearsed without a Docker engine."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.as_installed import ROOT


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_any_user_can_run_the_rapids_images_conda():
    step = re.search(r"find /opt/conda .*\+", (ROOT / "docker" / "Dockerfile").read_text())[0]
    with tempfile.TemporaryDirectory() as folder:
        conda = Path(folder, "conda")
        (conda / "bin").mkdir(parents=True)
        (conda / "bin" / "gpulink").write_text(f"#!/bin/sh\ncat {conda}/module.py\n")
        (conda / "module.py").write_text("started")
        # The base image gives /opt/conda to root and the group conda, and nothing to others.
        subprocess.run(f"chmod 755 {folder}; chown -R 0:4242 {conda}; chmod -R 770 {conda}", shell=True)

        def run_as_stranger(command):
            stranger = {"user": 12345, "group": 12345, "extra_groups": []}
            return subprocess.run(command, shell=True, capture_output=True, text=True, cwd="/", **stranger)

        assert "Permission denied" in run_as_stranger(f"{conda}/bin/gpulink").stderr
        subprocess.run(step.replace("/opt/conda", str(conda)), shell=True, check=True)
        assert run_as_stranger(f"{conda}/bin/gpulink").stdout == "started"
        assert run_as_stranger(f"touch {conda}/module.py").returncode != 0
