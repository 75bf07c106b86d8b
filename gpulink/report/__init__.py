"""Plots and pages. Importing a module of this package loads Matplotlib."""
