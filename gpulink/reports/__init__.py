"""Plots and pages; `gpulink.report` is the function. Importing a module of this package loads Matplotlib."""
