"""The `gpulink` command."""
