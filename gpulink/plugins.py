"""Modules of a higher layer that register something with a lower one.

`gpulink/__init__.py` names them. It runs before any other module of ours, so they are also known on a Dask
worker and after unpickling. They are imported only on demand, which keeps `import gpulink` quick.
"""

from importlib import import_module

MODULES: list[str] = []


def load() -> None:
    for module in MODULES:
        import_module(module)
