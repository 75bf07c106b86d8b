"""Lets a child process see this checkout as an installed gpulink, with its command and entry points."""

import os
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def installed_environment(folder):
    """Environment variables for the child; what an installer would write goes into `folder`."""
    metadata = folder / f"gpulink-{PROJECT['version']}.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: gpulink\nVersion: {PROJECT['version']}\n"
    )
    (metadata / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in PROJECT["entry-points"].items()
        )
    )
    module, function = PROJECT["scripts"]["gpulink"].split(":")
    command = folder / "gpulink"
    command.write_text(f"#!{sys.executable}\nfrom {module} import {function}\n{function}()\n")
    command.chmod(0o755)
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(
            [str(ROOT), str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        ),
        "PATH": os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "MPLBACKEND": "agg",
    }
