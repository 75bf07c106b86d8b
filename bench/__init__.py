"""Checks gpulink's results against its peers', then times both: `python -m bench --help`."""
