"""gpulink inside other libraries' interfaces. Each module imports its library, so none is loaded early."""
