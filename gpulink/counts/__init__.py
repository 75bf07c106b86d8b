"""The Python side of the kernels that count over given pairs of nodes."""

from gpulink.counts import common, walks  # noqa: F401  (Importing them registers their counts.)
