"""An emulated GPU: the kernels on shuffled lanes under sanitizers, and arrays as strict as CuPy's."""
